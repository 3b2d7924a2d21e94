"""Kills callgate at each of its writes, fills its disk and damages its files. strace does the killing."""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from team import CALLGATE, Home

WRITES = [
    "write",
    "pwrite64",
    "renameat",
    "renameat2",
    "unlinkat",
    "unlink",
    "fdatasync",
    "fsync",
    "ftruncate",
    "mkdirat",
]
POLICY = "extends = ['balanced']\nbudget.session_calls.deny = 1000\n"
LEAK = "echo AKIA" + "QWERTYUIOP234567 > key"


class Crashes(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.home = Home(self.stack)
        self.home.write("state/policy.toml", POLICY)
        self.home.hook("ls")

    def start(self, *words, stdin=""):
        options = {"env": self.home.env, "cwd": self.home.root / "project", "capture_output": True, "text": True}
        return subprocess.run(words, input=stdin, check=False, timeout=60, **options)

    def at_each_write(self, *words, stdin=""):
        """Runs a command from the same state again and again, killed at one write or refused it. Yields each result."""
        saved, root, count = Home(self.stack).root / "saved", self.home.root, 0
        shutil.copytree(root, saved, ignore=shutil.ignore_patterns("cache"))
        for call, fault in itertools.product(WRITES, ["signal=KILL", "error=ENOSPC"]):
            for number in itertools.count(1):
                for path in [*(root / "state").iterdir(), root / "project"]:
                    if path.is_dir() and path.name != "cache":
                        shutil.rmtree(path)
                shutil.copytree(saved, root, dirs_exist_ok=True)
                trace = ["strace", "-f", "-o", saved.parent / "trace", f"--trace={call}"]
                done = self.start(*trace, f"--inject={call}:{fault}:when={number}", CALLGATE, *words, stdin=stdin)
                if not re.search("INJECTED|SIGKILL", (saved.parent / "trace").read_text()):
                    break
                count += 1
                with self.subTest(call=call, fault=fault, number=number):
                    yield done
                self.home.hook("ls")
                self.home.run("ledger", "verify")
        self.assertGreater(count, 5)

    def entries(self):
        return [json.loads(line) for line in self.home.run("ledger", "show", "--json").splitlines()]

    def test_an_append_with_its_rotation_and_pruning(self):
        self.home.env["CALLGATE_LEDGER_BYTES"] = "1"
        self.home.hook("pwd")
        os.utime(next(self.home.root.glob("state/ledger/ledger-*")), (0, 0))
        self.home.write("state/ledger/.days", "".join(f"{year}-01-01\n" for year in range(1971, 2000)))
        self.home.env["CALLGATE_LEDGER_DAYS"] = "7"
        for done in self.at_each_write("hook", stdin=self.home.payload("cat .env")):
            commands = [entry["call"]["args"]["command"] for entry in self.entries() if entry["call"]]
            self.assertIn("pwd", commands)
            self.assertTrue(done.returncode != 0 or '"deny"' in done.stdout, done)
            self.assertTrue(done.returncode != 0 or done.stderr or "cat .env" in commands, done)

    def test_a_request(self):
        for done in self.at_each_write("hook", stdin=self.home.payload("git push")):
            pending = [request["id"] for request in json.loads(self.home.run("approvals", "list", "--json"))]
            self.assertTrue(done.returncode != 0 or '"deny"' in done.stdout, done)
            self.assertLessEqual(set(re.findall(r"approvals approve (\w+)", done.stdout)), set(pending))

    def test_an_approval(self):
        for done in self.at_each_write("approvals", "approve", self.home.ask("git push")):
            passes = [self.home.hook("git push") is None for _ in range(2)]
            self.assertIn(passes, [[True, False]] + [[False, False]] * ("is approved" not in done.stdout))

    def test_a_claim(self):
        self.home.run("approvals", "approve", self.home.ask("git push"))
        for done in self.at_each_write("hook", stdin=self.home.payload("git push")):
            passes = [done.stdout == "{}\n", *(self.home.hook("git push") is None for _ in range(2))]
            self.assertLessEqual(sum(passes), 1)

    def test_the_installer(self):
        (self.home.root / "project/.claude").mkdir()
        settings = self.home.write("project/.claude/settings.local.json", original := '{"mine": true}\n')
        for words in (["install", "claude"], ["uninstall", "claude"]):
            for _ in self.at_each_write(*words):
                self.assertTrue(json.loads(settings.read_text())["mine"])
                self.home.run("install", "claude")
                self.assertEqual(settings.read_text().count("--entry"), 1)
                self.home.run("uninstall", "claude")
                self.assertEqual(json.loads(settings.read_text()), json.loads(original))
            self.home.run("install", "claude")

    def test_a_swap(self):
        first, second = Path(os.environ["BUILT"], "secret-scan.wasm"), self.home.root / "second.wasm"
        second.write_bytes(first.read_bytes() + b"\0\2\1x")
        self.home.run("module", "add", first, "--name", "scan")
        for done in self.at_each_write("module", "add", second, "--name", "scan"):
            (module,) = json.loads(self.home.run("module", "list", "--json"))
            self.assertTrue(done.returncode != 0 or len(module["earlier"]) == 1)
            self.assertIn("[module:scan]", self.home.hook(LEAK))

    def test_a_full_disk_and_a_read_only_one(self):
        self.home.write("state/policy.toml", "extends = ['balanced']")
        self.home.run("approvals", "approve", self.home.ask("git push"))
        state, moved = self.home.root / "state", self.home.root / "moved"
        shutil.copytree(state, moved)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "none", state], check=True)
        self.stack.callback(subprocess.run, ["umount", state], check=True)
        shutil.copytree(moved, state, dirs_exist_ok=True)
        with contextlib.suppress(OSError):
            (state / "filler").write_bytes(bytes(24 << 20))
        for mode, cause in [("rw", "No space left"), ("ro", "Read-only")]:
            subprocess.run(["mount", "-o", f"remount,{mode}", state], check=True)
            self.assertEqual([self.home.hook("ls") for _ in range(12)], [None] * 12)
            self.assertIn(cause, self.home.hook("git push"))
            self.assertIn("[secrets]", self.home.hook("cat .env"))
        subprocess.run(["mount", "-o", "remount,rw", state], check=True)
        (state / "filler").unlink()
        self.assertEqual([self.home.hook("git push") is None for _ in range(2)], [True, False])
        self.home.run("ledger", "verify")

    def test_damage_to_any_file_allows_nothing(self):
        self.home.run("module", "add", Path(os.environ["BUILT"], "secret-scan.wasm"))
        self.home.run("approvals", "deny", self.home.ask("git push"))
        files = [path for path in (self.home.root / "state").glob("*/*") if path.stat().st_size]
        # A damaged engine is compiled again, which tests/cache.rs covers.
        for path in (path for path in files if not path.match("cache/engine-*") and not path.match("cache/seal-*")):
            whole = path.read_bytes()
            for damaged in (b"", whole[: len(whole) // 2], bytes(len(whole))):
                with self.subTest(path.name, size=len(damaged)):
                    path.write_bytes(damaged)
                    self.assertNotIn(None, [self.home.hook(command) for command in ("git push", "cat .env", LEAK)])
            path.write_bytes(whole)
