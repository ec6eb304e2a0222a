"""Every tool, over every transport."""

import pytest
from conftest import Session

pytestmark = pytest.mark.anyio

READING = {
    "search_memories",
    "get_memories",
    "get_memory",
    "list_entities",
    "list_events",
    "get_event_status",
    "get_context",
    "get_procedure",
}
DESTRUCTIVE = {
    "update_memory",
    "delete_memory",
    "delete_all_memories",
    "delete_entities",
}


async def test_a_memory_from_add_to_delete(session: Session) -> None:
    tools = {
        tool.name: tool.annotations
        for tool in (await session.client.list_tools()).tools
    }
    assert set(tools) == READING | DESTRUCTIVE | {"add_memory", "add_procedure"}
    assert {
        name for name, hints in tools.items() if hints and hints.read_only_hint
    } == READING
    assert {
        name for name, hints in tools.items() if hints and hints.destructive_hint
    } == DESTRUCTIVE

    old = await session.call(
        "add_memory",
        text="The shop's database is MySQL",
        metadata={"type": "decision", "n": 2**63 + 1},
    )
    assert old["status"] == "SUCCEEDED"
    assert (await session.call("get_event_status", event_id=old["event_id"]))[
        "results"
    ][0]["id"] == old["id"]
    stored = await session.call("get_memory", id=f"[mem0:{old['id'][:8]}]")
    assert (stored["user_id"], stored["app_id"], stored["metadata"]["n"]) == (
        "ana",
        "shop",
        2**63 + 1,
    )

    text = "The shop's database is PostgreSQL now"
    new = await session.call("add_memory", text=text)
    assert [m["id"] for m in new["closest"]] == [old["id"]]
    again = await session.call("add_memory", text=text, supersedes=[old["id"][:8]])
    assert (again["id"], again["closest"]) == (new["id"], [])
    assert (await session.call("get_memory", memory_id=old["id"]))[
        "replaced_by"
    ] == new["id"]
    assert await session.texts(
        "search_memories", query="which database do we use?", limit=1
    ) == [text]
    assert (
        text
        in (
            await session.call("get_context", query="which database does the shop use?")
        )["context"]
    )

    decisions = {
        "AND": [
            {"user_id": "ana"},
            {"app_id": "shop"},
            {"metadata": {"type": "decision"}},
        ]
    }
    assert await session.texts(filters=decisions) == [stored["memory"]]
    page = await session.call("get_memories", pageSize="1")
    assert (page["count"], len(page["results"]), page["next"]) == (2, 1, "page=2")

    updated = await session.call(
        "update_memory",
        memory_id=new["id"],
        text="数据库是 PostgreSQL 16",
        metadata='{"a": 1}',
    )
    assert (updated["memory"], updated["metadata"]) == (
        "数据库是 PostgreSQL 16",
        {"a": 1},
    )
    assert old["event_id"] in [
        event["id"] for event in (await session.call("list_events"))["results"]
    ]
    assert {
        (e["type"], e["name"]) for e in (await session.call("list_entities"))["results"]
    } == {("user", "ana"), ("app", "shop")}

    assert (await session.call("delete_memory", memory_id=new["id"]))["deleted"] == 1
    assert new["id"] in await session.refusal("get_memory", memory_id=new["id"])
    assert "needs query" in await session.refusal("search_memories")


async def test_deletes_stay_within_the_user_and_project(session: Session) -> None:
    await session.call("add_memory", text="here")
    await session.call("add_memory", text="everywhere", scope="global")
    await session.call("add_memory", text="elsewhere", app_id="blog")
    await session.call("add_memory", text="of bo", user_id="bo", app_id="shop")
    await session.call(
        "add_memory", text="of bo, elsewhere", user_id="bo", app_id="blog"
    )
    assert await session.texts() == ["everywhere", "here"]

    for arguments in (
        {"user_id": ""},
        {"user_id": "*"},
        {"userid": "bo"},
        {"scope": "global"},
    ):
        assert "nothing was deleted" in await session.refusal(
            "delete_all_memories", **arguments
        )
    assert "no owner" in await session.refusal("delete_entities")
    assert (await session.call("delete_all_memories", filters={"user_id": "bo"}))[
        "deleted"
    ] == 0

    assert (await session.call("delete_all_memories"))["deleted"] == 1
    assert await session.texts(scope="global") == ["elsewhere", "everywhere"]
    assert (await session.call("delete_entities", app_id="blog"))["deleted"] == 1
    assert await session.texts(user_id="bo") == ["of bo, elsewhere", "of bo"]
    assert (await session.call("delete_entities", user_id="bo"))["deleted"] == 2
    assert await session.texts() == ["everywhere"]


async def test_conversations_and_procedures(session: Session) -> None:
    chat = [
        {"role": "user", "content": "I sold the boat"},
        {"role": "assistant", "content": "Who bought it?"},
    ]
    assert (
        len(
            (
                await session.call(
                    "add_memory", text="ignored", messages=chat, timestamp="2022-03-01"
                )
            )["results"]
        )
        == 2
    )
    assert (await session.call("search_memories", query="boat"))["results"][0][
        "created_at"
    ].startswith("2022-0")

    steps: list[dict[str, object]] = [
        {"action": "make build", "result": "ok"},
        {"action": "deploy --drain=45s", "result": "timed out", "failed": True},
    ]
    procedure = await session.call(
        "add_procedure", task="Release the shop", steps=steps
    )
    assert (await session.call("search_memories", query="--drain=45s"))["results"][0][
        "id"
    ] == procedure["id"]
    assert (await session.call("get_procedure", memory_id=procedure["id"]))[
        "step_count"
    ] == 2
    assert (
        await session.call("get_procedure", memory_id=procedure["id"], step=2)
    ).items() >= steps[1].items()
    assert "deploy --drain=45s" in (await session.call("get_procedure"))["context"]
    assert "needs steps" in await session.refusal("add_procedure", task="Nothing")
