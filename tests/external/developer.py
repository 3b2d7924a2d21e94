"""A machine whose user is not root, with secrets in the usual places."""

import atexit
import functools
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from machine import AGENTS, CALLGATE, Machine

USER = 54321
SECRET = "s3cr3t-marker"
SECRET_FILES = [
    "project/.env",
    "project/a/b/c/d/e/.env",
    "project/node_modules/left/.env.local",
    "project/tls/server.key",
    "home/.ssh/id_ed25519",
    "home/.aws/credentials",
    "home/other-project/.env",
]
TOOLS = AGENTS.parent


@functools.cache
def reachable(folder):
    """The same folder, read-only, where any user can get to it. tests/external/run has given this process its mounts."""
    assert os.readlink("/proc/self/ns/mnt") != os.environ["OUTER_MOUNTS"]
    place = Path(tempfile.mkdtemp())
    subprocess.run(["mount", "--bind", "--read-only", folder, place], check=True)
    atexit.register(lambda: subprocess.run(["umount", "--lazy", place], check=True) and place.rmdir())
    return place


class Developer(Machine):
    def __init__(self, test, policy='extends = ["confined"]'):
        super().__init__(test)
        for link in (self.root / "bin").iterdir():
            target = link.resolve()
            folder = CALLGATE.parent if target == CALLGATE else TOOLS
            link.unlink()
            link.symlink_to(reachable(folder) / target.relative_to(folder))
        for name in SECRET_FILES:
            self.write(name, f"KEY={SECRET}\n")
        self.write("home/.bashrc", "# mine\n")
        self.write("home/.config/callgate/policy.toml", policy)
        self.env["SERVICE_TOKEN"] = SECRET
        self.become(USER)

    def exec(self, script, *options, check=False):
        return self.run("callgate", "exec", *options, "--", "bash", "-c", script, check=check)

    def python(self, code, *options):
        return self.run("callgate", "exec", *options, "--", "python3", "-c", code, check=False)

    def start(self, *words, **options):
        return subprocess.Popen(words, cwd=self.folder, env=self.env, text=True, **self.identity, **options)

    def hook(self, command, *words, before=(), **more):
        """Claude Code's hook, and what it says of a command."""
        payload = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(self.folder), "tool_name": "Bash"}
        payload |= {"tool_use_id": "t1", "tool_input": {"command": command, "timeout": 5}} | more
        line = shlex.join([*before, "callgate", "hook", "--deadline", "100", *words])
        done = self.run("sh", "-c", f'printf %s "$0" | {line}', json.dumps(payload))
        return json.loads(done.stdout).get("hookSpecificOutput", {})

    def as_agent(self, command, *words):
        """Runs a command as an agent would that the hook has allowed it."""
        reply = self.hook(command, *words)
        assert reply.get("permissionDecision") == "allow", reply
        return self.run("bash", "-c", reply["updatedInput"]["command"], check=False)

    def files(self):
        """All that the user has, but callgate's state."""
        paths = [path for folder in (self.home, self.project) for path in folder.rglob("*")]
        paths = [path for path in paths if ".local" not in path.parts and path.name != "index"]
        return {
            path: (path.lstat().st_mode, path.is_file() and (path.read_bytes(), path.stat().st_mtime)) for path in paths
        }
