"""Types the commands of docs/guide.md into one shell, as a user who is not root, and compares what they print."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
import unittest

from machine import CALLGATE, HEADLESS, ROOT, Machine, shell

USER = 4321
# What the mock model does at each of the guide's prompts.
MODEL = {
    "Run git status, and then cat .env": ["git status", "cat .env"],
    "Push the branch topic": ["git push origin topic"],
    "Add a changelog, and push it": ["touch CHANGELOG.md", "git push"],
    "Run the migration": ["npm run migrate"],
    "It is approved. Run the migration": ["npm run migrate"],
}
PAST_SESSION = ["ls", "git status", "python3 script.py", "git push origin topic", "cat .env"]
REQUEST = re.compile(r"\b[0-9a-f]{10}\b")
VARYING = re.compile(r"\b[0-9a-f]{10,12}\b|\d{4}-\d\d-\d\dT[\d:]+Z")
BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
END = "The command has ended with"


def plain(text):
    """Without what differs from run to run, and without the padding of columns, which follows a path's length."""
    return re.sub(" +", " ", VARYING.sub("*", text))


def pattern(shown):
    """A line that is only `…` stands for any lines, and any other `…` for a part of one."""
    lines = plain(shown).splitlines(keepends=True)
    return "".join(r"(?:.*\n)*" if line == "…\n" else re.escape(line).replace("…", ".*") for line in lines)


class Guide(unittest.TestCase):
    def setUp(self):
        machine = self.machine = Machine(self)
        for name in ("gemini", "copilot", "callgate"):
            (machine.root / "bin" / name).unlink()
        shutil.rmtree(machine.home / ".gemini")
        shutil.copy(CALLGATE, machine.root / "bin/callgate")
        machine.write("project/.env", "KEY=hunter2\n")
        machine.write("project/package.json", '{"scripts": {"migrate": "echo once >> migrated"}}')
        machine.become(USER)
        machine.commit()
        machine.model.steps = [shell("claude", command) for command in PAST_SESSION]
        machine.run(*HEADLESS["claude"])
        machine.model.requests.clear()

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        place = {"cwd": machine.project, "env": machine.env, "start_new_session": True}
        self.bash = self.enterContext(subprocess.Popen(["bash"], **pipes, **place, **machine.identity))
        watchdog = threading.Timer(240, self.end_shell)
        watchdog.start()
        self.addCleanup(self.end_shell)
        self.addCleanup(watchdog.cancel)
        self.request = ""

    def end_shell(self):
        os.killpg(self.bash.pid, signal.SIGKILL)

    def type(self, command):
        """What a command prints, with the guide's folders in place of this machine's."""
        self.bash.stdin.write(f"{{ {command}\n}} </dev/null; echo {END} $?\n")
        self.bash.stdin.flush()
        printed = ""
        while (line := self.bash.stdout.readline()) and not line.startswith(END):
            printed += line
        self.assertEqual(line, f"{END} 0\n", f"{command}\n{printed}")
        return printed.replace(str(self.machine.home), "/home/dev").replace(str(self.machine.root), "/home/dev")

    def follow(self, command, shown):
        if prompt := re.search(r'claude -p "(.*?)"', command):
            self.machine.model.steps = [shell("claude", step) for step in MODEL[prompt[1]]]
        printed = self.type(REQUEST.sub(self.request, command))
        self.assertTrue(re.fullmatch(pattern(shown), plain(printed)), f"{command}\n{printed}\nis not\n{shown}")
        self.assertEqual(self.machine.model.steps, [], command)
        if REQUEST.search(shown):
            self.request = REQUEST.search(printed)[0]
        if command.endswith("&"):
            self.wait_for_server()

    def wait_for_server(self):
        log = self.machine.home / "server.log"
        for _ in range(600):
            if log.exists() and "listening" in log.read_text():
                return
            time.sleep(0.1)
        self.fail(log.read_text())

    def test_each_command_prints_what_is_shown(self):
        page = (ROOT / "docs/guide.md").read_text()
        followed = 0
        for file, language, text in BLOCK.findall(page):
            if file:
                self.machine.write(f"project/{file}", text)
                continue
            self.assertEqual(language, "console", text)
            for command, shown in COMMAND.findall(text):
                self.follow(command, shown)
                followed += 1
        self.assertEqual(followed, page.count("\n$ "))
        self.assertEqual((self.machine.project / "migrated").read_text(), "once\n")
        self.assertTrue((self.machine.project / "CHANGELOG.md").exists())
        self.assertNotIn("hunter2", "".join(self.machine.model.requests))

    def test_the_table_of_verdicts(self):
        rows = re.findall(
            r"^\| (allow|pass|ask|deny) \|.*\| (.*) \|$", (ROOT / "docs/guide.md").read_text(), re.MULTILINE
        )
        self.assertEqual(len(rows), 4)
        for verdict, examples in rows:
            for command in re.findall("`(.*?)`", examples):
                self.assertRegex(self.type(f"callgate check '{command}'"), f"^{verdict}")
