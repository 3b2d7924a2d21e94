"""`callgate install` with no agent finds each real one, calls it gated only if it is, and replays its session."""

import json
import unittest

from machine import HEADLESS, NAMES, NEWER, Machine, name_of, shell

POLICY = 'default = "allow"\nrule = [{ id = "no", verdict = "deny", run = "touch denied" }]'


class Setup(unittest.TestCase):
    def test_an_agent_that_is_called_gated_is_denied_a_call(self):
        standings = {}
        for program in NAMES + NEWER:
            with self.subTest(program):
                machine = Machine(self)
                if program in NEWER:
                    machine.add(program)
                machine.write("home/.config/callgate/policy.toml", POLICY)
                result = json.loads(machine.run("callgate", "install", "--json").stdout)
                (found,) = (agent for agent in result["agents"] if agent["agent"] == name_of(program))
                standings[program] = found["standing"]
                if found["standing"] == "gated":
                    machine.model.steps = [shell(program, "touch denied")]
                    machine.run(*HEADLESS[program], check=False)
                    self.assertEqual(machine.made(), [])
                    self.assertIn("no", [entry.get("rule") for entry in machine.ledger()])
                    replay = json.loads(machine.run("callgate", "install", "--dry-run", "--json").stdout)["replay"]
                    denied = {"allow": 0, "pass": 0, "ask": 0, "deny": 1}
                    self.assertEqual(replay["agents"], {name_of(program): denied})
                    self.assertEqual((replay["unplaced"], replay["left_out"], replay["damaged"]), (0, {}, []))
        waiting = {program: standing for program, standing in standings.items() if standing != "gated"}
        self.assertEqual(waiting, {"codex": "untrusted", "copilot": "untrusted", "pi": "untrusted"})
