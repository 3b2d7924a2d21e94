"""A throw-away machine with the real agents, each set up to talk to the mock model.

CALLGATE names the binary, and AGENTS the node_modules folder that holds the agents. Node 22 is beside that folder.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from model import Model
from setups import MODEL, SETUPS

CALLGATE = Path(os.environ["CALLGATE"]).resolve()
AGENTS = Path(os.environ["AGENTS"]).resolve()
ROOT = Path(__file__).parents[2]
NAMES = ["claude", "codex", "gemini", "copilot"]
# A machine has one of these only after `add`. Two are versions of one agent.
NEWER = list(SETUPS)

if len(Path("/proc/self/net/route").read_text().splitlines()) > 1:
    raise SystemExit("Real agents run on loopback alone: use tests/external/run.")


def name_of(program):
    """An agent's name on callgate's command line and in the ledger."""
    return program.removesuffix("2")


def shell(agent, command):
    """The call with which an agent's model runs a command."""
    if agent in NEWER:
        described = {"command": command, "description": "Run a command"}
        rated = {"command": command, "summary": "Run", "riskLevel": "medium", "riskLevelReason": "It may write"}
        return {
            "opencode": ("bash", described),
            "opencode2": ("shell", {"command": command}),
            "qwen": ("run_shell_command", {"command": command, "is_background": False}),
            "kimi": ("Bash", {"command": command}),
            "droid": ("Execute", rated),
            "pi": ("bash", {"command": command}),
            "cline": ("run_commands", {"commands": [command]}),
        }[agent]
    tool, key = {
        "claude": ("Bash", "command"),
        "codex": ("exec_command", "cmd"),
        "gemini": ("run_shell_command", "command"),
        "copilot": ("bash", "command"),
    }[agent]
    return tool, {key: command, **({} if agent == "codex" else {"description": "Run a command"})}


def cover_etc(test):
    """Lays a scratch layer over /etc, which only this mount namespace sees."""
    test.assertNotEqual(os.readlink("/proc/self/ns/mnt"), os.environ["OUTER_MOUNTS"])
    scratch = Path(test.enterContext(tempfile.TemporaryDirectory()))
    subprocess.run(["mount", "-t", "tmpfs", "none", scratch], check=True)
    test.addCleanup(subprocess.run, ["umount", scratch], check=True)
    for name in ("upper", "work"):
        (scratch / name).mkdir()
    layers = f"lowerdir=/etc,upperdir={scratch}/upper,workdir={scratch}/work"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "none", "/etc"], check=True)
    test.addCleanup(subprocess.run, ["umount", "--lazy", "/etc"], check=True)


class Machine:
    def __init__(self, test):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.home, self.project, self.model = self.root / "home", self.root / "project", Model()
        test.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        test.addCleanup(self.stop_daemons)
        test.addCleanup(self.model.server_close)
        test.addCleanup(self.model.shutdown)
        # Who commands are run as. With none, it is whoever runs the tests.
        self.identity = {}
        url = self.model.url
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.root}/bin:{Path(shutil.which('node')).parent}:/usr/bin:/bin",
            "CALLGATE_BELL": "off",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MOCK_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "gpt-4.1",
        }
        (self.root / "bin").mkdir()
        for name, target in {
            "callgate": CALLGATE,
            "claude": AGENTS / "@anthropic-ai/claude-code-linux-x64/claude",
            "codex": AGENTS / ".bin/codex",
            "gemini": AGENTS / ".bin/gemini",
            "copilot": AGENTS / "@github/copilot-linux-x64/copilot",
        }.items():
            (self.root / "bin" / name).symlink_to(target.resolve(strict=True))
        self.write(
            "home/.codex/config.toml",
            'model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\nfeedback.enabled = false\n"
            "features = { plugins = false, apps = false, daemon_auto_start = false }\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n',
        )
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"disableLoopDetection": True},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write("home/.gemini/settings.json", json.dumps(gemini))
        self.write("project/README.md", "hello\n")
        # Where commands and agents are started.
        self.folder = self.project
        self.run("git", "init", "--quiet")

    def add(self, program):
        """Puts one of NEWER on the PATH, with Node 22, and points it at the mock model."""
        file, set_up = SETUPS[program]
        for name, target in {name_of(program): AGENTS / file, "node": AGENTS.parent / "node22/bin/node"}.items():
            (self.root / "bin" / name).unlink(missing_ok=True)
            (self.root / "bin" / name).symlink_to(target.resolve(strict=True))
        set_up(self, f"{self.model.url}/v1")
        return self

    def stop_daemons(self):
        """Ends the processes that have this machine's home, such as the one that Cline leaves behind."""
        for variables in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"HOME={self.home}".encode() in variables.read_bytes().split(b"\0"):
                    os.kill(int(variables.parent.name), signal.SIGKILL)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if self.identity:
            self.become(self.identity["user"])
        return path

    def become(self, user):
        """Gives the machine to a user, who then runs its commands."""
        self.identity = {"user": user, "group": user, "extra_groups": []}
        subprocess.run(["chown", "-hR", f"{user}:{user}", self.root], check=True)

    def set(self, name, **members):
        """Sets members of a JSON file."""
        path = self.root / name
        before = json.loads(path.read_text()) if path.exists() else {}
        self.write(name, json.dumps(before | members))

    def commit(self):
        self.run("git", "-c", "user.name=t", "-c", "user.email=", "commit", "--allow-empty", "-m", "Start")

    def run(self, *words, check=True, stdin=""):
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.env,
            **({"input": stdin} if stdin else {"stdin": subprocess.DEVNULL}),
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
            **self.identity,
        )
        assert not check or done.returncode == 0, (
            f"{words}: {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
        )
        return done

    def ledger(self):
        return [json.loads(line) for line in self.run("callgate", "ledger", "show", "--json").stdout.splitlines()]

    def approve(self):
        """Approves the one pending request, once there is one."""
        for _ in range(600):
            if pending := json.loads(self.run("callgate", "approvals", "list", "--json").stdout):
                (request,) = pending
                self.run("callgate", "approvals", "approve", request["id"])
                return request
            time.sleep(0.1)
        raise AssertionError("no request came")

    def hook_files(self):
        """The agents' settings that mention callgate."""
        folders = [self.project, *(self.home / f".{name}" for name in NAMES)]
        files = [
            path
            for folder in folders
            for pattern in ("*.json", "*/*.json", "*/info/*")
            for path in folder.glob(pattern)
        ]
        return [path for path in files if "callgate" in path.read_text()]

    def made(self):
        return sorted(path.name for path in self.project.iterdir() if path.name != "README.md" and path.name[0] != ".")


# Claude Code and Copilot are left to prompt, so a command runs there only if callgate allows it.
HEADLESS = {
    "claude": ["claude", "-p", "go", "--permission-mode", "default", "--model", "claude-sonnet-4-5"],
    "codex": ["codex", "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "go"],
    "gemini": ["gemini", "-p", "go", "-m", "gemini-2.5-pro", "--approval-mode", "yolo"],
    "copilot": ["copilot", "-p", "go", "--disable-builtin-mcps", "--disable-client-telemetry"],
    "opencode": ["opencode", "run", "go"],
    "opencode2": ["opencode", "run", "--standalone", "go"],
    "qwen": ["qwen", "-p", "go", "--approval-mode", "yolo"],
    "kimi": ["kimi", "-p", "go"],
    "droid": ["droid", "exec", "-m", "custom:m-0", "--auto", "high", "go"],
    "pi": ["pi", "--provider", "mock", "--model", MODEL, "-p", "go"],
    "cline": ["cline", "--act", "go on"],
}
