"""The step of action.yml, run as GitHub's runner would run it."""

import json
import re
import unittest

import yaml
from machine import ROOT, Machine, shell

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def use(machine, inputs):
    (step,) = ACTION["runs"]["steps"]
    assert "${{" not in step["run"] and inputs.keys() <= ACTION["inputs"].keys()
    for variable, expression in step["env"].items():
        name = re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", expression)[1]
        machine.env[variable] = inputs.get(name, ACTION["inputs"][name].get("default", ""))
    machine.env["GITHUB_ACTION_PATH"] = str(ROOT)
    return machine.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], check=False)


class Action(unittest.TestCase):
    def test_the_documented_step_gates_an_agent(self):
        example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/installing.md").read_text(), re.DOTALL)[1]
        inputs = yaml.safe_load(example)[-1]["with"]
        machine = Machine(self)
        machine.model.steps = [shell("claude", "touch allowed"), shell("claude", "git push")]
        done = use(machine, inputs | {"prompt": "--version $(touch pasted)"})
        self.assertEqual(done.returncode, 81, done.stderr)
        self.assertIn("--version $(touch pasted)", machine.model.requests[-1])
        self.assertEqual(machine.made(), ["allowed", "ledger.jsonl"])
        exported = (machine.project / "ledger.jsonl").read_text().splitlines()
        self.assertEqual([json.loads(line)["verdict"] for line in exported], ["allow", "deny"])

    def test_inputs_stay_text(self):
        machine = Machine(self)
        text = "$(touch a) `touch b` ; touch c '\" * $HOME \\n"
        policy = machine.write(f"{text}.toml", 'default = "ask"')
        command = f"printf\r\n\r\n  <%s>\r\n{text}\r\n*"
        inputs = {"agent": "claude", "command": command, "prompt": f"{text}\n\nmore", "export": f"-{text}"}
        done = use(machine, inputs | {"policy": f"balanced\n{policy}\n", "fail-on": "denied, todos"})
        self.assertEqual(done.stdout, f"<{text}><*><{text}\n\nmore>", done.stderr)
        self.assertEqual(machine.made(), [f"-{text}"])

    def test_nothing_runs_without_callgate_or_with_a_bad_input(self):
        machine = Machine(self)
        touch = {"command": "touch\nungated"}
        for inputs, cause in [({"command": " \n"}, "'command' is empty"), (touch | {"approvals": "x"}, "--approvals")]:
            done = use(machine, inputs)
            self.assertTrue(done.returncode != 0 and cause in done.stderr, done)
        (machine.root / "bin/callgate").unlink()
        self.assertIn("callgate is not on the PATH", use(machine, touch).stderr)
        self.assertEqual(machine.made(), [])
