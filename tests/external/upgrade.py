"""Runs the first release's own program against today's: `RELEASED=$(scripts/released) tests/external/run upgrade`.

Building that program takes minutes and git's history. So CI leaves this out, and `test_databases.py` and
`test_released_api.py` have what that release stored and sent.
"""

import json
import os
import unittest
from pathlib import Path

from stores import OnStateFolder, OnTwoReplicas
from team import CALLGATE, Home, Server, eventually

RELEASED = Path(os.environ["RELEASED"]).resolve()
STREAM = (Path(__file__).parents[1] / "cases/streams/claude.jsonl").read_text()
POLICY = "extends = ['balanced']\n[[rule]]\nid = 'fleet'\nverdict = 'deny'\nrun = '{}'\n"


class Suite:
    def start(self, *_):
        database = self.postgres.database() if hasattr(self, "postgres") else None
        server = Server(self.stack, database, home=Home(self.stack, RELEASED))
        return server, server

    def token(self, name, role):
        return self.server.token(name, role)

    def answer(self, request, word):
        self.server.ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": word})

    def test_its_runner_and_its_database_go_on_under_todays_server(self):
        self.serve()
        self.server.ok(self.admin, "PUT", "/v1/policy", POLICY.format("make"))
        home = Home(self.stack, RELEASED)
        home.connect(self.server.url, self.runner)
        denied = home.ask("git push a", transcript_path=str(home.write("t.jsonl", STREAM)))
        self.answer(denied, "deny")
        waiting = home.ask("git push b")
        home.run("sync")
        eventually(lambda: self.get("ledger?kind=approval"))
        before = self.get("ledger?limit=1000")

        self.server.kill()
        self.server.home.program = CALLGATE
        self.server.start()
        after = self.get(f"ledger?limit=1000&before={before[0]['id'] + 1}")
        self.assertEqual([row["entry"] for row in after], [row["entry"] for row in before])
        self.assertEqual(self.get(f"ledger?kind=decision&request={denied}")[0]["answer"]["by"], "ann")
        self.assertEqual([row["entry"]["request"] for row in self.get("ledger?verdict=deny")], [denied])
        self.assertEqual(self.get("spend")["total"]["total"], 23_200)
        self.answer(waiting, "approve")
        self.assertEqual([home.hook("git push b") is None for _ in range(2)], [True, False])
        self.answer(home.ask("git push later"), "skip")
        (row,) = eventually(lambda: self.get("ledger?kind=approval&q=later"))
        self.assertEqual(row["entry"]["subject"], "git push later")

        draft = json.loads(self.cli("rollout", "draft", self.desk.write("p.toml", POLICY.format("ls")), "--json"))
        self.cli("rollout", "trial", str(draft["version"]), "--runner", "ci")
        home.run("sync")
        self.assertEqual([home.hook("make"), "[fleet]" in home.hook("ls")], [None, True])
        self.cli("rollout", "stop")
        home.run("sync")
        self.assertEqual(["[fleet]" in home.hook("make"), home.hook("ls")], [True, None])

        # It refuses a policy with a word that it does not know, keeps the last, and says so.
        self.server.ok(self.admin, "PUT", "/v1/policy", "floor = true")
        self.assertIn("not taken on", home.run("sync", code=1))
        self.assertIn("[fleet]", home.hook("make"))
        self.assertIn("floor", self.get("runners")[0]["problem"])


class StateFolder(Suite, OnStateFolder, unittest.TestCase):
    pass


class PostgreSQL(Suite, OnTwoReplicas, unittest.TestCase):
    pass
