"""`approvals watch`, on a real terminal."""

import json
import os
import pty
import select
import subprocess
import termios
import time
import unittest

from machine import Machine


class Watch(unittest.TestCase):
    def test_one_key_decides_but_not_one_typed_earlier(self):
        machine = Machine(self)
        machine.run("callgate", "check", "true")
        ours, theirs = pty.openpty()
        words, terminal = ["callgate", "approvals", "watch"], {"stdin": theirs, "stdout": theirs}
        watch = self.enterContext(subprocess.Popen(words, env={**machine.env, "TERM": "xterm"}, **terminal))
        self.addCleanup(watch.kill)

        def shown(text):
            screen = ""
            while text not in screen:
                self.assertTrue(select.select([ours], [], [], 60)[0], screen)
                screen += os.read(ours, 4096).decode(errors="replace")
            return screen

        def hook(command):
            payload = {"hook_event_name": "BeforeTool", "tool_name": "Bash", "tool_input": {"command": command}}
            done = subprocess.run(
                ["callgate", "hook"],
                env=machine.env,
                input=json.dumps(payload).encode(),
                capture_output=True,
                check=True,
            )
            return json.loads(done.stdout).get("reason", "passes")

        shown("Waiting")
        os.write(ours, b"y")
        for command, key, outcome, reply in [
            ("git push a", b"n", "is denied", "Denied by"),
            ("git push b", b"y", "is approved", "passes"),
            ("git push c", b"w", "is approved", "passes"),
        ]:
            hook(command)
            self.assertIn(command, shown("[q] quit"))
            while termios.tcgetattr(theirs)[3] & termios.ICANON:
                time.sleep(0.01)
            os.write(ours, key)
            shown(outcome)
            self.assertIn(reply, hook(command))

        # The last key has written a rule, so that call needs no further approval.
        self.assertEqual("passes", hook("git push c"))
        self.assertIn("held", hook("git push b"))
