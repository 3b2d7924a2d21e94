"""The real programs under a clock that has jumped ahead, and is then right again."""

import contextlib
import json
import time
import unittest
from pathlib import Path

from team import Home, Mock, Postgres, Server, eventually, free_port

(FAKETIME,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
AHEAD = {"LD_PRELOAD": str(FAKETIME), "FAKETIME": "+3000d", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}


@contextlib.contextmanager
def years_ahead(home):
    right = home.env
    home.env = right | AHEAD
    yield
    home.env = right


class Jumps(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())

    def test_a_machine_keeps_its_ledger_and_its_requests(self):
        home = Home(self.stack)
        home.env["CALLGATE_LEDGER_BYTES"] = "1"
        request = home.ask("git push")
        home.hook("ls")
        with years_ahead(home):
            home.hook("ls")
            home.ask("git push origin other")
        times = [json.loads(line)["time"] for line in home.run("ledger", "show", "--json").splitlines()]
        self.assertGreater(int(times[-1][:4]), int(times[0][:4]) + 7, "the clock has not jumped")
        verified = json.loads(home.run("ledger", "verify", "--json"))
        self.assertEqual([verified["entries"], verified["pruned"]], [4, 0])
        home.run("approvals", "approve", request)
        self.assertIsNone(home.hook("git push"))

    def test_a_server_keeps_its_requests_and_its_messages(self):
        for database in (None, Postgres(self.stack).database()):
            with self.subTest(database):
                port = free_port()
                server = Server(self.stack, database, "--webhook", f"http://127.0.0.1:{port}")
                token = server.token("ci", "runner")
                ask = {"tool": "Bash", "preview": "", "key": "k", "scope": "s"}
                request = server.ok(token, "POST", "/v1/approvals", ask)["id"]
                log = server.home.root / "serve.log"
                eventually(lambda log=log: "is kept" in log.read_text())
                server.kill()
                with years_ahead(server.home):
                    server.start()
                self.assertEqual(server.ok(token, "GET", "/v1/approvals"), [])
                # It tidies as it starts, and tries the message again.
                eventually(lambda log=log: "is kept" in log.read_text())
                time.sleep(1)
                server.kill()

                slack = Mock(self.stack, (200, {}, "ok"), port=port)
                server.start()
                self.assertEqual([it["id"] for it in server.ok(token, "GET", "/v1/approvals")], [request])
                eventually(lambda slack=slack: slack.seen)
                self.assertIn(request, slack.seen[0][2])
