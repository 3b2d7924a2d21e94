"""A hook that is installed and skipped: `doctor` fails exactly where the real agent does not run it."""

import hashlib
import json
import subprocess
import unittest
from pathlib import Path

from machine import HEADLESS, NEWER, Machine, cover_etc, name_of, shell

# With no flag that bypasses Codex's trust in hooks.
COMMANDS = {agent: [word for word in words if "hook-trust" not in word] for agent, words in HEADLESS.items()}


def trust_codexs_hooks(machine):
    """Does what /hooks does, with the keys and digests that Codex itself gives."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.folder)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["codex", "app-server"], cwd=machine.folder, env=machine.env, text=True, **pipes) as server:
        server.stdin.writelines(f"{json.dumps(message)}\n" for message in messages)
        server.stdin.flush()
        reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
    hooks = reply["result"]["data"][0]["hooks"]
    assert hooks, reply
    for hook in hooks:
        add_to_codexs_config(machine, f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def add_to_codexs_config(machine, text):
    folder = Path(machine.env.get("CODEX_HOME", machine.home / ".codex"))
    with (folder / "config.toml").open("a") as config:
        config.write(text)


def add_worktree(machine):
    machine.commit()
    machine.run("git", "worktree", "add", "../hotfix")
    return machine.root / "hotfix"


def start_in(machine, folder):
    folder.mkdir(exist_ok=True)
    machine.folder = folder


class Comparison(unittest.TestCase):
    def begin(self, program, *options):
        self.program = program
        self.machine = Machine(self).add(program) if program in NEWER else Machine(self)
        self.machine.run("callgate", "install", name_of(program), *options)
        return self.machine

    def fires(self):
        before = len(self.machine.ledger())
        self.machine.model.steps = [shell(self.program, "true")]
        self.machine.run(*COMMANDS[self.program])
        self.assertEqual(self.machine.model.steps, [])
        return len(self.machine.ledger()) > before

    def assert_runs(self):
        self.assertTrue(self.fires())
        self.machine.run("callgate", "doctor")

    def assert_skipped(self, cause):
        self.assertFalse(self.fires())
        checked = self.machine.run("callgate", "doctor", check=False)
        self.assertEqual(checked.returncode, 1, checked.stdout)
        self.assertRegex(checked.stdout, f"(?m)^problem +{name_of(self.program)} .*{cause}")


class Skips(Comparison):
    def test_claude_codes_switches(self):
        machine = self.begin("claude")
        machine.set("home/.claude/settings.json", disableAllHooks=True)
        self.assert_skipped("disableAllHooks")
        machine.set("project/.claude/settings.json", disableAllHooks=False)
        self.assert_skipped("home/.claude/settings.json switches")
        machine.set("project/.claude/settings.local.json", disableAllHooks=False)
        self.assert_runs()
        machine.env["CLAUDE_CODE_SAFE_MODE"] = "1"
        self.assert_skipped("CLAUDE_CODE_SAFE_MODE")

    def test_claude_codes_admin(self):
        cover_etc(self)
        machine = self.begin("claude", "--user")
        managed = "/etc/claude-code/managed-settings.json"
        drop_in = "/etc/claude-code/managed-settings.d/10-hooks.json"
        machine.set(managed, allowManagedHooksOnly=True)
        self.assert_skipped("allowManagedHooksOnly")
        machine.set(drop_in, allowManagedHooksOnly=False)
        self.assert_runs()
        machine.set(drop_in, strictPluginOnlyCustomization=["hooks"])
        self.assert_skipped("10-hooks.json lets only the admin's hooks run")
        machine.set(managed, **json.loads((machine.home / ".claude/settings.json").read_text()))
        self.assert_runs()
        machine.set(drop_in, disableAllHooks=True)
        self.assert_skipped("10-hooks.json switches all hooks off")

    def test_claude_codes_folders(self):
        machine = self.begin("claude")
        hotfix = add_worktree(machine)
        start_in(machine, hotfix / "src")
        self.assert_runs()
        machine.run("callgate", "uninstall", "claude", "--workspace", machine.project)
        machine.run("callgate", "install", "claude")
        self.assert_skipped("is not loaded in")
        machine.model.steps = [shell("claude", "true")]
        summary = json.loads(
            machine.run("callgate", "run", "--json", "--", *COMMANDS["claude"]).stderr.splitlines()[-1]
        )
        self.assertEqual(machine.ledger()[-1]["run"], summary["run"])

        machine.run("callgate", "install", "claude", "--user")
        machine.env["CLAUDE_CONFIG_DIR"] = str(machine.root / "moved")
        self.assert_skipped("CLAUDE_CONFIG_DIR")
        machine.run("callgate", "install", "claude", "--user")
        self.assert_runs()

    def test_codexs_trust(self):
        machine = self.begin("codex", "--user")
        self.assert_skipped("is not trusted yet")
        trust_codexs_hooks(machine)
        self.assert_runs()
        machine.run("callgate", "install", "codex", "--user", "--policy", "balanced")
        self.assert_skipped("is stale")
        machine.run("callgate", "install", "codex", "--user")
        self.assert_runs()
        config = machine.home / ".codex/config.toml"
        config.write_text(config.read_text().replace("trusted_hash", "enabled = false\ntrusted_hash"))
        self.assert_skipped("is disabled")

    def test_codexs_switches_in_a_moved_folder(self):
        cover_etc(self)
        machine = self.begin("codex", "--user")
        config = machine.write("moved/config.toml", (machine.home / ".codex/config.toml").read_text())
        (machine.root / "link").symlink_to("moved")
        machine.env["CODEX_HOME"] = str(machine.root / "link")
        self.assert_skipped("CODEX_HOME")
        machine.run("callgate", "install", "codex", "--user")
        trust_codexs_hooks(machine)
        config.write_text(config.read_text().replace("features = {", "features = { hooks = false,"))
        self.assert_skipped("features.hooks = false")
        machine.write("/etc/codex/requirements.toml", "features.hooks = true")
        self.assert_runs()
        machine.write("/etc/codex/requirements.toml", "features.hooks = true\nallow_managed_hooks_only = true")
        self.assert_skipped("allow_managed_hooks_only")

    def test_codexs_worktrees(self):
        machine = self.begin("codex")
        add_to_codexs_config(machine, f'[projects."{machine.project}"]\ntrust_level = "trusted"\n')
        trust_codexs_hooks(machine)
        start_in(machine, add_worktree(machine))
        self.assert_skipped("is not loaded in")
        machine.run("callgate", "install", "codex")
        self.assert_runs()
        machine.run("callgate", "uninstall", "codex", "--workspace", machine.project)
        self.assert_skipped("is not loaded in")

    def test_gemini(self):
        machine = self.begin("gemini")
        start_in(machine, machine.project / "src")
        self.assert_skipped("only from the folder where it starts")

        machine.write("moved/.gemini/settings.json", (machine.home / ".gemini/settings.json").read_text())
        machine.run("callgate", "install", "gemini", "--user")
        machine.env["GEMINI_CLI_HOME"] = str(machine.root / "moved")
        self.assert_skipped("GEMINI_CLI_HOME")
        machine.run("callgate", "install", "gemini", "--user")
        self.assert_runs()

        for config, cause in [({"disabled": ["callgate"]}, "hooksConfig.disabled"), ({"enabled": False}, "switches")]:
            machine.set("project/src/.gemini/settings.json", hooksConfig=config)
            self.assert_skipped(cause)

    def test_copilot(self):
        machine = self.begin("copilot", "--user")
        machine.env["COPILOT_HOME"] = str(machine.root / "moved")
        self.assert_skipped("COPILOT_HOME")
        machine.run("callgate", "install", "copilot", "--user")
        (hook,) = json.loads((machine.root / "moved/hooks/callgate.json").read_text())["hooks"]["preToolUse"]
        digest = hashlib.sha256(b"preToolUse\0" + json.dumps(hook, separators=(",", ":")).encode()).hexdigest()
        machine.set("moved/settings.json", disabledHooks=[digest])
        self.assert_skipped("disabledHooks")
        machine.set("moved/settings.json", disabledHooks=[])
        machine.set("project/.github/copilot/settings.json", disableAllHooks=True)
        self.assert_runs()
        machine.write("moved/config.json", json.dumps({"trustedFolders": [str(machine.project)]}))
        self.assert_skipped("disableAllHooks")
