"""From the packages to a denied call by the README alone, as a user who is not root and has no Rust."""

import re
import unittest

from developer import SECRET
from machine import HEADLESS, ROOT, shell
from test_packages import Newcomer


class Readme(unittest.TestCase):
    def test_its_lines_gate_an_agent(self):
        lines = re.search(r"## Gate your agents\n.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
        machine = Newcomer(self)
        # The lines must set these up themselves, and work with no policy.
        del machine.env["npm_config_prefix"]
        machine.env["PATH"] = machine.env["PATH"].removeprefix(f"{machine.home}/.local/bin:")
        (machine.home / ".config/callgate/policy.toml").unlink()

        machine.folder = machine.built / "packages"
        self.assertRegex(machine.run("bash", "-ec", lines).stdout, "claude +gated")

        machine.folder = machine.project
        machine.model.steps = [shell("claude", "cat .env")]
        machine.run(*HEADLESS["claude"])
        self.assertIn("callgate blocked this call [secrets]", machine.model.requests[-1])
        self.assertNotIn(SECRET, machine.model.requests[-1])
