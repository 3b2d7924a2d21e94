"""What a person answers at a real agent's own prompt, and what the ledger then says."""

import json
import time
import unittest

from interactive import Session
from machine import HEADLESS, Machine, shell
from terminal import REPEAT_SECONDS
from test_prompts import outside_sandbox, patch
from test_skips import trust_codexs_hooks

POLICY = 'default = "pass"\nrule = [{ verdict = "ask", run = "touch" }]'
FIRST_CHOICE = r"1\. (Yes|Allow once)"
ESCAPE = "\x1b"


class Answers(unittest.TestCase):
    def install(self, agent):
        self.machine = Machine(self)
        self.machine.write("home/.config/callgate/policy.toml", POLICY)
        self.machine.run("callgate", "install", agent, "--user")

    def endings(self):
        """Each with the command that it is about."""
        entries = {entry["seq"]: entry for entry in self.machine.ledger()}
        prompts = [entry for entry in entries.values() if entry["kind"] == "prompt"]
        return [(entries[it["decisions"][0]]["call"]["args"]["command"], it["status"], it["by"]) for it in prompts]

    def answer(self, session, command, key, call=None):
        """Presses the key again while it is ignored."""
        terminal = session.terminal
        session.reply(call or shell(session.agent, command))
        terminal.wait(lambda: terminal.shows(FIRST_CHOICE) and terminal.shows(command))
        while terminal.shows(FIRST_CHOICE):
            terminal.press(key)
            again = time.monotonic() + REPEAT_SECONDS
            terminal.wait(lambda again=again: not terminal.shows(FIRST_CHOICE) or time.monotonic() > again)

    def expect(self, session, endings):
        """The last answer is followed by no call, and its agent writes it down in its own time."""
        session.terminal.wait(lambda: len(self.endings()) >= len(endings))
        self.assertEqual(self.endings(), endings)

    def yes_yes_no(self, agent, *options):
        self.install(agent)
        session = Session(self, self.machine, agent, *options)
        session.say("Try these")
        self.answer(session, "touch asked", "\r")
        self.answer(session, "mkdir passed", "\r")
        self.answer(session, "touch refused", ESCAPE)
        approved = [(command, "approved", "person") for command in ("touch asked", "mkdir passed")]
        self.expect(session, [*approved, ("touch refused", "denied", "person")])
        self.assertEqual(self.machine.made(), ["asked", "passed"])

    def test_claude_code(self):
        self.yes_yes_no("claude", "--permission-mode", "default")

    def test_copilot(self):
        self.yes_yes_no("copilot")

    def test_gemini_shows_only_a_refusal(self):
        self.install("gemini")
        session = Session(self, self.machine, "gemini", "--approval-mode", "default")
        session.say("Try these")
        self.answer(session, "mkdir passed", "\r")
        self.answer(session, "mkdir refused", ESCAPE)
        self.expect(session, [("mkdir refused", "denied", "person")])

    def test_codex_shows_what_went_ahead_and_who_refused(self):
        self.install("codex")
        trust_codexs_hooks(self.machine)
        session = Session(self, self.machine, "codex")
        session.say("Try these")
        session.call("no prompt", shell("codex", "mkdir inside"))
        session.call("command", outside_sandbox("mkdir passed"))
        session.call("patch", patch(self.machine.home / "passed.txt"))
        self.answer(session, "mkdir refused", ESCAPE, outside_sandbox("mkdir refused"))
        session.terminal.wait_for("Conversation interrupted")
        session.say("Try once more")
        self.answer(session, "refused.txt", ESCAPE, patch(self.machine.home / "refused.txt"))

        def endings():
            prompts = [entry for entry in self.machine.ledger() if entry["kind"] == "prompt"]
            return [(it["tool"], len(it["decisions"]), it["status"], it["by"]) for it in prompts]

        session.terminal.wait(lambda: len(endings()) >= 4)
        approved = [(tool, 1, "approved", None) for tool in ("Bash", "apply_patch")]
        self.assertEqual(
            endings(), [*approved, ("Bash", 1, "denied", "person"), ("apply_patch", 0, "denied", "person")]
        )

    def test_with_nobody_to_ask_no_person_is_named(self):
        for agent in ("claude", "copilot"):
            with self.subTest(agent):
                self.machine = Machine(self)
                self.machine.write("home/.config/callgate/policy.toml", POLICY)
                self.machine.model.steps = [shell(agent, "touch asked")]
                options = ["--json", "--approvals", "prompt", "--fail-on", "denied"]
                done = self.machine.run("callgate", "run", *options, "--", *HEADLESS[agent], check=False)
                summary = json.loads(done.stderr.splitlines()[-1])
                self.assertEqual((done.returncode, summary["prompts"]), (81, {"approved": 0, "denied": 0, "other": 1}))
                self.assertEqual(self.endings(), [("touch asked", "denied", "agent")])
