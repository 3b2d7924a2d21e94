"""Reports on the recorded and public samples in the folder that SHARED names, and beside ccusage."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SAMPLES = Path(os.environ["SHARED"]) / "samples"
CCUSAGE = Path(os.environ["AGENTS"]) / ".bin/ccusage"
COUNTS = ["input", "cache_read", "cache_write", "output"]


class Reports(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.state = cls.enterClassContext(tempfile.TemporaryDirectory())

    def run_json(self, *words, home="/home/dev"):
        env = {"HOME": str(home), "CALLGATE_HOME": self.state, "PATH": os.environ["PATH"]}
        done = subprocess.run([*words, "--json"], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return json.loads(done.stdout)

    def report(self, *names, **options):
        return self.run_json(os.environ["CALLGATE"], "report", *(SAMPLES / name for name in names), **options)

    def test_the_totals_of_the_samples(self):
        for names, counts, todos in [
            ("claude-code/transcript.jsonl claude-code/transcript-subagent.jsonl", [1800, 18000, 5400, 900], 2),
            ("claude-code/stream.jsonl", [1800, 18000, 5400, 900], 2),
            ("claude-code/stream-resumed.jsonl", [200, 2000, 600, 100], 0),
            ("codex/rollout.jsonl", [2700, 5400, 900, 450], 2),
            ("codex/stream.jsonl", [2700, 5400, 900, 450], 2),
            ("codex/stream-resumed.jsonl", [600, 1200, 200, 100], 0),
            ("codex/rollout-code-mode.jsonl", [1200, 2400, 400, 200], None),
            ("gemini-cli/session.jsonl", [3600, 5400, 0, 630], 2),
            ("gemini-cli/stream.jsonl", [3600, 5400, 0, 630], 2),
            ("copilot-cli/events.jsonl copilot-cli/stream.jsonl", [3600, 5400, 0, 450], None),
            ("langgraph/stream-v3.jsonl", [900, 1800, 300, 150], 2),
        ]:
            with self.subTest(names):
                report = self.report(*names.split())
                (session,) = report["sessions"]
                self.assertEqual([report["usage"][key] for key in COUNTS], counts)
                self.assertEqual(None if session["todos"] is None else len(session["todos"]), todos)
                if counts[0] == 1800:
                    self.assertEqual(report["usage"]["cost_usd"], 0.05265)

    def test_every_public_sample_is_read(self):
        files = sorted((SAMPLES / "public").glob("*/*.json*"))
        self.assertGreaterEqual(len(files), 8)
        for file in files:
            with self.subTest(file.name):
                report = self.report(file)
                self.assertEqual(report["problems"], [])
                self.assertTrue(report["sessions"])

    def test_ccusage_counts_the_same_tokens(self):
        for agent, folder, names in [
            ("claude", ".claude/projects/p", ["claude-code/transcript.jsonl", "claude-code/transcript-subagent.jsonl"]),
            ("codex", ".codex/sessions/2026/12/25", ["codex/rollout.jsonl"]),
        ]:
            with self.subTest(agent), tempfile.TemporaryDirectory() as home:
                Path(home, folder).mkdir(parents=True)
                for name in names:
                    shutil.copy(SAMPLES / name, Path(home, folder))
                theirs = self.run_json(CCUSAGE, agent, "daily", "--offline", home=home)["totals"]
                ours = self.report(home=home)["usage"]
                keys = ["inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens", "totalTokens"]
                self.assertEqual([ours[key] for key in [*COUNTS, "total"]], [theirs[key] for key in keys])
