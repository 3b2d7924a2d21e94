"""The JSON Schema agrees with the policies that callgate ships and documents."""

import json
import os
import re
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parents[2]
SCHEMA = jsonschema.Draft7Validator(json.loads((ROOT / "host/policy.schema.json").read_text()))


class Schema(unittest.TestCase):
    def test_presets_are_valid_and_every_rule_has_examples_and_a_reason(self):
        for path in [*ROOT.glob("policies/*.toml"), *ROOT.glob("policies/packs/*.toml")]:
            policy = tomllib.loads(path.read_text())
            SCHEMA.validate(policy)
            for rule in policy.get("rule", []):
                self.assertLessEqual({"id", "reason", "matches", "misses"}, rule.keys(), path)

    def test_documented_policies_are_valid_and_pass_their_examples(self):
        pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        blocks = [block for page in pages for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
        self.assertGreater(len(blocks), 3)
        with tempfile.TemporaryDirectory() as home:
            for block in blocks:
                SCHEMA.validate(tomllib.loads(block))
                Path(home, "p.toml").write_text(block)
                command = [os.environ["CALLGATE"], "policy", "test", "p.toml"]
                done = subprocess.run(
                    command, cwd=home, env={"HOME": home}, capture_output=True, text=True, check=False
                )
                self.assertIn(" 0 failed, 0 warnings", done.stdout, block + done.stderr)

    def test_mistakes_are_invalid(self):
        for text in ["defualt = 'ask'", "[[rule]]\nverdict = 'deny'", "[[rule]]\nverdict = 'no'\nrun = 'ls'"]:
            self.assertFalse(SCHEMA.is_valid(tomllib.loads(text)), text)
