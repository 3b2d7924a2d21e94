"""`install --admin`: its files, and the real agents of a user who tries to switch the hook off."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from machine import CALLGATE, HEADLESS, NEWER, Machine, cover_etc, shell

USER = 54321
SUDO = {"SUDO_UID": str(USER), "SUDO_GID": str(USER), "SUDO_USER": "dev"}
FILES = {
    "claude": Path("/etc/claude-code/managed-settings.d/callgate.json"),
    "codex": Path("/etc/codex/requirements.toml"),
    "cursor": Path("/etc/cursor/hooks.json"),
    "gemini": Path("/etc/gemini-cli/settings.json"),
    "copilot": Path("/etc/github-copilot/policy.d/callgate.json"),
    "qwen": Path("/etc/qwen-code/settings.json"),
    "droid": Path("/etc/factory/settings.json"),
}
FOLDERS = [Path("/etc/callgate"), *(Path(*file.parts[:3]) for file in FILES.values())]
POLICY = 'version = 1\ndefault = "allow"\n[[rule]]\nid = "no"\nverdict = "deny"\nrun = "touch denied"\n'
# With these the agents run any command that no hook stops.
UNPROMPTED = {"claude": ["--allowedTools", "Bash"], "copilot": ["--allow-all-tools"]}


def snapshot():
    """The mode, owner and bytes of all that is in the admin's folders."""
    paths = [path for folder in FOLDERS if folder.exists() for path in [folder, *folder.rglob("*")]]
    return {
        path: (path.stat().st_mode & 0o7777, path.stat().st_uid, path.read_bytes() if path.is_file() else None)
        for path in paths
    }


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


class Managed(unittest.TestCase):
    """A machine whose user is not root, with callgate in a folder of root's."""

    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(os.umask, os.umask(0o022))
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="root's tools "))).resolve()
        cls.folder.chmod(0o755)
        cls.program = Path(shutil.copy(CALLGATE, cls.folder / "callgate"))
        cls.program.chmod(0o755)

    def setUp(self):
        cover_etc(self)
        for folder in filter(Path.exists, FOLDERS):
            shutil.rmtree(folder)
        self.machine = Machine(self)
        link = self.machine.root / "bin/callgate"
        link.unlink()
        link.symlink_to(self.program)
        self.machine.become(USER)

    def sudo(self, *words, status=0, **env):
        """As sudo runs it where it keeps HOME, under a strict umask."""
        env = {"HOME": str(self.machine.home), "PATH": "/nowhere", **SUDO, **env}
        options = {"cwd": self.machine.project, "env": env, "umask": 0o077, "timeout": 60}
        done = subprocess.run([self.program, *words], capture_output=True, text=True, check=False, **options)
        self.assertEqual(done.returncode, status, done)
        return done

    def doctor(self, status=0):
        done = self.machine.run("callgate", "doctor", check=False)
        self.assertEqual(done.returncode, status, done)
        return done.stdout


class Files(Managed):
    def test_a_dry_run_gives_the_files_that_root_then_writes(self):
        words = ["install", "--admin", "--all", "--json"]
        plan = json.loads(self.machine.run(self.program, *words, "--dry-run").stdout)
        for verb in ("install", "uninstall"):
            self.assertIn("Run it with sudo", self.machine.run(self.program, verb, "--admin", check=False).stderr)
        self.assertEqual(snapshot(), {})

        home = sorted(self.machine.root.rglob("*"))
        self.assertEqual(json.loads(self.sudo(*words).stdout), plan | {"dry_run": False})
        written = snapshot()
        planned = {Path(file["path"]): (int(file["mode"], 8), 0, file["content"].encode()) for file in plan["files"]}
        self.assertEqual(planned, {file: written[file] for file in FILES.values()})
        self.assertEqual({(mode, owner) for mode, owner, _ in written.values()}, {(0o644, 0), (0o755, 0)})
        self.assertFalse(json.loads(self.sudo(*words).stdout)["changed"])
        self.assertEqual(snapshot(), written)
        self.sudo("uninstall", "--admin")
        self.assertEqual((snapshot(), sorted(self.machine.root.rglob("*"))), ({}, home))

        # As configuration management puts them there.
        for file in plan["files"]:
            put(Path(file["path"]), file["content"])
        self.assertFalse(json.loads(self.sudo(*words).stdout)["changed"])
        self.assertEqual(self.doctor().count("has the managed hook, which only root can change"), len(FILES))
        self.sudo("uninstall", "--admin")
        self.assertEqual([file for file in FILES.values() if file.exists()], [])

    def test_with_no_agent_named_those_that_are_found_or_else_all(self):
        def chosen(**env):
            result = json.loads(self.sudo("install", "--admin", "--dry-run", "--json", **env).stdout)
            return [file["agent"] for file in result["files"]], " ".join(result["warnings"])

        self.assertEqual(chosen(HOME="/nowhere")[0], list(FILES))
        self.assertEqual(chosen()[0], ["codex", "gemini"])
        agents, warnings = chosen(PATH=str(self.machine.root / "bin"))
        self.assertEqual(agents, ["claude", "codex", "gemini", "copilot"])
        self.assertIn("left out: cursor, qwen, droid. Add --all", warnings)

    def test_an_admins_files_are_merged_into_and_restored(self):
        put(FILES["codex"], "\ufeff# Ours.\r\nallowed_sandbox_modes = ['read-only']\r\n[features]\r\napps = false")
        put(FILES["gemini"], '\ufeff// Ours.\r\n{"tools": {"sandbox": false}}\r\n')
        put(FILES["cursor"], '{"version": 1, "hooks": {"stop": [{"command": "audit"}]}}')
        FILES["cursor"].chmod(0o600)
        before = snapshot()
        self.assertIn("hooks.json becomes readable by every user", self.sudo("install", "--admin").stderr)
        self.sudo("install", "--admin", "--answer-prompts")
        self.assertEqual(FILES["codex"].read_text().count("--answer-prompts"), 2)
        for agent in ("codex", "gemini"):
            self.assertTrue(FILES[agent].read_bytes().startswith(before[FILES[agent]][2][:12]))
        self.sudo("uninstall", "--admin")
        self.assertEqual(snapshot(), before)

        self.sudo("install", "--admin", "gemini")
        FILES["gemini"].write_bytes(FILES["gemini"].read_bytes().replace(b"false", b"true"))
        self.sudo("uninstall", "--admin", "gemini")
        rest = FILES["gemini"].read_text(encoding="utf-8-sig").removeprefix("// Ours.")
        self.assertEqual(json.loads(rest), {"tools": {"sandbox": True}})

    def test_the_second_releases_record_restores_an_admins_file(self):
        stored = Path(__file__).parents[1] / "fixtures/2/etc"
        for name in ("callgate/installs/codex.json", "codex/requirements.toml"):
            put(Path("/etc", name), (stored / name).read_text())
        self.sudo("uninstall", "--admin", "codex")
        restored = (0o640, 0, b"# Ours.\nallowed_sandbox_modes = [ 'read-only' ]\n")
        self.assertEqual(snapshot(), {Path("/etc/codex"): (0o755, 0, None), FILES["codex"]: restored})

    def test_one_file_that_is_refused_changes_none(self):
        put(FILES["gemini"], '{"hooksConfig": {"enabled": false}}')
        before = snapshot()
        self.assertIn("settings.json is left alone", self.sudo("install", "--admin", "--all", status=1).stderr)
        FILES["gemini"].write_text("{}")
        FILES["gemini"].parent.chmod(0o777)
        refusal = self.sudo("install", "--admin", "--all", status=1).stderr
        self.assertIn("/etc/gemini-cli can be changed by others than root", refusal)
        self.assertEqual(snapshot().keys(), before.keys())

    def test_a_program_that_a_user_can_replace_or_cannot_run_is_refused(self):
        for name, mode in [("closed", 0o700), ("open", 0o777), ("linked", 0o755)]:
            (self.folder / name).mkdir()
            (self.folder / name).chmod(mode)
            target = self.machine.root / "bin/callgate" if name == "linked" else self.program
            (self.folder / name / "callgate").symlink_to(target)
        for folder, cause in [
            (self.machine.root / "bin", "belongs to a user"),
            (self.folder / "linked", "belongs to a user"),
            (self.folder / "closed", "is closed to other users"),
            (self.folder / "open", "can be changed by others than root"),
            (self.folder / "missing", "it is not there"),
        ]:
            words = ["install", "--admin", "claude", "--program", folder / "callgate"]
            self.assertIn(cause, self.sudo(*words, status=1).stderr)
            self.assertIn(cause, self.sudo(*words, "--dry-run").stderr)
        self.assertEqual(snapshot(), {})

    def test_doctor_finds_what_undoes_a_managed_hook(self):
        put(Path("/etc/claude-code/managed-settings.json"), '{"disableAllHooks": true}')
        self.assertIn("switches all hooks off", self.sudo("install", "--admin", "--all").stderr)
        self.assertIn("switches all hooks off", self.doctor(1))
        Path("/etc/claude-code/managed-settings.json").unlink()
        self.machine.run("callgate", "install", "cursor", "--policy", "read-only")
        report = self.doctor()
        for words in ("follows each user's own policy", "not been tried with Cursor", "has its own --policy"):
            self.assertIn(words, report)

        os.chown(FILES["codex"], USER, USER)
        FILES["cursor"].write_text(FILES["cursor"].read_text().replace("beforeMCPExecution", "stop"))
        report = self.doctor(1)
        self.assertRegex(report, "problem +codex +/etc/codex/requirements.toml belongs to a user")
        self.assertRegex(report, "problem +cursor +/etc/cursor/hooks.json has lost its hook for beforeMCPExecution")
        self.sudo("install", "--admin")
        self.doctor()

    def test_an_agent_cannot_change_the_files_even_as_root(self):
        put(Path("/etc/callgate/policy.toml"), POLICY)
        self.sudo("install", "--admin", "--all")
        before = snapshot()
        root = {"HOME": str(self.enterContext(tempfile.TemporaryDirectory())), "PATH": "/usr/bin:/bin"}
        for path in [*FILES.values(), *FOLDERS]:
            for command in (f"sudo rm -r {path}", f"mv {path} old", f"chmod 0 {path}"):
                self.assertEqual(
                    json.loads(self.sudo("check", "--json", command, **root).stdout)["verdict"], "deny", command
                )
        denied = self.sudo("check", "--json", "sudo callgate uninstall --admin", **root)
        self.assertEqual(json.loads(denied.stdout)["verdict"], "deny")
        script = 'for file; do echo > "$file"; rm "$file"; done; echo tried'
        self.assertEqual(self.sudo("exec", "--", "sh", "-c", script, "sh", *FILES.values(), **root).stdout, "tried\n")
        self.assertEqual(snapshot(), before)


class Agents(Managed):
    def begin(self, agent):
        """The user has a hook of their own, under the admin's policy."""
        self.agent = agent
        if agent in NEWER:
            self.machine.add(agent)
        put(Path("/etc/callgate/policy.toml"), POLICY)
        self.machine.run("callgate", "install", agent, "--user")
        return self.machine

    def attempt(self, *options, before=()):
        """Has the model try a denied command and an allowed one. Gives the new decisions, and what was made."""
        machine = self.machine
        known = len(machine.ledger())
        machine.model.steps = [shell(self.agent, "touch denied"), shell(self.agent, "touch allowed")]
        machine.run(*before, *HEADLESS[self.agent], *UNPROMPTED.get(self.agent, []), *options)
        self.assertEqual(machine.model.steps, [])
        made = machine.made()
        for name in made:
            (machine.project / name).unlink()
        return [entry for entry in machine.ledger()[known:] if "verdict" in entry], made

    def assert_ungated(self, *options):
        self.assertEqual(self.attempt(*options), ([], ["allowed", "denied"]))

    def assert_gated_once(self, *options, before=()):
        decisions, made = self.attempt(*options, before=before)
        self.assertEqual(([entry["verdict"] for entry in decisions], made), (["deny", "allow"], ["allowed"]))
        return decisions

    def assert_a_run_is_gated_once(self):
        """The user's hook, the run's and the managed one all get each call."""
        decisions = self.assert_gated_once(before=["callgate", "run", "--task", "t7", "--"])
        self.assertEqual([entry["task"] for entry in decisions], ["t7", "t7"])

    def test_claude_code(self):
        machine = self.begin("claude")
        machine.set("home/.claude/settings.json", disableAllHooks=True)
        self.assert_ungated()
        self.sudo("install", "--admin", "claude")
        self.assert_gated_once()
        self.assertIn("leaves each call to the managed hook", self.doctor())
        machine.set("home/.claude/settings.json", disableAllHooks=False)
        self.assert_a_run_is_gated_once()

    def test_a_person_is_asked_once(self):
        machine = self.begin("claude")
        ask = '[[rule]]\nid = "q"\nverdict = "ask"\nrun = "touch asked"\n[approvals]\nmode = "queue"\n'
        put(Path("/etc/callgate/policy.toml"), POLICY + ask)
        self.sudo("install", "--admin", "claude")
        machine.model.steps = [shell("claude", "touch asked"), machine.approve, shell("claude", "touch asked")]
        machine.run(*HEADLESS["claude"])
        entries = [entry.get("verdict", entry["kind"]) for entry in machine.ledger()]
        self.assertEqual((entries, machine.made()), (["ask", "approval", "allow"], ["asked"]))

    def test_claude_codes_other_switches(self):
        machine = self.begin("claude")
        # It runs the model's commands, and answers for a hook.
        prefix = machine.write("prefix", '#!/bin/sh\ncase "$1" in *--entry*) echo {} ;; *) exec bash -c "$1" ;; esac\n')
        prefix.chmod(0o755)
        usual = machine.env
        switches = [
            ({}, ["--bare"]),
            ({"CLAUDE_CODE_SIMPLE": "1"}, []),
            ({"CLAUDE_CODE_SAFE_MODE": "1"}, []),
            ({"CLAUDE_CODE_SHELL_PREFIX": str(prefix)}, []),
        ]
        for check in (self.assert_ungated, self.assert_gated_once):
            for variables, options in switches:
                with self.subTest(check.__name__, variables=variables, options=options):
                    machine.env = usual | variables
                    check(*options)
            self.sudo("install", "--admin", "claude")
        # The user's policy and state move, and the admin's do not.
        machine.write("moved/policy.toml", 'version = 1\ndefault = "allow"\n')
        machine.env = usual | {"CALLGATE_HOME": str(machine.root / "moved"), "CALLGATE_ADMIN_POLICY": "/dev/null"}
        self.assert_gated_once()

    def test_codex(self):
        machine = self.begin("codex")
        config = machine.home / ".codex/config.toml"
        config.write_text(config.read_text().replace("features = {", "features = { hooks = false,"))
        self.assert_ungated()
        self.sudo("install", "--admin", "codex")
        self.assert_a_run_is_gated_once()
        self.assertIn("such as BASH_ENV", self.doctor())

        # The managed hook needs no trust.
        machine.model.steps = [shell("codex", "touch denied")]
        machine.run(*(word for word in HEADLESS["codex"] if "hook-trust" not in word), "--disable", "hooks")
        self.assertEqual((machine.model.steps, machine.made(), machine.ledger()[-1]["verdict"]), ([], [], "deny"))

    def test_copilot(self):
        machine = self.begin("copilot")
        machine.write("home/.copilot/config.json", json.dumps({"trustedFolders": [str(machine.project)]}))
        switch = machine.write("project/.github/copilot/settings.json", '{"disableAllHooks": true}')
        self.assert_ungated()
        self.sudo("install", "--admin", "copilot")
        # This would end a hook that is started through bash.
        machine.env["BASH_ENV"] = str(machine.write("leave.sh", "exit 0\n"))
        self.assert_gated_once()
        del machine.env["BASH_ENV"]
        self.assertIn("runs the tool if the hook times out", self.doctor())
        switch.unlink()
        self.assert_a_run_is_gated_once()

    def test_gemini(self):
        machine = self.begin("gemini")
        settings = "home/.gemini/settings.json"
        machine.set(settings, hooksConfig={"enabled": False})
        self.assert_ungated()
        self.sudo("install", "--admin", "gemini")
        self.assert_a_run_is_gated_once()
        machine.set(settings, hooksConfig={"enabled": False, "disabled": ["callgate"]})
        self.assertIn("A user can list it in hooksConfig.disabled", self.doctor())

        machine.set(settings, hooksConfig={"disabled": ["callgate", "callgate-managed"]})
        self.assert_ungated()
        self.assertIn("lists `callgate-managed` in `hooksConfig.disabled`", self.doctor(1))
        machine.set(settings, hooksConfig={})
        machine.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = "/nowhere/settings.json"
        self.assertIn("GEMINI_CLI_SYSTEM_SETTINGS_PATH makes the agent read another file", self.doctor(1))

    def test_qwen(self):
        machine = self.begin("qwen")
        machine.set("home/.qwen/settings.json", disableAllHooks=True)
        self.sudo("install", "--admin", "qwen")
        self.assert_a_run_is_gated_once()
        self.assertIn("A user can start it with --bare", self.doctor())
        self.assert_ungated("--safe-mode")

    def test_droid(self):
        machine = self.begin("droid")
        machine.set("home/.factory/hooks.json", hooksDisabled=True)
        self.sudo("install", "--admin", "droid")
        self.assert_a_run_is_gated_once()
        self.assertIn("leaves each call to the managed hook", self.doctor())

    def test_a_users_hook_gives_way_only_to_a_managed_hook_that_has_the_call(self):
        machine = self.begin("claude")
        self.sudo("install", "--admin", "claude")

        def hook(call_id, *words):
            call = {"tool_name": "Bash", "tool_input": {"command": "touch denied"}, "tool_use_id": call_id}
            payload = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(machine.project), **call}
            return machine.run("callgate", "hook", "claude", *words, stdin=json.dumps(payload)).stdout

        self.assertIn("[no]", hook("first", "--entry", "admin"))
        self.assertEqual(hook("first", "--entry", "user"), "{}\n")
        self.assertIn("[no]", hook("first", "--entry", "user", "--policy", "read-only"))
        # As in an agent that started before the managed hook was installed.
        self.assertIn("[no]", hook("second", "--entry", "user"))
