"""Every public method of mem0ai's two clients, with a model and without."""

import asyncio
import base64
import functools
import hmac
import inspect
import json
import uuid

import pytest
from mem0 import AsyncMemoryClient, MemoryClient
from mem0.client.project import AsyncProject, Project
from mem0.client.types import AddMemoryOptions, DeleteAllMemoryOptions
from mem0.exceptions import (
    AuthenticationError,
    MemoryNotFoundError,
    RateLimitError,
    ValidationError,
)
from mocks import eventually

ANA = {"user_id": "ana"}
CHAT = [{"role": "user", "content": "I keep two beehives in Porto"}, {"role": "assistant", "content": "How lovely!"}]
SCHEMA = {"type": "object", "properties": {"about_them": {"type": "string", "description": "What they do"}}}

driven = set()


class Driver:
    """Calls either client in the same way, and notes each method that is called."""

    def __init__(self, target, runner):
        self.target, self.runner = target, runner

    def __getattr__(self, name):
        value = getattr(self.target, name)
        if name == "project":
            return Driver(value, self.runner)
        return functools.partial(self.call, name, value) if callable(value) else value

    def call(self, method_name, method, /, *args, **kwargs):
        driven.add((type(self.target), method_name))
        result = method(*args, **kwargs)
        return self.runner.run(result) if inspect.iscoroutine(result) else result


@pytest.fixture(params=[MemoryClient, AsyncMemoryClient])
def client(request, tenant):
    with asyncio.Runner() as runner:
        client = request.param(api_key=tenant.key, host=tenant.url)
        yield Driver(client, runner)
        if request.param is AsyncMemoryClient:
            runner.run(client.__aexit__(None, None, None))


def note(client, text, **more):
    return client.add(text, infer=False, **(ANA | more))["results"][0]["id"]


def texts(page):
    return [m["memory"] for m in page["results"]]


def test_a_conversation_is_found_at_once(client, tenant):
    added = client.add(CHAT, AddMemoryOptions(filters=ANA, metadata={"channel": "sms", "big": 2**63 - 1}))
    assert added["status"] == ("PENDING" if tenant.has_model else "SUCCEEDED")
    assert ("results" in added) != tenant.has_model
    best = client.search("What insects do I look after?", filters=ANA)["results"][0]
    assert "beehives" in best["memory"] and 0 < best["score"] <= 1
    assert best["metadata"] == {"channel": "sms", "big": 2**63 - 1}
    assert client.search("beehives", filters={"user_id": "bo"})["results"] == []

    client.add("I sell honey on Sundays", async_mode=False, **ANA)
    said = [CHAT[0]["content"], "I sell honey on Sundays"]
    expected = ["Fact: " + text for text in said] if tenant.has_model else [*said, "How lovely!"]
    assert sorted(texts(client.get_all(filters=ANA))) == sorted(expected)


def test_one_memory_from_add_to_delete(client):
    memory_id = note(client, "我每周六在杭州学习书法", run_id="r7", metadata={"a": 1}, timestamp=1_700_000_000)
    got = client.get(memory_id)
    assert (got["memory"], got["session_id"], got["created_at"]) == (
        "我每周六在杭州学习书法",
        "r7",
        "2023-11-14T22:13:20Z",
    )
    assert texts(client.search("书法", filters=ANA)) == [got["memory"]]

    assert client.update(memory_id, text="Paints", metadata={"b": 2})["metadata"] == {"a": 1, "b": 2}
    assert [(h["event"], h["new_memory"]) for h in client.history(memory_id)] == [
        ("ADD", got["memory"]),
        ("UPDATE", "Paints"),
    ]
    client.update(memory_id, expiration_date="2020-01-01")
    assert texts(client.get_all(filters=ANA)) == []
    assert texts(client.get_all(filters=ANA, show_expired=True)) == ["Paints"]
    assert client.update(memory_id, expiration_date=None)["expiration_date"] is None

    rated = client.feedback(memory_id, "negative", "Out of date")
    assert (rated["feedback"], rated["feedback_reason"]) == ("NEGATIVE", "Out of date")
    assert client.feedback(memory_id)["feedback"] is None

    assert client.delete(memory_id, delete_linked=True)["cascade_count"] == 0
    for call in client.get, client.history, client.delete, client.feedback:
        with pytest.raises(MemoryNotFoundError):
            call(memory_id)
    with pytest.raises(ValidationError, match="UUID"):
        client.get("not-an-id")


def test_pages_batches_and_delete_all(client):
    ids = [note(client, f"Note {n}", metadata={"odd": n % 2 == 1}) for n in range(5)]
    note(client, "Not Ana's", user_id="bo")
    page = client.get_all(filters=ANA, page=2, page_size=2)
    assert (page["count"], texts(page)) == (5, ["Note 2", "Note 1"]) and page["next"] and page["previous"]

    client.batch_update([{"memory_id": ids[0], "text": "First"}])
    client.batch_delete([{"memory_id": ids[2]}, {"memory_id": ids[4]}])
    assert texts(client.get_all(filters=ANA)) == ["Note 3", "Note 1", "First"]
    client.delete_all(DeleteAllMemoryOptions(filters={"user_id": "ana", "metadata": {"odd": True}}))
    assert texts(client.get_all(filters=ANA)) == ["First"]
    with pytest.raises(ValidationError):
        client.delete_all()
    client.delete_all(**ANA)
    assert texts(client.get_all(filters={"user_id": "*"})) == ["Not Ana's"]


def test_entities(client):
    note(client, "One", user_id="team/ana b", agent_id="bot")
    note(client, "Two", user_id="bo", app_id="shop", run_id="r1")
    assert {(e["type"], e["name"]) for e in client.users()["results"]} == {
        ("user", "team/ana b"),
        ("user", "bo"),
        ("agent", "bot"),
        ("app", "shop"),
        ("run", "r1"),
    }
    client.delete_users(user_id="team/ana b")
    assert [e["name"] for e in client.users()["results"]] == ["bo", "shop", "r1"]
    client.reset()
    assert client.users()["count"] == 0


def test_project(client):
    assert client.project.get(fields=["custom_instructions"])["custom_instructions"] is None
    client.project.update(custom_instructions="Keep hobbies", custom_categories=[{"bees": "Beekeeping"}])
    assert client.get_project()["custom_categories"] == [{"bees": "Beekeeping"}]
    client.update_project(custom_instructions="Keep work")
    assert client.project.get()["custom_instructions"] == "Keep work"


def test_what_only_the_hosted_service_has_says_so(client):
    project, email = client.project, "noor@example.test"
    for call in (
        lambda: project.create("other"),
        project.delete,
        project.get_members,
        lambda: project.add_member(email),
        lambda: project.update_member(email, "OWNER"),
        lambda: project.remove_member(email),
    ):
        with pytest.raises(ValidationError, match="hosted service"):
            call()
    with pytest.raises(NotImplementedError):  # raised by the client itself
        client.chat()


def test_webhooks(client, receiver):
    hook = client.create_webhook(receiver.url, "audit", client.project_id, ["memory_add"])
    memory_id = note(client, "Keeps goats")
    headers, body = eventually(lambda: receiver.deliveries)[0]
    details = json.loads(body)["event_details"]
    assert (details["id"], details["event"], details["data"]) == (memory_id, "ADD", {"memory": "Keeps goats"})
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = hmac.digest(base64.b64decode(hook["secret"].removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == "v1," + base64.b64encode(signature).decode()

    client.update_webhook(hook["webhook_id"], event_types=["memory_delete"])
    [listed] = client.get_webhooks(client.project_id)
    assert (listed["name"], listed["event_types"], "secret" in listed) == ("audit", ["memory_delete"], False)
    client.delete_webhook(hook["webhook_id"])
    assert client.get_webhooks(client.project_id) == []


def test_profiles(client, tenant):
    note(client, "Keeps goats")
    assert client.get_profile("ana")["status"] == "not_enabled"
    client.update_profile_settings(enabled=True, schema=SCHEMA, custom_instructions="Be brief")
    settings = client.get_profile_settings()
    assert settings["enabled"] == tenant.has_model
    assert settings["entities"]["user"] == {"schema": SCHEMA, "custom_instructions": "Be brief"}
    if not tenant.has_model:
        assert client.get_profile("ana")["status"] == "not_enabled"
        for call in client.sample_profiles, lambda: client.generate_profile("ana"):
            with pytest.raises(ValidationError, match="LOCI_LLM"):
                call()
        return

    receipt = client.generate_profile("ana", idempotency_key="once")
    again = client.generate_profile("ana", idempotency_key="once")
    assert (receipt["replayed"], again["replayed"], again["job_id"]) == (False, True, receipt["job_id"])
    eventually(lambda: client.get_profile_job(receipt["status_url"])["job"]["status"] == "SUCCEEDED")
    profile = client.get_profile("ana")
    assert (profile["status"], profile["profile"]) == ("succeeded", {"about_them": "Keeps goats"})
    with pytest.raises(MemoryNotFoundError):
        client.get_profile("nobody")
    assert client.sample_profiles(limit=3)["entity_ids"] == ["ana"]
    with pytest.raises(RateLimitError):
        client.sample_profiles()


def test_exports_and_summary(client, tenant):
    memory_id = note(client, "Keeps goats")
    if not tenant.has_model:
        for call in lambda: client.get_summary(ANA), lambda: client.create_memory_export(SCHEMA, filters=ANA):
            with pytest.raises(ValidationError, match="LOCI_LLM"):
                call()
        return

    assert client.get_summary(ANA)[0]["summary"] == "Keeps goats"
    made = client.create_memory_export(json.dumps(SCHEMA), filters={"AND": [ANA]}, export_instructions="Be brief")
    for query in {"memory_export_id": made["id"]}, {"filters": ANA}, ANA:
        assert client.get_memory_export(**query) == {"about_them": "Keeps goats"}
    client.delete(memory_id)
    with pytest.raises(MemoryNotFoundError):
        client.get_memory_export(memory_export_id=made["id"])


@pytest.mark.parametrize("kind", [MemoryClient, AsyncMemoryClient])
def test_a_wrong_key_fails_at_construction(kind, plain_server):
    with pytest.raises(ValueError, match="not valid"):
        kind(api_key="m0-wrong", host=plain_server.url)


def test_a_key_bound_to_a_user(plain_server, receiver):
    name = uuid.uuid4().hex
    admin, bo = (
        MemoryClient(api_key=plain_server.tenant(*flags, name=name).key, host=plain_server.url)
        for flags in ([], ["--user", "bo"])
    )
    memory_id = note(admin, "Keeps goats")
    assert texts(bo.search("goats", filters={"user_id": "*"})) == []
    with pytest.raises(MemoryNotFoundError):
        bo.get(memory_id)
    with pytest.raises(AuthenticationError):
        bo.create_webhook(receiver.url, "mine", bo.project_id, ["memory_add"])


def test_every_public_method_was_driven():
    """It comes last, and so fails if the tests above were left out."""
    public = {
        (kind, name)
        for kind in (MemoryClient, AsyncMemoryClient, Project, AsyncProject)
        for name, _ in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    }
    assert public and public - driven == set()
