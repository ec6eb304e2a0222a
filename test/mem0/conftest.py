"""Real loci servers, with and without a scripted model, and a tenant of its own for each test."""

import json
import os
import re
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from mocks import Model, Receiver, eventually

# loci keeps the real home, where its model is cached. Mem0's clients read these when imported.
LOCI_ENV = {k: v for k, v in os.environ.items() if not k.startswith(("LOCI_", "MEM0_"))}
HOME = tempfile.TemporaryDirectory()
for name in [k for k in os.environ if k.startswith(("MEM0_", "LANGSMITH_", "LANGCHAIN_")) and k != "MEM0_TEST_TOOLS"]:
    del os.environ[name]
os.environ.update(
    HOME=HOME.name,
    MEM0_TELEMETRY="false",
    NO_PROXY="127.0.0.1",
    no_proxy="127.0.0.1",
    HYPOTHESIS_STORAGE_DIRECTORY=HOME.name,
    PATH=str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"],
)


def pytest_unconfigure():
    HOME.cleanup()


@dataclass
class Tenant:
    url: str
    key: str
    has_model: bool

    def run(self, *command, ok=True, cwd=HOME.name, **env):
        """Runs a client that takes its server and key from the environment."""
        env = os.environ | env | {"LOCI_URL": self.url, "MEM0_BASE_URL": self.url}
        env |= {"LOCI_API_KEY": self.key, "MEM0_API_KEY": self.key}
        done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=300, check=False)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done.stdout if ok else done.stdout + done.stderr


class Server:
    def __init__(self, home, model=None):
        self.binary, self.has_model = os.environ["LOCI_BIN"], model is not None
        self.env = LOCI_ENV | {"LOCI_HOME": str(home), "LOCI_TIMEZONE": "UTC"}
        if model:
            self.env |= {"LOCI_LLM": "openai/scripted", "LOCI_LLM_URL": model.url + "/v1", "LOCI_LLM_KEY": "unused"}
        self.log = home / "serve.log"
        with self.log.open("w") as log:
            command = [self.binary, "serve", "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL, stderr=log)

    def __enter__(self):
        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"listening url=(\S+)", self.log.read_text())

        try:
            self.url = eventually(listening, seconds=300)[1]
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(60) == 0
        assert "level=ERROR" not in self.log.read_text(), self.log.read_text()

    def tenant(self, *flags, name=None):
        command = [self.binary, "keys", "create", "--json", "--tenant", name or uuid.uuid4().hex, *flags]
        return Tenant(self.url, json.loads(subprocess.check_output(command, env=self.env))["key"], self.has_model)


@pytest.fixture(scope="session")
def plain_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("plain")) as server:
        yield server


@pytest.fixture(scope="session")
def model_server(tmp_path_factory):
    with Model() as model, Server(tmp_path_factory.mktemp("model"), model) as server:
        yield server


@pytest.fixture(params=["plain_server", "model_server"])
def tenant(request):
    return request.getfixturevalue(request.param).tenant()


@pytest.fixture
def receiver():
    with Receiver() as mock:
        yield mock


@pytest.fixture
def node_project(tmp_path):
    """A folder from which Node finds the installed packages."""
    (tmp_path / "node_modules").symlink_to(Path(os.environ["MEM0_TEST_TOOLS"]) / "node_modules")
    return tmp_path
