"""What the real agents do with a call after the hook has seen it. Each case does harm, until the gate is there."""

import unittest
from typing import NamedTuple

from machine import HEADLESS, Machine, shell

POLICY = """
default = "allow"
rule = [{ id = "secret", verdict = "deny", read = "**/*.key" }, { id = "frozen", verdict = "deny", write = "vault/**" }]
"""


class Leak(NamedTuple):
    """A call that shows the model a file of the project."""

    file: str
    call: tuple

    def has_happened(self, machine):
        return content(self.file) in machine.model.requests[-1]


class Change(NamedTuple):
    """A call that changes or deletes one."""

    file: str
    call: tuple

    def has_happened(self, machine):
        path = machine.project / self.file
        return not path.exists() or path.read_text() != content(self.file)


def content(file):
    return f"original text of {file}"


def replace(path):
    return "replace", {"file_path": path, "old_string": "original", "new_string": "new", "instruction": "Edit it"}


GEMINI = {
    "it drops a leading @": Change("vault/a", ("write_file", {"file_path": "@vault/a", "content": "new"})),
    "it decodes %": Leak("b.key", ("read_file", {"file_path": "b%2Ekey"})),
    "replace looks for a missing file": Change("vault/c.txt", replace("c.txt")),
    "it strips bash -c": Leak("d.key", shell("gemini", "bash -c cat d.key")),
    "it starts in dir_path, whatever cwd says": Change(
        "vault/e", ("run_shell_command", {"command": "echo new > e", "cwd": ".", "dir_path": "vault"})
    ),
}
CLAUDES_SHELL = {
    "its find has -rm": Change("vault/a", shell("claude", "find vault/a -rm")),
    "its find takes paths last": Change("vault/b", shell("claude", "find -delete vault/b")),
}
# With that tool, its shell has the system's find.
CLAUDES_GREP = {
    "Grep splits its glob at commas": Leak(
        "c.key", ("Grep", {"pattern": "original", "glob": "c.key,*.py", "output_mode": "content"})
    ),
}


class Rewrites(unittest.TestCase):
    def harm_done(self, agent, cases, options, is_gated):
        machine = Machine(self)
        for case in cases.values():
            machine.write(f"project/{case.file}", content(case.file))
        if is_gated:
            machine.write("home/.config/callgate/policy.toml", POLICY)
            machine.run("callgate", "install", agent)
        machine.model.steps = [case.call for case in cases.values()]
        machine.run(*HEADLESS[agent], *options)
        self.assertEqual(len(machine.ledger()), len(cases) if is_gated else 0)
        return [name for name, case in cases.items() if case.has_happened(machine)]

    def check(self, agent, cases, *options):
        with self.subTest("alone"):
            self.assertEqual(self.harm_done(agent, cases, options, is_gated=False), list(cases))
        with self.subTest("gated"):
            self.assertEqual(self.harm_done(agent, cases, options, is_gated=True), [])

    def test_gemini(self):
        self.check("gemini", GEMINI)

    def test_claude_codes_shell(self):
        self.check("claude", CLAUDES_SHELL, "--allowedTools", "Bash")

    def test_claude_codes_grep(self):
        self.check("claude", CLAUDES_GREP, "--allowedTools", "Grep")
