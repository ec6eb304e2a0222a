"""What `loci install` writes, as each host's own program reads it. No model is called.

    npm install --prefix test/hosts --ignore-scripts --no-package-lock
    LOCI_BIN=./loci pytest test/hosts

HOSTS_MODULES names another node_modules folder.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
MODULES = Path(os.environ.get("HOSTS_MODULES", HERE / "node_modules"))
PLUGIN = REPOSITORY / "internal/coding/skills/plugin"
SKILLS = {
    name if name == "loci" else f"loci-{name}" for name in os.listdir(PLUGIN / "skills")
}
NOWHERE = "http://127.0.0.1:1"

Run = Callable[..., str]


def native(pattern: str) -> Path:
    """Return a host's program from its package for this platform."""
    return min(MODULES.glob(pattern), key=lambda path: len(str(path)))


@pytest.fixture
def loci(tmp_path: Path) -> Path:
    """The binary, at a path that needs quoting."""
    folder = tmp_path / "ana's tools"
    folder.mkdir()
    return Path(shutil.copy(os.environ["LOCI_BIN"], folder / "loci"))


@pytest.fixture
def env(tmp_path: Path) -> dict[str, str]:
    """An empty home folder, with every way out closed."""
    (tmp_path / "home").mkdir()
    switches = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "GEMINI_CLI_TRUST_WORKSPACE",
    ]
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path / "home"),
        "LOCI_USER_ID": "ana",
        "LOCI_MODEL": "none",
        "NO_PROXY": "127.0.0.1,localhost",
        "npm_config_offline": "true",
        **dict.fromkeys(
            ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"], NOWHERE
        ),
        **dict.fromkeys(switches, "true"),
    }


@pytest.fixture
def run(tmp_path: Path, env: dict[str, str]) -> Run:
    project = tmp_path / "shop"
    project.mkdir()

    def run(*command: str | Path, stdin: str = "") -> str:
        # A file, because some hosts exit before a pipe has taken all their output.
        with (tmp_path / "output").open("w+") as output:
            done = subprocess.run(
                command,
                cwd=project,
                env=env,
                input=stdin,
                stdout=output,
                stderr=output,
                text=True,
                timeout=180,
                check=False,
            )
            output.seek(0)
            text = output.read()
        assert done.returncode == 0, text
        return text

    return run


def missing_skills(listing: str) -> set[str]:
    return {name for name in SKILLS if f"{name}/SKILL.md" not in listing}


def test_claude_code(run: Run, loci: Path, env: dict[str, str]) -> None:
    claude, settings = (
        native("@anthropic-ai/claude-code-*/claude"),
        Path(env["HOME"], ".claude"),
    )
    run(loci, "install", "claude")
    assert f"loci: {loci} mcp" in run(claude, "mcp", "list")
    for folder in (settings, REPOSITORY, PLUGIN):
        assert "Validation passed" in run(claude, "plugin", "validate", folder)

    run(loci, "add", "--pin", "Prices are stored in cents")
    command = json.loads((settings / "settings.json").read_text())["hooks"][
        "SessionStart"
    ][0]["hooks"][0]["command"]
    assert "stored in cents" in run("sh", "-c", command, stdin='{"session_id": "s1"}')

    run(loci, "uninstall", "claude")
    assert "loci:" not in run(claude, "mcp", "list")


def test_claude_code_installs_the_plugin(run: Run) -> None:
    claude = native("@anthropic-ai/claude-code-*/claude")
    run(claude, "plugin", "marketplace", "add", REPOSITORY)
    run(claude, "plugin", "install", "loci@loci")
    assert ("loci@loci", True) in [
        (p["id"], p["enabled"])
        for p in json.loads(run(claude, "plugin", "list", "--json"))
    ]


def test_codex(run: Run, loci: Path, env: dict[str, str]) -> None:
    codex = MODULES / ".bin/codex"
    run(loci, "install", "codex")
    assert f'"command": "{loci}"' in run(codex, "mcp", "list", "--json")
    assert not missing_skills(run(codex, "debug", "prompt-input"))

    with subprocess.Popen(
        [codex, "app-server"],
        cwd=env["HOME"],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        for message in (
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "test", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {}},
        ):
            print(json.dumps(message), file=server.stdin, flush=True)
        listing = next(
            reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2
        )["result"]["data"][0]
    assert {hook["eventName"] for hook in listing["hooks"]} == {
        "sessionStart",
        "userPromptSubmit",
        "postToolUse",
        "stop",
        "preCompact",
    }
    assert not listing["warnings"] and not listing["errors"]


def test_gemini_cli(run: Run, loci: Path, env: dict[str, str]) -> None:
    gemini, settings = (
        MODULES / ".bin/gemini",
        Path(env["HOME"], ".gemini/settings.json"),
    )
    settings.parent.mkdir()
    settings.write_text(
        '{\n  "privacy": {"usageStatisticsEnabled": false} // mine\n}\n'
    )
    run(loci, "install", "gemini")
    servers = run(gemini, "mcp", "list")
    assert "(stdio) - Connected" in servers and "Invalid" not in servers
    assert not missing_skills(run(gemini, "skills", "list"))


def test_opencode(run: Run, loci: Path) -> None:
    opencode = native("opencode-*-*/bin/opencode")
    run(loci, "install", "opencode")
    assert "connected" in run(opencode, "mcp", "list")
    assert not missing_skills(run(opencode, "debug", "skill"))
    assert "plugins/loci.js" in run(opencode, "debug", "config")


def test_opencode_plugin(
    run: Run, loci: Path, env: dict[str, str], tmp_path: Path
) -> None:
    run(loci, "install", "opencode")
    run(loci, "add", "--pin", "Answer in French")
    plugin = shutil.copy(
        Path(env["HOME"], ".config/opencode/plugins/loci.js"), tmp_path / "loci.mjs"
    )
    types = [
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "--typeRoots",
        MODULES / "@types",
        "--types",
        "node",
        "--skipLibCheck",
    ]
    run(
        MODULES / ".bin/tsc",
        "--allowJs",
        "--checkJs",
        "--noEmit",
        "--strict",
        *types,
        plugin,
    )

    session = """
        const { Loci } = await import(process.argv[1]);
        const sessionID = "ses_1";
        const parts = [{ type: "text", text: "Rename the flag" }];
        const tool = { type: "tool", callID: "c1", tool: "bash", state: { status: "completed", input: { command: "make test" }, output: "ok" } };
        const data = [{ info: { role: "user" }, parts }, { info: { role: "assistant" }, parts: [tool, { type: "text", text: "Renamed it." }] }];
        const hooks = await Loci({ directory: process.cwd(), client: { session: { messages: async () => ({ data }) } } });
        await hooks["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts });
        await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
        await hooks["experimental.session.compacting"]({ sessionID });
        console.log(parts[1].text);
    """
    assert "Answer in French" in run(
        "node", "--input-type=module", "-e", session, plugin
    )
    checkpoint, reply, prompt, _ = (
        m["memory"] for m in json.loads(run(loci, "list", "--json"))["results"]
    )
    assert (prompt, reply) == ("Rename the flag", "Renamed it.")
    assert "make test" in checkpoint and "French" not in checkpoint
