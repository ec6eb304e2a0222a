"""A loci of each test's own, reached with the official MCP client. LOCI_BIN names the binary."""

import json
import os
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

ADMIN_KEY = "an-admin-key-for-these-tests-only"
PASSED_ON = (
    "PATH",
    "HOME",
    "XDG_CACHE_HOME",
    "HF_ENDPOINT",
    "SSL_CERT_FILE",
    "SYSTEMROOT",
)


@dataclass
class Session:
    client: Client

    async def call(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        text = result.content[0].text  # type: ignore[union-attr]
        assert not result.is_error, text
        assert json.loads(text) == result.structured_content
        return result.structured_content

    async def refusal(self, tool: str, **arguments: Any) -> str:
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return str(result.content[0].text)  # type: ignore[union-attr]

    async def texts(self, tool: str = "get_memories", **arguments: Any) -> list[str]:
        return [m["memory"] for m in (await self.call(tool, **arguments))["results"]]


@dataclass
class Loci:
    """One store, where the user is ana and the project is shop."""

    folder: Path
    env: dict[str, str]
    binary: str = field(default_factory=lambda: os.path.abspath(os.environ["LOCI_BIN"]))
    server: subprocess.Popen[bytes] | None = None
    url: str = ""

    def run(self, *args: str) -> str:
        done = subprocess.run(
            [self.binary, *args],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def serve(self) -> str:
        if self.server is None:
            with socket.socket() as free:
                free.bind(("127.0.0.1", 0))
                address = f"127.0.0.1:{free.getsockname()[1]}"
            self.url = f"http://{address}"
            self.server = subprocess.Popen(
                [self.binary, "serve", "--listen", address],
                env=self.env | {"LOCI_API_KEY": ADMIN_KEY},
            )
        while self.server.poll() is None:
            try:
                if httpx2.get(f"{self.url}/healthz", trust_env=False).is_success:
                    return self.url
            except httpx2.TransportError:
                pass
            time.sleep(0.02)
        raise RuntimeError("loci serve ended")

    @asynccontextmanager
    async def stdio(self, mode: str = "auto", **env: str) -> AsyncIterator[Session]:
        program = StdioServerParameters(
            command=self.binary, args=["mcp"], env=self.env | env, cwd=self.folder
        )
        async with Client(program, mode=mode) as client:
            yield Session(client)

    @asynccontextmanager
    async def http(
        self,
        mode: str = "auto",
        key: str = ADMIN_KEY,
        query: str = "?user_id=ana&app_id=shop",
    ) -> AsyncIterator[Session]:
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False
            ) as web,
            Client(
                streamable_http_client(f"{self.serve()}/mcp{query}", http_client=web),
                mode=mode,
            ) as client,
        ):
            yield Session(client)


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def loci(tmp_path: Path) -> Iterator[Loci]:
    env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    instance = Loci(
        tmp_path,
        env
        | {
            "LOCI_HOME": str(tmp_path / "home"),
            "LOCI_USER_ID": "ana",
            "LOCI_PROJECT_ID": "shop",
        },
    )
    yield instance
    if instance.server is not None:
        instance.server.terminate()
        instance.server.wait()


@pytest.fixture(
    params=[
        "stdio",
        "stdio with a handshake",
        "http",
        "http with a handshake",
        "stdio to a server",
    ]
)
async def session(request: pytest.FixtureRequest, loci: Loci) -> AsyncIterator[Session]:
    mode = "legacy" if "handshake" in request.param else "auto"
    if request.param.startswith("http"):
        connection = loci.http(mode)
    elif "server" in request.param:
        connection = loci.stdio(
            LOCI_URL=loci.serve(),
            LOCI_API_KEY=ADMIN_KEY,
            LOCI_HOME=str(loci.folder / "laptop"),
        )
    else:
        connection = loci.stdio(mode)
    async with connection as connected:
        yield connected
