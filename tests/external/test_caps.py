"""callgate under `ulimit -v`, as batch systems and shared servers set it."""

import contextlib
import json
import os
import resource
import subprocess
import unittest
from pathlib import Path

from team import CALLGATE, Home

CASES = Path(__file__).parent.parent / "cases"
USUAL = 2_000_000
LEAK = "echo AKIA" + "QWERTYUIOP234567 > key"


class Caps(unittest.TestCase):
    def setUp(self):
        self.home = Home(self.enterContext(contextlib.ExitStack()))

    def capped(self, *words, stdin="", kibibytes=USUAL):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (kibibytes << 10, kibibytes << 10))

        options = {"env": self.home.env, "cwd": self.home.root / "project", "capture_output": True, "text": True}
        return subprocess.run([CALLGATE, *words], input=stdin, preexec_fn=cap, check=False, timeout=120, **options)

    def hook(self, call, **more):
        done = self.capped("hook", "--deadline", "100", stdin=self.home.payload(call, **more))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return json.loads(done.stdout).get("hookSpecificOutput", {}).get("permissionDecisionReason")

    def test_checks_and_reports_give_what_they_give_with_no_cap(self):
        for words in (["check", "--calls", CASES / "shell.jsonl"], ["report", CASES / "streams"]):
            done = self.capped(*words, "--json")
            self.assertEqual((done.returncode, done.stdout), (0, self.home.run(*words, "--json")), done.stderr)

    def test_hooks_with_a_budget_and_a_module_that_was_added_with_no_cap(self):
        self.home.write("state/policy.toml", "extends = ['balanced']\nbudget.session_tokens.deny = 1e9")
        self.home.run("module", "add", Path(os.environ["BUILT"], "secret-scan.wasm"), "--name", "scan")
        where = {"transcript_path": str(CASES / "streams/claude.jsonl")}
        self.assertIsNone(self.hook("ls", **where))
        self.assertIn("[module:scan]", self.hook(LEAK, **where))
        self.assertIn("held this call", self.hook("git push", **where))
        self.assertIn("[module:scan]", self.home.hook(LEAK, **where))

    def test_the_largest_payload(self):
        self.assertIsNone(self.hook(("Write", {"file_path": "a", "content": "x" * (31 << 20)})))

    def test_the_proxy(self):
        self.home.write("state/policy.toml", "default = 'allow'\n[[rule]]\nverdict = 'deny'\nmcp = 's/drop'")
        params = [{"name": name, "arguments": {}} for name in ("drop", "look")]
        calls = [{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": it} for id, it in enumerate(params)]
        lines = "".join(json.dumps(call) + "\n" for call in calls)
        done = self.capped("mcp", "--name", "s", "--", "sh", "-c", "cat > seen", stdin=lines)
        self.assertIn("blocked this call", done.stdout)
        self.assertEqual(json.loads((self.home.root / "project/seen").read_text()), calls[1])

    def test_a_run(self):
        script = f"{CALLGATE} hook < {self.home.write('payload', self.home.payload('cat .env'))}"
        done = self.capped("run", "--agent", "claude", "--", "sh", "-c", script)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("[secrets]", done.stdout)

    def test_a_cap_that_is_too_small_is_named(self):
        def starts(kibibytes):
            return self.capped("--version", kibibytes=kibibytes).returncode == 0

        least = next(filter(starts, range(16_000, USUAL, 4_000)))
        payload = self.home.payload(("Write", {"file_path": ".env", "content": "x" * (8 << 20)}))
        # From a cap that barely lets the program start, up to the first that is enough.
        for kibibytes in range(least, USUAL, 8_000):
            done = self.capped("hook", "--deadline", "100", stdin=payload, kibibytes=kibibytes)
            if "[secrets-write]" in done.stdout:
                break
            self.assertIn(f"capped by `ulimit -v {kibibytes}`", done.stdout + done.stderr)
            self.assertTrue(done.returncode == 2 or '"deny"' in done.stdout, done)
        self.assertTrue(least < kibibytes < least + 400_000, (least, kibibytes))
