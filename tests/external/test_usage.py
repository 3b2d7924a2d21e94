"""What the real agents spend, under their default models, in forks, and in the zones of the system's database."""

import json
import os
import sys
import unittest
from pathlib import Path

from machine import HEADLESS, ROOT, Machine, shell

BUILT = Path(os.environ["BUILT"])
SUMMER = ROOT / "tests/cases/usage-faults/summer.jsonl"
PYTHON = """
import sys
from callgate import Reducer
reducer = Reducer()
reducer.feed(open(sys.argv[1]).read())
print(*(row.day for row in reducer.summary().sessions[0].rows))
"""
NODE = """
import { readFileSync } from "node:fs";
import { load } from "callgate";
const reducer = (await load()).reducer();
reducer.feed(readFileSync(process.argv[1]));
console.log(...reducer.summary().sessions[0].rows.map((row) => row.day));
"""


def report(machine, *words):
    return json.loads(machine.run("callgate", "report", "--json", *words).stdout)


def turns(sessions):
    return {session["id"]: session["usage"]["turns"] for session in sessions}


class Usage(unittest.TestCase):
    def test_the_default_model_of_codex_has_a_price_and_a_fork_its_own_turns(self):
        machine = Machine(self)
        settings = machine.home / ".codex/config.toml"
        settings.write_text(settings.read_text().split("\n", 1)[1])
        self.assertNotIn("model =", settings.read_text())

        def start(*words):
            return json.loads(machine.run("codex", "exec", "--json", *words).stdout.splitlines()[0])["thread_id"]

        parent = start("go")
        fork = start("fork", parent, "again")
        found = report(machine)
        self.assertEqual(turns(found["sessions"]), {parent: 1, fork: 1})
        self.assertEqual([found["usage"]["input"], found["usage"]["unpriced"], found["problems"]], [20, [], []])
        self.assertGreater(found["usage"]["cost_usd"], 0)

    def test_a_fork_of_claude_code_has_its_own_turns(self):
        machine = Machine(self)

        def start(*words):
            return json.loads(machine.run(*HEADLESS["claude"], "--output-format", "json", *words).stdout)["session_id"]

        machine.model.steps = [shell("claude", "true")]
        parent = start()
        fork = start("--resume", parent, "--fork-session")
        found = report(machine)
        self.assertEqual([turns(found["sessions"]), found["problems"]], [{parent: 2, fork: 1}, []])
        (transcript,) = machine.home.glob(f".claude/projects/*/{fork}.jsonl")
        self.assertEqual(turns(report(machine, transcript)["sessions"]), {fork: 1})

    def test_every_host_knows_the_offset_of_each_season(self):
        machine = Machine(self)
        machine.env["TZ"] = "America/Los_Angeles"
        machine.folder = BUILT
        summer = SUMMER.read_text()
        winter = summer.replace("2026-07-01", "2026-01-01").replace("m1", "m2")
        both = machine.write("both.jsonl", summer + winter)
        days = ["2025-12-31", "2026-07-01"]
        self.assertEqual([day["day"] for day in report(machine, both)["days"]], days)
        for words in [[sys.executable, "-c", PYTHON], ["node", "--input-type=module", "-e", NODE]]:
            self.assertEqual(sorted(machine.run(*words, both).stdout.split()), days)
