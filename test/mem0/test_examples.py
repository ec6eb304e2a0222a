"""The examples run as written, and print what they remembered."""

import shutil
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_python(plain_server):
    assert "sesame" in plain_server.tenant().run(sys.executable, EXAMPLES / "python/remember.py").splitlines()[0]


def test_langgraph(plain_server):
    first, second = plain_server.tenant().run(sys.executable, EXAMPLES / "langgraph/chat.py").split("\n---\n")[:2]
    assert "sesame" not in first and "sesame" in second


def test_curl(plain_server):
    _, found, block = plain_server.tenant().run("sh", EXAMPLES / "curl/remember.sh").splitlines()
    assert "sesame" in found and "sesame" in block


def test_typescript(plain_server, node_project):
    tenant = plain_server.tenant()
    shutil.copy(EXAMPLES / "typescript/remember.mts", node_project)
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    tenant.run("node_modules/.bin/tsc", *options, "remember.mts", cwd=node_project)
    assert "sesame" in tenant.run("node", "remember.mjs", cwd=node_project).splitlines()[0]
