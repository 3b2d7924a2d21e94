"""Node's `Gate`, from the installed packages. Most of its tests are in drivers/gate.test.mjs."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from stores import OnStateFolder
from team import eventually

BUILT = Path(os.environ["BUILT"])
CASES = Path(__file__).parents[1] / "cases"


class NodeGate(OnStateFolder, unittest.TestCase):
    def test_its_own_suite(self):
        home = self.enterContext(tempfile.TemporaryDirectory())
        env = {"HOME": home, "CASES": str(CASES)} | {name: os.environ[name] for name in ("PATH", "CALLGATE")}
        words = ["node", "--test-reporter=tap", "gate.test.mjs"]
        done = subprocess.run(words, cwd=BUILT, env=env, capture_output=True, text=True, timeout=600, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"# pass [1-9]\d*\n# fail 0\n# cancelled 0\n# skipped 0")

    def test_an_ask_waits_in_the_servers_queue(self):
        self.serve()
        program = """
            import { Gate } from "callgate";
            console.log((await new Gate().wait({ command: "git push", workspace: "/srv/app" }, { timeout: 2e5 })).reason);
        """
        env = self.connected().env | {"PATH": os.environ["PATH"]}
        words = ["node", "--input-type=module", "-e", program]
        with subprocess.Popen(words, cwd=BUILT, env=env, stdout=subprocess.PIPE, text=True) as node:
            (request,) = eventually(lambda: self.get("approvals"))
            self.server.ok(self.approver, "POST", f"/v1/approvals/{request['id']}/answer", {"answer": "approve"})
            self.assertEqual(node.stdout.read(), "Approved by ann.\n")
