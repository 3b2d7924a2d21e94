"""A team server that is silent, slow or restarting costs a runner nothing but what it must."""

import contextlib
import json
import socket
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from team import CALLGATE, Home, Relay, Server, eventually

POLICY = "extends = ['balanced']\n[[rule]]\nid = 'fleet'\nverdict = 'deny'\nrun = 'make'\n"


class Outages(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.server = Server(self.stack)
        self.runner, self.admin = self.server.token("ci", "runner"), self.server.token("root", "admin")
        self.relay = Relay(self.stack, self.server)

    def connected(self, url):
        home = Home(self.stack)
        home.connect(url, self.runner)
        return home

    def approve(self, request):
        self.server.ok(self.admin, "POST", f"/v1/approvals/{request}/answer", {"answer": "approve"})

    def test_run_and_mcp_start_on_the_last_policy_while_the_server_is_silent(self):
        self.server.ok(self.admin, "PUT", "/v1/policy", POLICY)
        home = self.connected(self.server.url)
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        settings = home.root / "state/server.json"
        settings.write_text(settings.read_text().replace(str(self.server.port), str(silent.getsockname()[1])))
        # This starts the process that syncs, which then waits on the server too.
        self.assertIsNone(home.hook("ls"))

        def run(*words):
            # One request that used up its attempts would take 46 seconds.
            options = {"env": home.env, "cwd": home.root / "project", "capture_output": True, "timeout": 30}
            return subprocess.run([CALLGATE, *words], input="", text=True, check=True, **options)

        script = f"{CALLGATE} hook < {home.write('in', home.payload('make'))}"
        with ThreadPoolExecutor() as pool:
            proxy = pool.submit(run, "mcp", "--name", "notes", "--", "cat")
            agent = run("run", "--agent", "codex", "--", "sh", "-c", script)
        for done in (agent, proxy.result()):
            self.assertRegex(done.stderr, "starting on the last policy.*the server is unavailable")
        self.assertIn("[fleet]", agent.stdout)
        self.assertIn("the ledger is kept here", agent.stderr)

    def lose_the_answer_to_a_claim(self, home, command):
        request = home.ask(command)
        self.approve(request)
        self.relay.stalled = "/claim"
        self.assertIn("The approval is kept", home.hook(command, "--deadline", "3"))
        self.relay.stalled = None
        self.assertEqual(len(self.server.ok(self.admin, "GET", f"/v1/approvals/{request}")["claims"]), 1)
        return request

    def test_a_grant_that_is_spent_too_late_for_its_hook_passes_one_later_call(self):
        home, other = self.connected(self.relay.url), self.connected(self.relay.url)
        home.env["CALLGATE_TASK"] = other.env["CALLGATE_TASK"] = "shared"
        late = self.lose_the_answer_to_a_claim(home, "git push late")
        revoked = self.lose_the_answer_to_a_claim(home, "git push revoked")
        self.server.ok(self.admin, "POST", f"/v1/approvals/{revoked}/revoke")
        self.assertNotEqual(home.ask("git push revoked"), revoked)

        self.lose_the_answer_to_a_claim(home, "git push soon")
        self.assertEqual([home.hook("git push soon") is None for _ in range(2)], [True, False])

        eventually(lambda: late not in json.dumps(self.server.ok(self.admin, "GET", "/v1/approvals?status=all")))
        self.assertNotEqual(other.ask("git push late", cwd=str(home.root / "project")), late)
        with ThreadPoolExecutor(4) as pool:
            reasons = list(pool.map(home.hook, ["git push late"] * 4))
        self.assertEqual(reasons.count(None), 1, reasons)
        self.assertIsNotNone(home.hook("git push late"))
        self.assertEqual(list(home.root.glob("state/remote/claim-*")), [])

    def test_a_held_call_outlasts_a_restart(self):
        self.server.ok(self.admin, "PUT", "/v1/policy", "default = 'ask'\napprovals.mode = 'wait'")
        home = self.connected(self.server.url)
        with ThreadPoolExecutor() as pool:
            held = pool.submit(home.hook, "git push", "--hold", "60")
            brief = pool.submit(home.hook, "git push brief", "--hold", "4")
            eventually(lambda: len(self.server.ok(self.admin, "GET", "/v1/approvals")) == 2)
            time.sleep(0.5)
            self.server.kill()
            self.assertIn("It waits for a person", brief.result())
            time.sleep(1)
            self.server.start()
            requests = {row["preview"]: row["id"] for row in self.server.ok(self.admin, "GET", "/v1/approvals")}
            self.approve(requests["git push"])
            self.assertIsNone(held.result())

    def test_entries_that_do_not_get_through_delay_no_policy_and_no_heartbeat(self):
        home = self.connected(self.relay.url)
        self.relay.stalled = "/ledger"
        self.assertIsNone(home.hook("ls"))
        eventually(lambda: any(path.endswith("/ledger") for path, _, _ in self.relay.seen))
        self.server.ok(self.admin, "PUT", "/v1/policy", POLICY)
        # The batch is given up after 46 seconds.
        eventually(lambda: self.server.ok(self.admin, "GET", "/v1/runners")[0]["current"], seconds=30)
        self.assertIn("[fleet]", home.hook("make"))
