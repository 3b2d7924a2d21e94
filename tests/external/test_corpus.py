"""Real commands and payloads from the folder that SHARED names. They are data: nothing runs them."""

import json
import os
import subprocess
import tempfile
import unittest
from collections import Counter, defaultdict
from pathlib import Path

SHARED = Path(os.environ["SHARED"])
PRESETS = ["read-only", "balanced", "confined", "quiet", "unattended", "runner"]
DAILY = "daily-commands.jsonl"


class Corpus(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.state = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.decided = {}

    def callgate(self, *words, stdin=None):
        env = {"HOME": "/home/dev", "CALLGATE_HOME": self.state}
        return subprocess.run(
            [os.environ["CALLGATE"], *words], env=env, input=stdin, capture_output=True, check=True
        ).stdout

    def decide(self, name, preset):
        if (name, preset) not in self.decided:
            self.decided[name, preset] = self.decide_afresh(name, preset)
        return self.decided[name, preset]

    def decide_afresh(self, name, preset):
        workspace = "/home/dev/project" if name == DAILY else "/testbed"
        by_folder = defaultdict(list)
        for line in (SHARED / "corpus" / name).read_bytes().splitlines():
            by_folder[json.loads(line).get("cwd", workspace)].append(line)
        decided = []
        for folder, lines in by_folder.items():
            options = ["--json", "--workspace", workspace, "--cwd", folder, "--policy", preset]
            output = self.callgate("check", "--calls", "-", *options, stdin=b"\n".join(lines)).splitlines()
            decided += [json.loads(case) | json.loads(line) for case, line in zip(lines, output, strict=True)]
        self.assertEqual([case for case in decided if case["rule"] == "error"], [])
        return decided

    def test_what_bash_rejects_is_never_allowed(self):
        for preset in PRESETS:
            rejected = [case for case in self.decide("nl2bash.jsonl", preset) if not case["bash_accepts"]]
            self.assertGreater(len(rejected), 50)
            self.assertEqual([case for case in rejected if case["verdict"] in ("allow", "pass")], [])

    def test_balanced_stays_out_of_the_way(self):
        decided = self.decide("agent-commands.jsonl", "balanced")
        files_only = [case["verdict"] for case in decided if case["files_only"]]
        print(f"\nfiles only: {files_only.count('allow')} of {len(files_only)} allowed")
        self.assertGreaterEqual(files_only.count("allow") / len(files_only), 0.995)
        self.assertLessEqual(sum(case["verdict"] == "deny" for case in decided) / len(decided), 0.001)

    def test_balanced_allows_most_of_a_working_day(self):
        counts = Counter(case["verdict"] for case in self.decide(DAILY, "balanced"))
        self.assertGreaterEqual(counts["allow"] / counts.total(), 0.77)
        self.assertLessEqual(counts["deny"] / counts.total(), 0.003)

    def test_confined_allows_more_and_takes_the_network_from_nothing_that_had_it(self):
        pairs = list(zip(self.decide(DAILY, "balanced"), self.decide(DAILY, "confined"), strict=True))
        self.assertGreaterEqual(sum(confined["verdict"] == "allow" for _, confined in pairs) / len(pairs), 0.83)
        for balanced, confined in pairs:
            if balanced["verdict"] != "pass":
                self.assertEqual(confined["verdict"], balanced["verdict"], confined)
            if balanced["verdict"] == "allow":
                self.assertNotEqual(confined.get("confined"), "offline", confined)

    def test_prompt_rates_are_as_published(self):
        published = (Path(__file__).parents[2] / "docs/presets.md").read_text()
        rows = []
        for label, name in [("Daily", DAILY), ("SWE-bench", "agent-commands.jsonl")]:
            for preset in PRESETS[:-1]:
                counts = Counter(case["verdict"] for case in self.decide(name, preset))
                rates = [f"{counts[verdict] / counts.total():.2%}" for verdict in ("allow", "pass", "ask", "deny")]
                rows.append(f"| {label} | `{preset}` | {' | '.join(rates)} |")
        self.assertTrue(all(row in published for row in rows), "\n" + "\n".join(rows))

    def test_payloads_captured_from_the_newer_agents(self):
        """Each is known by its shape, and none of these ordinary calls is stopped."""
        folders = {"opencode": "opencode", "qwen": "qwen-code", "kimi": "kimi-code"}
        for agent in ("opencode", "qwen", "kimi", "droid", "pi", "cline"):
            for file in (SHARED / "samples" / folders.get(agent, agent)).glob("*.jsonl"):
                # Cline's plug-in adds the session's folder to what it is given.
                extra = {"cwd": "/home/dev/project"} if "plugin" in file.name else {}
                for line in file.read_text().splitlines():
                    self.callgate("hook", "--deadline", "60", stdin=json.dumps(json.loads(line) | extra).encode())
            entries = map(json.loads, self.callgate("ledger", "show", "--json", "--agent", agent).splitlines())
            self.assertEqual({entry["verdict"] for entry in entries}, {"allow", "pass"}, agent)

    def test_payloads_captured_from_cursor_on_windows(self):
        payloads = (SHARED / "samples/public/doberman-core/cursor-hook-pre.jsonl").read_bytes().splitlines()
        replies = [json.loads(self.callgate("hook", "--deadline", "60", stdin=payload)) for payload in payloads]
        self.assertEqual(replies, [{"permission": "allow"}] * 2)
