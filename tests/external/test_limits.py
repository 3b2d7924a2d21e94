"""Stated limits, just below and just above, under a cap on memory and time. The others are beside their features."""

import contextlib
import json
import resource
import subprocess
import unittest

from team import CALLGATE, Home

MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def padded(start, end, size):
    return start + "x" * (size - len(start) - len(end)) + end


class Limits(unittest.TestCase):
    def setUp(self):
        self.home = Home(self.enterContext(contextlib.ExitStack()))

    def check(self, words, make, limit, refusal):
        """`make` gives the input of a size. It is in the file `input`, and on standard input."""
        for size in (limit, limit + 1):
            with (
                self.subTest(words[0], refusal=refusal, size=size),
                self.home.write("project/input", make(size)).open() as file,
            ):
                options = {"env": self.home.env, "cwd": self.home.root / "project", "preexec_fn": cap, "timeout": 60}
                done = subprocess.run(
                    [CALLGATE, *words], stdin=file, capture_output=True, text=True, check=False, **options
                )
                said = done.stdout + done.stderr
                self.assertIn(done.returncode, (0,) if size == limit else (0, 1, 2), said[:300])
                self.assertEqual(refusal in said, size > limit, said[:300])

    def test_calls(self):
        write = '{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":"/tmp/a","content":"'
        self.check(
            ["hook", "--deadline", "50"], lambda size: padded(write, '"}}', size), 32 * MIB, "larger than 32 MiB"
        )
        for command, limit in [
            (lambda size: padded("echo ", "", size), MIB),
            (lambda size: "( " * size + "ls" + " )" * size, 32),
            (lambda size: "ls" + " && ls" * size, 2_000),
            (lambda size: "cat {" + ",".join("a" * size) + "}", 1_024),
            # A command is two steps, and running it is an action.
            (lambda size: "ls\n" * size, 10_000),
            (lambda size: "cat" + " a" * (size - 1), 100_000),
            # In pieces of 64 KiB. Reading and assigning the value take three.
            (lambda size: padded("x=", "", 2 + 65_536) + "; echo" + ' "$x"' * (size - 3), 256),
            # Each of these 512 words costs the length of the whole.
            (lambda size: "echo " + padded("", "{" + ",".join("b" * 512) + "}", size), 4 * MIB // 512),
        ]:
            self.check(
                ["check", "--calls", "-"], lambda size, make=command: json.dumps({"command": make(size)}), limit, "ask "
            )

    def test_policies_and_prices(self):
        self.check(
            ["check", "--policy", "./input", "ls"], lambda size: padded("#", "\n", size), 16 * MIB, "larger than 16"
        )

        rule, choices = "[[rule]]\nverdict = 'deny'\nrun = '%s'", "{a,b}" * 12
        for make in (
            lambda size: rule % ("x" * size),
            lambda size: rule % {4_096: choices, 4_097: f"{{{choices},c}}"}[size],
        ):
            self.check(["check", "--policy", "./input", "ls"], make, 4_096, "bad `run`")
        start = '{"m":{"input_cost_per_token":1,"output_cost_per_token":1,"note":"'
        self.check(
            ["report", "--prices", "input", "/dev/null"],
            lambda size: padded(start, '"}}', size),
            32 * MIB,
            "larger than 32",
        )

    def test_streams(self):
        first, start = '{"type":"turn.started"}\n', '{"type":"turn.started","x":'
        for line, limit in [
            (lambda size: padded(start + '"', '"}', size), 64 * MIB),
            (lambda size: start + "[" * (size - 1) + "0" + "]" * (size - 1) + "}", 256),
            (lambda size: start + "[" + "0," * (size - 6) + "0]}", 4 * MIB),
        ]:
            self.check(["report", "input"], lambda size, make=line: first + make(size) + "\n", limit, "1 broken line")
