"""A budget stops each of the newer agents by its own record, and `report` gives the mock model's numbers."""

import json
import time
import unittest
from unittest import mock

import model
from machine import HEADLESS, NEWER, Machine, name_of, shell

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 300},
    "completion_tokens_details": {"reasoning_tokens": 20},
}
# The second request passes the budget. An agent may write a request down only after its call.
POLICY = """
extends = ["balanced"]
budget.session_tokens.deny = 2000

[[rule]]
verdict = "allow"
run = "touch"
"""


def chat_with_details(call, number):
    *events, last = model.chat(call, number)
    return [*events, last | {"usage": USAGE}]


def pause():
    time.sleep(0.5)


class NewerAgents(unittest.TestCase):
    def test_a_budget_stops_each_and_a_report_has_its_numbers(self):
        self.enterContext(mock.patch.dict(model.ROUTES, {"/v1/chat/completions": chat_with_details}))
        for program in NEWER:
            with self.subTest(program):
                self.check(program)

    def check(self, program):
        machine = Machine(self).add(program)
        commands = ["touch early", "true", "touch late"]
        machine.model.steps = [shell(program, commands[0]), shell(program, commands[1]), pause]
        machine.model.steps.append(shell(program, commands[2]))
        options = ["--policy", machine.write("policy.toml", POLICY), "--fail-on", "budget"]
        done = machine.run("callgate", "run", *options, "--", *HEADLESS[program], check=False)
        self.assertEqual((done.returncode, machine.made()), (79, ["early"]), done.stderr)
        last = [entry for entry in machine.ledger() if entry["kind"] == "decision"][-1]
        self.assertEqual((last["rule"], last["verdict"]), ("budget", "deny"))
        self.assertIn("is used up", last["reason"])

        report = json.loads(machine.run("callgate", "report", "--json", "--calls").stdout)
        (session,) = report["sessions"]
        found = [session["id"], session["agent"], session["project"], report["problems"]]
        self.assertEqual(found, [last["session"], name_of(program), str(machine.project), []])
        # Cline does not store the tokens of reasoning.
        each = {"input": 700, "cache_read": 300, "cache_write": 0, "output": 30 if program == "cline" else 50}
        requests = len(machine.model.requests)
        self.assertEqual({key: session["usage"][key] for key in each}, {key: each[key] * requests for key in each})
        calls = [(call["name"], call["args"]) for call in session["calls"]]
        self.assertEqual(calls, [shell(program, command) for command in commands])
        self.assertEqual([call["status"] for call in session["calls"][::2]], ["completed", "denied"])
