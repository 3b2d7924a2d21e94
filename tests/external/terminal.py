"""A program on a real terminal, with the screen that a person would see."""

import contextlib
import os
import re
import signal
import time

import pexpect
import pyte

ROWS = 80
COLUMNS = 140
PATIENCE_SECONDS = 120
REPEAT_SECONDS = 1


class Screen(pyte.Screen):
    """Counts the bells, and answers the program's questions about the terminal."""

    def __init__(self, reply):
        super().__init__(COLUMNS, ROWS)
        self.bells = 0
        self.write_process_input = reply

    def bell(self, *_):
        self.bells += 1

    def report_device_status(self, mode=0, private=False):
        if not private:
            super().report_device_status(mode)

    def select_graphic_rendition(self, *_, **__):
        """No test reads colours, and pyte fails on some that the agents use."""


def log_in(identity):
    """Gives the terminal and this process to a user, if one is named."""
    # Tests that run in a shell's background have it ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if identity:
        os.fchown(0, identity["user"], identity["group"])
        os.setgroups(identity["extra_groups"])
        os.setgid(identity["group"])
        os.setuid(identity["user"])


class Terminal:
    def __init__(self, test, machine, *words):
        env = machine.env | {"TERM": "xterm-256color", "LANG": "C.UTF-8", "CALLGATE_BELL": ""}
        program, *arguments = map(str, words)
        options = {"cwd": machine.folder, "env": env, "dimensions": (ROWS, COLUMNS)}
        self.program = pexpect.spawn(program, arguments, preexec_fn=lambda: log_in(machine.identity), **options)
        test.addCleanup(self.close)
        self.screen = Screen(self.program.send)
        self.stream = pyte.ByteStream(self.screen)
        self.text = ""

    def shows(self, pattern):
        return re.search(pattern, self.text)

    def wait(self, is_done):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            assert time.monotonic() < deadline, f"the screen did not come:\n{self.text}"
            self.read()

    def wait_for(self, pattern):
        self.wait(lambda: self.shows(pattern))

    def read(self):
        try:
            self.stream.feed(self.program.read_nonblocking(1 << 16, timeout=0.05))
        except pexpect.TIMEOUT:
            return
        except pexpect.EOF:
            raise AssertionError(f"the program has ended:\n{self.text}") from None
        self.text = "\n".join(line.rstrip() for line in self.screen.display)

    def press(self, keys):
        self.program.send(keys)

    def confirm(self, is_taken):
        """Presses Enter, and again while it is ignored. The agents drop keys that come just after a new screen."""
        last_press = None

        def is_done():
            nonlocal last_press
            if last_press and is_taken():
                return True
            if not last_press or time.monotonic() - last_press > REPEAT_SECONDS:
                self.press("\r")
                last_press = time.monotonic()
            return False

        self.wait(is_done)

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.program.pid, signal.SIGKILL)
        self.program.close(force=True)
