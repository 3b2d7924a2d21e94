"""The adapters for JavaScript's frameworks, from the packed package. frameworks/ has the tests, for Node's own runner."""

import os
import re
import shutil
import unittest
from pathlib import Path

from machine import AGENTS, ROOT, Machine

BUILT = Path(os.environ["BUILT"]).resolve()
NODE = AGENTS.parent / "node22/bin/node"
PERSON = 'export const personApproves = async (question: string) => question.includes("asked-1");\n'
STRICT = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node"]


class NodeFrameworks(unittest.TestCase):
    def setUp(self):
        """A program's folder, with callgate installed in it and the frameworks above it."""
        self.machine = Machine(self)
        self.machine.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        self.app = self.machine.folder = self.machine.root / "app"
        shutil.copytree(ROOT / "tests/external/frameworks", self.app)
        self.machine.write("app/package.json", '{"type": "module"}')
        shutil.copytree(BUILT / "node_modules/callgate", self.app / "node_modules/callgate")
        (self.app / "node_modules/@callgate").symlink_to(BUILT / "node_modules/@callgate")
        (self.machine.root / "node_modules").symlink_to(AGENTS)

    def passes(self, name):
        done = self.machine.run(NODE, "--test-reporter=spec", f"{name}.test.mjs", check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"pass [1-9]")

    def test_claude_agent_sdk(self):
        self.passes("claude-agent-sdk")

    def test_openai_agents(self):
        self.passes("openai-agents")

    def test_vercel_ai(self):
        self.passes("ai")

    def test_the_adapters_and_the_examples_fit_the_frameworks_types_and_the_examples_run(self):
        shutil.copytree(BUILT / "node_modules/callgate/dist", self.app / "src", ignore=lambda *_: ["frameworks"])
        shutil.copytree(ROOT / "host/bindings/node/src/frameworks", self.app / "src/frameworks")
        self.machine.write("app/examples/person.ts", PERSON)
        for example in re.findall(r"```ts\n(.*?)```", (ROOT / "docs/frameworks-node.md").read_text(), re.DOTALL):
            name = re.search(r'from "callgate/(.*)"', example)[1]
            self.machine.write(f"app/examples/{name}.ts", example)
        sources = [*self.app.glob("src/frameworks/*.ts"), *self.app.glob("examples/*.ts")]
        self.machine.run(NODE, AGENTS / "typescript/bin/tsc", *STRICT, *sources)
        self.passes("examples")
