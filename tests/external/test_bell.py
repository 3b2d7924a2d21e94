"""Whose bell a held call rings. test_prompts.py has the real agents."""

import json
import shutil
import termios
import unittest

from machine import Machine
from terminal import Terminal

PAYLOAD = {"hook_event_name": "PreToolUse", "turn_id": "t", "tool_name": "Bash"}
MCP_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "post"}}


class Bell(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        self.machine.write("home/.config/callgate/policy.toml", 'rule = [{ verdict = "allow", run = "ls" }]')
        for command in ("ls", "a", "b"):
            self.machine.write(f"project/{command}", json.dumps(PAYLOAD | {"tool_input": {"command": command}}))

    def bells(self, script):
        terminal = Terminal(self, self.machine, "sh", "-c", f"{script}; echo The end; read line")
        terminal.wait_for("The end")
        return terminal.screen.bells

    def held(self):
        return len(json.loads(self.machine.run("callgate", "approvals", "list", "--json").stdout))

    def test_it_rings_once_for_each_request(self):
        self.assertEqual(self.bells("for call in ls a a b a; do callgate hook <$call; done"), 2)

    def test_a_hook_with_no_terminal_rings_that_of_its_ancestors(self):
        self.assertEqual(self.bells("setsid --wait sh -c 'callgate hook <a; true' >/dev/null 2>&1"), 1)

    def test_the_proxy_rings(self):
        self.machine.write("project/call", f"{json.dumps(MCP_CALL)}\n")
        script = "(cat call; until [ -s reply ]; do sleep 0.1; done) | callgate mcp --name s -- cat >reply"
        self.assertEqual((self.bells(script), self.held()), (1, 1))

    def test_it_can_be_switched_off(self):
        self.assertEqual((self.bells("CALLGATE_BELL=off callgate hook <a"), self.held()), (0, 1))

    def test_a_hook_under_a_daemon_rings_the_agent_that_works_in_its_folder(self):
        stand_in = shutil.copy(shutil.which("cat"), self.machine.root / "codex")
        here = Terminal(self, self.machine, stand_in)
        self.machine.folder = self.machine.home
        elsewhere = Terminal(self, self.machine, stand_in)
        self.machine.folder = self.machine.project
        self.machine.run("setsid", "--wait", "sh", "-c", "CALLGATE_BELL= callgate hook <a")
        for terminal in (here, elsewhere):
            terminal.press("The end")
            terminal.wait_for("The end")
        self.assertEqual((here.screen.bells, elsewhere.screen.bells), (1, 0))

    def test_a_terminal_that_stops_writers_does_not_stop_the_hook(self):
        self.assertEqual(self.bells("set -m; stty tostop; callgate hook <a >reply & wait"), 0)
        self.assertIn("callgate held", (self.machine.project / "reply").read_text())

    def test_a_paused_terminal_does_not_stop_the_hook(self):
        terminal = Terminal(self, self.machine, "sh", "-c", "tty; read line; callgate hook <a >reply; read line")
        terminal.wait_for(r"/dev/pts/\d+\n")
        with open(terminal.text.strip(), "wb") as device:
            termios.tcflow(device, termios.TCOOFF)
        terminal.press("\r")
        reply = self.machine.project / "reply"
        terminal.wait(lambda: reply.exists() and reply.read_text())
        self.assertIn("callgate held", reply.read_text())
