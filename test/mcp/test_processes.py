"""Keys, sharing a store, and the life of the stdio process."""

import json
import socket
import subprocess

import anyio
import httpx2
import pytest
from conftest import Loci, Session

pytestmark = pytest.mark.anyio


async def test_keys_confine_their_holders(loci: Loci) -> None:
    def key(*flags: str) -> str:
        return str(
            json.loads(
                loci.run("keys", "create", "--tenant", "default", "--json", *flags)
            )["key"]
        )

    secret = json.loads(loci.run("add", "--json", "ana's own"))["results"][0]["id"]
    assert (
        httpx2.post(f"{loci.serve()}/mcp", json={}, trust_env=False).status_code == 401
    )

    async with loci.http(key=key("--user", "bo"), query="") as bo:
        await bo.call("add_memory", text="bo's own")
        assert await bo.texts() == ["bo's own"]
        assert await bo.texts(filters={"user_id": "*"}) == ["bo's own"]
        assert "outside" in await bo.refusal("get_memories", user_id="ana")
        await bo.refusal("delete_memory", memory_id=secret)
        assert [e["name"] for e in (await bo.call("list_entities"))["results"]] == [
            "bo"
        ]
        assert "nothing was deleted" in await bo.refusal("delete_all_memories")

    async with loci.http(key=key("--read-only")) as reader:
        assert "read-only" in await reader.refusal("add_memory", text="no")
        assert "read-only" in await reader.refusal("delete_memory", memory_id=secret)
        assert await reader.texts() == ["ana's own"]


async def test_a_server_two_sessions_and_the_command_line_share_a_store(
    loci: Loci,
) -> None:
    each = 200
    loci.env["LOCI_MODEL"] = "none"

    async def write(session: Session, name: str) -> None:
        for n in range(each):
            await session.call("add_memory", text=f"note {n} from {name}")

    def write_by_command() -> None:
        for n in range(each):
            loci.run("add", f"note {n} from the command line")

    async with loci.http() as server, loci.stdio() as one, loci.stdio() as two:
        async with anyio.create_task_group() as writers:
            for name, session in {"server": server, "one": one, "two": two}.items():
                writers.start_soon(write, session, name)
            writers.start_soon(anyio.to_thread.run_sync, write_by_command)
        assert (await one.call("get_memories"))["count"] == 4 * each


async def test_a_switch_of_project_reaches_a_running_session(loci: Loci) -> None:
    del loci.env["LOCI_PROJECT_ID"]
    async with loci.stdio() as session:
        await session.call("add_memory", text="before")
        loci.run("projects", "switch", "other")
        assert await session.texts() == []


@pytest.mark.parametrize("hub", ["hanging", "refusing"])
def test_stdio_answers_with_no_model_and_ends_with_its_client(
    loci: Loci, hub: str
) -> None:
    with socket.socket() as silent_hub:
        silent_hub.bind(("127.0.0.1", 0))
        empty = str(loci.folder / "empty")
        env = loci.env | {
            "HOME": empty,
            "XDG_CACHE_HOME": empty,
            "HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}",
        }
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }
        calls = [
            ("initialize", hello),
            (
                "tools/call",
                {"name": "add_memory", "arguments": {"text": "Builds use make"}},
            ),
            ("tools/call", {"name": "search_memories", "arguments": {"query": "make"}}),
        ]
        if hub == "hanging":
            silent_hub.listen()
            calls[1:] = [("tools/list", {})]
        with subprocess.Popen(
            [loci.binary, "mcp"],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            assert process.stdin and process.stdout
            for n, (method, params) in enumerate(calls):
                print(
                    json.dumps(
                        {"jsonrpc": "2.0", "id": n, "method": method, "params": params}
                    ),
                    file=process.stdin,
                    flush=True,
                )
                reply = json.loads(process.stdout.readline())
                assert reply["id"] == n and not reply["result"].get("isError"), reply
            assert (
                "Builds use make" if hub == "refusing" else "add_memory"
            ) in json.dumps(reply)
            assert process.communicate(timeout=60)[0] == ""
            assert process.returncode == 0
