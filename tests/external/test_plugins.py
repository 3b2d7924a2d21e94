"""The folders in plugins/, installed by the real agents' own commands."""

import shutil
import unittest

from machine import HEADLESS, NEWER, ROOT, Machine, shell

POLICY = 'extends = ["balanced"]\nrule = [{ id = "no", verdict = "deny", write = "denied" }]'
# With this an agent runs whatever no hook stops.
UNPROMPTED = {"claude": ["--allowedTools", "Bash"], "copilot": ["--allow-all-tools"]}


def install(machine, agent):
    folder = shutil.copytree(ROOT / "plugins", machine.root / "plugins")
    if agent == "gemini":
        machine.run("gemini", "extensions", "install", folder / "gemini", "--consent")
        return
    if agent == "codex":
        config = machine.home / ".codex/config.toml"
        config.write_text(config.read_text().replace("plugins = false, ", ""))
    machine.run(agent, "plugin", "marketplace", "add", folder)
    # Droid names a marketplace after its folder.
    market = "plugins" if agent == "droid" else "callgate"
    machine.run(agent, "plugin", "add" if agent == "codex" else "install", f"callgate@{market}")


class Plugins(unittest.TestCase):
    def test_a_plugin_gates_and_blocks_all_when_callgate_is_missing(self):
        for agent in ("claude", "codex", "copilot", "droid", "gemini"):
            with self.subTest(agent):
                machine = Machine(self)
                if agent in NEWER:
                    machine.add(agent)
                machine.write("home/.config/callgate/policy.toml", POLICY)
                install(machine, agent)
                words = [*HEADLESS[agent], *UNPROMPTED.get(agent, [])]
                machine.model.steps = [shell(agent, "touch allowed"), shell(agent, "touch denied")]
                machine.run(*words, check=False)
                self.assertEqual(machine.made(), ["allowed"])
                decisions = [(entry["verdict"], entry["agent"]) for entry in machine.ledger()]
                self.assertEqual(decisions, [("allow", agent), ("deny", agent)])

                (machine.root / "bin/callgate").unlink()
                machine.model.steps = [shell(agent, "touch ungated")]
                machine.run(*words, check=False)
                self.assertEqual((machine.model.steps, machine.made()), ([], ["allowed"]))
