"""Mem0's two command lines."""

import json
import os
from pathlib import Path


def test_python_cli(plain_server, tmp_path):
    tenant = plain_server.tenant()

    def mem0(*args):
        reply = json.loads(tenant.run("mem0", "--json", *args))
        assert reply["status"] == "success", reply
        return reply["data"]

    def listed(*args):
        return [m["memory"] for m in mem0("list", "-u", "ana", *args)]

    assert mem0("status")["connected"]
    memory_id = mem0("add", "Keeps two beehives", "-u", "ana", "--no-infer", "-m", '{"a": 1}')[0]["id"]
    assert mem0("search", "bees", "-u", "ana")[0]["id"] == memory_id
    mem0("update", memory_id, "Keeps three beehives")
    assert mem0("get", memory_id)["memory"] == "Keeps three beehives"

    source = tmp_path / "memories.json"
    source.write_text(json.dumps([{"memory": "Sells honey"}, {"memory": "Plays chess", "user_id": "ana"}]))
    assert mem0("import", str(source), "-u", "ana")["added"] == 2
    assert listed("--after", "2020-01-01") == ["Plays chess", "Sells honey", "Keeps three beehives"]
    assert mem0("event", "status", mem0("event", "list")[0]["id"])["status"] == "SUCCEEDED"
    assert [e["name"] for e in mem0("entity", "list", "users")] == ["ana"]

    mem0("delete", memory_id, "--force")
    assert listed() == ["Plays chess", "Sells honey"]
    mem0("entity", "delete", "-u", "ana", "--force")
    assert listed() == []
    assert "no owner given" in tenant.run("mem0", "search", "bees", ok=False)


def test_python_cli_shows_a_pending_add_and_wipes_a_project(model_server):
    tenant = model_server.tenant()
    assert "queued" in tenant.run("mem0", "add", "I keep goats", "-u", "ana").lower()
    assert "goats" in tenant.run("mem0", "search", "goats", "-u", "ana")
    tenant.run("mem0", "delete", "--all", "--project", "--force")
    assert "goats" not in tenant.run("mem0", "list", "-u", "ana")


def test_node_cli(plain_server):
    # Two commands only: this client lingers for five seconds after each.
    tenant, mem0 = plain_server.tenant(), Path(os.environ["MEM0_TEST_TOOLS"]) / "node_modules/.bin/mem0"
    assert "Keeps two beehives" in tenant.run(mem0, "add", "Keeps two beehives", "-u", "ana", "--no-infer")
    assert "Keeps two beehives" in tenant.run(mem0, "search", "bees", "-u", "ana")
