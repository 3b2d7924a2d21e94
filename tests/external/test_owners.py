"""A user who is not root, and what root leaves in their home."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import unittest

from team import CALLGATE, Home

USER = 54321
# As sudo sets them where it keeps HOME, which is the default on macOS.
SUDO = {"SUDO_UID": str(USER), "SUDO_GID": str(USER), "SUDO_USER": "dev"}


class Owners(unittest.TestCase):
    def setUp(self):
        stack = self.enterContext(contextlib.ExitStack())
        self.home, self.roots_home = Home(stack), Home(stack).root
        self.root, self.state = self.home.root, self.home.root / ".local/state/callgate"
        shutil.rmtree(self.home.env.pop("CALLGATE_HOME"))
        self.program = shutil.copy(CALLGATE, self.root)
        subprocess.run(["chown", "-R", f"{USER}:{USER}", self.root], check=True)

    def start(self, words, stdin="", env=None, **who):
        options = {"env": self.home.env | (env or {}), "cwd": self.root / "project", "timeout": 120, "text": True}
        return subprocess.run([self.program, *words], input=stdin, capture_output=True, check=False, **options, **who)

    def as_user(self, *words, stdin=""):
        return self.start(words, stdin, user=USER, group=USER, extra_groups=[])

    def hook(self, command, **more):
        reply = json.loads(self.as_user("hook", "--deadline", "100", stdin=self.home.payload(command, **more)).stdout)
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")

    def owned_by_root(self):
        return [path for path in self.root.rglob("*") if path.lstat().st_uid != USER]

    def follow(self, advice):
        remedy = re.search(r"belongs to root.*run: sudo (chown -R \S+ \S+)", advice)
        self.assertIsNotNone(remedy, advice)
        words = shlex.split(remedy[1])
        self.assertTrue(words[-1].startswith(f"{self.root}/"), words)
        subprocess.run(words, check=True)

    def test_sudo_leaves_nothing_of_roots(self):
        for words in (["install", "claude"], ["install", "gemini", "--user"], ["doctor"], ["uninstall", "claude"]):
            done = self.start(words, env=SUDO)
            self.assertEqual((done.returncode, self.owned_by_root()), (0, []), done)
            self.assertIn("so this runs as that user", done.stderr)
        self.assertIn("held this call", self.hook("git push"))

    def test_sudo_with_roots_own_home_leaves_the_project_to_its_owner(self):
        done = self.start(["install", "claude"], env=SUDO | {"HOME": str(self.roots_home)})
        self.assertEqual((done.returncode, done.stderr, self.owned_by_root()), (0, "", []))
        self.assertEqual(self.as_user("doctor").returncode, 0)

    def test_a_run_under_sudo_stays_root_and_warns(self):
        done = self.start(["run", "--agent", "claude", "--", "id", "-u"], env=SUDO)
        self.assertEqual(done.stdout.splitlines()[0], "0")
        self.assertIn("will not be able to use what root writes", done.stderr)

    def test_state_that_root_has_made_is_named_with_a_remedy_that_works(self):
        self.assertEqual(self.start(["install", "claude"]).returncode, 0)
        self.assertIsNone(self.hook("ls"))
        advice = [self.hook("git push"), self.as_user("doctor").stdout, self.as_user("approvals", "list").stderr]
        for text in advice:
            self.assertIn(f"sudo chown -R {USER} {self.root}/.local", text)
        self.follow(advice[0])
        self.assertEqual((self.hook("ls"), self.as_user("doctor").returncode), (None, 0))

    def test_a_folder_of_roots_stops_only_what_needs_it(self):
        self.assertIsNone(self.hook("ls"))
        self.assertEqual(self.start(["install", "claude"]).returncode, 0)
        self.assertIsNone(self.hook("ls"))
        self.assertIn("held this call", self.hook("git push"))
        self.assertIn(f"{self.state}/installs: it belongs to root", self.as_user("doctor").stdout)
        self.follow(self.as_user("uninstall", "claude").stderr)
        self.assertEqual(self.as_user("uninstall", "claude").returncode, 0)

    def test_a_denial_that_cannot_be_read_holds_and_stops_no_other_session(self):
        request = re.search(r"approvals approve (\w+)", self.hook("git push"))[1]
        self.as_user("approvals", "deny", request)
        file = self.state / f"approvals/{request}.json"
        file.chmod(0)
        self.assertIn("It may hold a person's denial", self.hook("git push"))
        file.chmod(0o600)
        os.chown(file, 0, 0)
        self.assertIn("held this call", self.hook("git push", session_id="other"))
        self.assertEqual(len(json.loads(self.as_user("approvals", "list", "--json").stdout)), 1)
        self.follow(self.hook("git push"))
        self.assertIn("Denied by", self.hook("git push"))
