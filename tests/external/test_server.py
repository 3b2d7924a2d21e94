"""One suite for both of the server's stores."""

import contextlib
import json
import os
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
from openapi_spec_validator import validate
from team import Home, Mock, Postgres, Server, certify, eventually

STREAM = (Path(__file__).parents[1] / "cases/streams/claude.jsonl").read_bytes()
ASK = {"tool": "Bash", "preview": "git push", "key": "k", "scope": "task t"}


class Suite:
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())

    def serve(self, *options):
        self.server = Server(self.stack, self.database(), *options)
        roles = [("ci", "runner"), ("other", "runner"), ("ann", "approver"), ("root", "admin")]
        self.runner, self.other, self.approver, self.admin = (self.server.token(*role) for role in roles)
        return self.server.ok, self.server.send

    def connected(self):
        home = Home(self.stack)
        home.connect(self.server.url, self.runner)
        return home

    def test_the_runners_notifier_is_told_once_of_each_request(self):
        self.serve()
        home = self.connected()
        home.write("state/notify", '#!/bin/sh\necho "$CALLGATE_REQUEST" >> ~/told\n').chmod(0o700)
        told = home.write("told", "")
        first, retry, last = (home.ask(command) for command in ("git push a", "git push a", "git push b"))
        eventually(lambda: first in told.read_text() and last in told.read_text())
        self.assertEqual((retry, sorted(told.read_text().split())), (first, sorted([first, last])))

    def test_every_route_but_health_needs_its_role(self):
        ok, send = self.serve()
        document = ok(self.approver, "GET", "/v1/openapi.json")
        validate(document)
        self.assertEqual(send(None, "GET", "/healthz")[0], 200)
        self.assertEqual([send(None, "GET", path)[0] for path in ("/", "/v1", "/v1/decide")], [401] * 3)
        for path, methods in document["paths"].items():
            for method, operation in methods.items():
                tokens = {"runner": self.runner, "approver": self.approver}
                refused = [token for role, token in tokens.items() if role not in operation.get("x-roles", tokens)]
                statuses = [send(token, method.upper(), path.replace("{", ""))[0] for token in [None, *refused]]
                self.assertEqual(
                    statuses, [200] if path in ("/healthz", "/readyz") else [401] + [403] * len(refused), path
                )
        self.assertEqual(document["paths"]["/v1/approvals/{id}/answer"]["post"]["x-roles"], ["approver", "admin"])
        for headers in [{"Origin": "http://127.0.0.1:1"}, {"Sec_Fetch_Site": "same-site"}]:
            self.assertEqual(send(self.admin, "POST", "/v1/heartbeat", **headers)[0], 403)
        self.server.home.run("token", "remove", "ann")
        eventually(lambda: send(self.approver, "GET", "/v1/me")[0] == 401)
        stored = [path.read_bytes() for path in self.server.home.root.glob("state/server/*")]
        self.assertFalse(any(self.admin.encode() in content for content in stored))

    def test_replies_fit_the_document(self):
        ok, _ = self.serve()
        document = ok(self.admin, "GET", "/v1/openapi.json")
        for method, path, body in [
            ("post", "/v1/decide", {"command": "ls", "session": "s"}),
            ("post", "/v1/approvals", ASK),
            ("post", "/v1/heartbeat", {"version": "1"}),
            ("post", "/v1/ledger", {"entries": [{"id": "a"}]}),
            *(
                ("get", f"/v1/{name}", None)
                for name in ["approvals", "ledger", "costs", "sessions", "runners", "policy", "me"]
            ),
        ]:
            schema = document["paths"][path][method]["responses"]["2XX"]["content"]["application/json"]["schema"]
            reply = ok(self.admin, method.upper(), path, body)
            self.assertTrue(reply, path)
            jsonschema.validate(reply, schema | {"components": document["components"]})

    def test_an_approval_is_spent_once(self):
        ok, send = self.serve()
        forged = ASK | {"status": "approved", "extent": "session", "id": "00"}
        with ThreadPoolExecutor(8) as pool:
            made = list(pool.map(lambda _: ok(self.runner, "POST", "/v1/approvals", forged), range(8)))
            (path,) = {f"/v1/approvals/{request['id']}" for request in made if request["status"] == "pending"}
            self.assertEqual([send(self.other, "GET", path)[0], ok(self.other, "GET", "/v1/approvals")], [404, []])
            self.assertEqual(send(self.runner, "POST", f"{path}/claim", {"id": "early"})[0], 409)
            waiter = pool.submit(ok, self.runner, "GET", f"{path}?wait=30")
            answers = pool.map(lambda _: send(self.approver, "POST", f"{path}/answer", {"answer": "approve"}), range(4))
            self.assertEqual(sorted(status for status, _ in answers), [200, 409, 409, 409])
            self.assertEqual(waiter.result()["decided_by"], "ann")
            claims = list(
                pool.map(lambda at: send(self.runner, "POST", f"{path}/claim", {"id": str(at)})[0], range(16))
            )
        self.assertEqual(sorted(claims), [200] + [409] * 15)
        ok(self.runner, "POST", f"{path}/claim", {"id": str(claims.index(200))})
        elsewhere = send(self.runner, "POST", f"{path}/claim", {"id": "x", "door": "b"}, X_Callgate_Runner="m2")
        self.assertEqual(elsewhere[0], 409)
        (row,) = eventually(lambda: ok(self.approver, "GET", "/v1/ledger?kind=approval"))
        self.assertEqual(row["entry"]["by"], "ann")
        own = ok(self.admin, "POST", "/v1/approvals", ASK)["id"]
        self.assertEqual(send(self.admin, "POST", f"/v1/approvals/{own}/answer", {"answer": "approve"})[0], 403)

    def test_the_server_decides_without_its_own_files(self):
        ok, _ = self.serve()
        ok(self.admin, "PUT", "/v1/policy", "default = 'ask'\nbudget.session_calls.deny = 3")
        secret = self.server.home.write("secret", "hidden text")
        call = {"tool": "Write", "args": {"file_path": str(secret), "content": "new"}, "session": "s"}
        request = ok(self.runner, "POST", "/v1/decide?queue=true", call)["request"]
        self.assertNotIn("hidden", ok(self.runner, "GET", f"/v1/approvals/{request}")["preview"])
        ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": "approve"})
        verdicts = [ok(self.runner, "POST", "/v1/decide?queue=true", call)["verdict"] for _ in range(3)]
        self.assertEqual(verdicts, ["allow", "ask", "deny"])

    def test_sessions_and_events(self):
        ok, send = self.serve()
        tries = [(self.runner, "m1"), (self.runner, "m1"), (self.runner, "m2"), (self.other, "m1")]
        statuses = [send(token, "PUT", "/v1/sessions/a%2Fb", X_Callgate_Runner=name)[0] for token, name in tries]
        self.assertEqual(statuses, [201, 200, 409, 409])
        for start, end in [(0, 9_000), (0, 9_000), (5_000, 30_001), (30_001, None)]:
            session = ok(self.runner, "POST", f"/v1/sessions/s/events?offset={start}", STREAM[start:end])
        self.assertEqual((session["tokens"], round(session["usd"], 6)), (23_200, 0.0468))
        self.assertEqual([todo["status"] for todo in session["todos"]], ["completed", "pending"])
        self.assertEqual(send(self.runner, "POST", "/v1/sessions/s/events?offset=999999", "x")[0], 409)
        self.assertEqual(sum(hour["tokens"] for hour in ok(self.approver, "GET", "/v1/costs")), 23_200)

    def test_entries_are_stored_once_and_found(self):
        ok, send = self.serve()

        def entry(at, command, verdict="allow"):
            return {"id": str(at), "kind": "decision", "verdict": verdict, "call": {"args": {"command": command}}}

        first = [
            entry(0, "Rare'; DROP \0 naïve", "deny"),
            entry(0, "again"),
            *(entry(at, "ls") for at in range(1, 900)),
        ]
        batches = [first, first, [entry(at, "ls -l") for at in range(900, 1500)]]
        self.assertEqual(
            [ok(self.runner, "POST", "/v1/ledger", {"entries": b})["stored"] for b in batches], [900, 0, 600]
        )

        def found(query):
            return [int(row["entry"]["id"]) for row in ok(self.approver, "GET", f"/v1/ledger?{query}")]

        for query in ["q=rare+drop", "q=NA%C3%8FVE", "verdict=deny", "q=%22rare%22*%00&runner=ci"]:
            self.assertEqual(found(query), [0], query)
        self.assertEqual([found("q=rare&verdict=allow"), found("q=ls&limit=2")], [[], [1499, 1498]])
        last = ok(self.approver, "GET", "/v1/ledger?limit=1")[0]["id"]
        self.assertEqual(found(f"q=ls+l&limit=1&before={last}"), [1498])
        for body, status in [
            ({"entries": [entry(2000, "x"), {}]}, 400),
            ("[" * 9999, 400),
            ({"entries": first * 2}, 413),
        ]:
            self.assertEqual(send(self.runner, "POST", "/v1/ledger", body)[0], status)
        self.assertEqual([found("q=x"), send(self.approver, "GET", "/v1/ledger?limit=nan")[0]], [[], 400])

    def test_limits_metrics_and_shutdown(self):
        ok, send = self.serve("--rate", "5")
        self.assertEqual(send(self.other, "POST", "/v1/heartbeat", Content_Length=str(2 << 20))[0], 413)
        self.assertEqual({send(self.other, "GET", "/v1/me")[0] for _ in range(60)}, {200, 429})
        self.assertIn('route="/v1/me",status="429"', ok(self.approver, "GET", "/metrics"))
        request = ok(self.runner, "POST", "/v1/approvals", ASK)["id"]
        self.assertEqual({send("wrong", "GET", "/v1/me")[0] for _ in range(200)}, {401, 429})
        with ThreadPoolExecutor() as pool:
            waiter = pool.submit(ok, self.runner, "GET", f"/v1/approvals/{request}?wait=30")
            time.sleep(1)
            self.server.process.send_signal(signal.SIGTERM)
            self.assertEqual((waiter.result()["status"], self.server.process.wait()), ("pending", 0))

    def test_a_webhook_announces_and_reminds_once_and_a_dead_runner_is_marked(self):
        elsewhere = Mock(self.stack, (200, {}, ""))
        hook, moved = Mock(self.stack, (200, {}, "ok")), Mock(self.stack, (307, {"location": elsewhere.url}, ""))
        ok, _ = self.serve("--webhook", hook.url, "--webhook", moved.url, "--remind-after", "2", "--dead-after", "2")
        ok(self.runner, "POST", "/v1/approvals", ASK | {"reason": "<!channel> ```", "preview": "TOKEN=secret"})
        eventually(lambda: ok(self.approver, "GET", "/v1/approvals")[0]["runner_gone"] and len(hook.seen) == 2)
        pulses = [ok(token, "POST", "/v1/heartbeat") for token in (self.runner, self.other)]
        self.assertEqual([pulse["pending"] for pulse in pulses], [1, 0])
        self.assertFalse(ok(self.approver, "GET", "/v1/approvals")[0]["runner_gone"])
        time.sleep(1.5)
        texts = [json.loads(body)["text"] for _, _, body in hook.seen]
        self.assertEqual(([text.split()[0] for text in texts], elsewhere.seen), (["Approval", "Still"], []))
        self.assertTrue("&lt;!channel&gt; '''" in texts[0] and "secret" not in texts[0], texts[0])

    def test_no_way_out_but_the_preview_holds_a_secret(self):
        hook = Mock(self.stack, (200, {}, "ok"))
        ok, _ = self.serve("--webhook", hook.url)
        ok(self.admin, "PUT", "/v1/policy", "default = 'ask'")
        home = self.connected()
        commands = ["curl -sSu 'me:a;pl4nted' x", "gh secret set A --body pl4nted", "echo pl4nted | gh secret set A"]
        seen = [home.hook(command) for command in commands]
        seen += [ok(self.other, "POST", "/v1/decide?queue=true", {"command": command}) for command in commands]
        ok(self.other, "POST", "/v1/approvals", ASK | {"reason": commands[0], "message": commands[1]})
        eventually(
            lambda: len(hook.seen) == 7 and json.dumps(ok(self.approver, "GET", "/v1/ledger")).count('"args"') == 6
        )
        requests = ok(self.approver, "GET", "/v1/approvals")
        self.assertCountEqual([request.pop("preview") for request in requests], [*commands, *commands, "git push"])
        seen += [requests, [body for _, _, body in hook.seen], (self.server.home.root / "serve.log").read_text()]
        seen += [ok(self.approver, "GET", path) for path in ("/v1/ledger", "/v1/sessions", "/v1/runners", "/metrics")]
        self.assertNotIn("pl4nted", json.dumps(seen))
        self.assertEqual(ok(self.approver, "GET", "/v1/ledger?q=pl4nted"), [])

    def test_a_call_on_another_machine_gets_no_wide_workspace_and_may_replace_a_file(self):
        ok, _ = self.serve()
        removal = {"command": "rm /usr/bin/git", "workspace": "/srv/.."}
        self.assertEqual(ok(self.runner, "POST", "/v1/decide", removal)["verdict"], "ask")
        write = {"tool": "Write", "args": {"file_path": "/srv/a", "content": "new"}}
        request = ok(self.runner, "POST", "/v1/decide?queue=true", write)["request"]
        preview = ok(self.approver, "GET", f"/v1/approvals/{request}")["preview"]
        self.assertTrue(preview.startswith("This replaces /srv/a if that exists."), preview)

    def test_a_runner_asks_ships_and_follows_the_policy(self):
        ok, send = self.serve()
        home = self.connected()
        self.assertIn("must be a runner's", Home(self.stack).connect(self.server.url, self.admin, code=1))
        transcript = str(home.write("t.jsonl", STREAM.decode()))
        request = home.ask("git push", transcript_path=transcript)
        self.assertIn("may not", home.run("approvals", "approve", request, code=1))
        desk = Home(self.stack)
        desk.run(
            "approvals", "approve", request, "--server", self.server.url, "--token-file", desk.write("t", self.approver)
        )
        self.assertEqual([home.hook("git push") is None for _ in range(2)], [True, False])
        session = f"/v1/sessions/{home.root.name}"
        eventually(lambda: send(self.approver, "GET", session)[1].get("tokens") == 23_200)
        eventually(lambda: (got := ok(self.approver, "GET", session))["calls"] == 3 and len(got["todos"]) == 2)

        self.assertEqual(send(self.admin, "PUT", "/v1/policy", "default = 1")[0], 400)
        policy = "extends = ['balanced']\n[[rule]]\nid = 'fleet'\nverdict = 'deny'\nrun = 'make'\n"
        ok(self.admin, "PUT", "/v1/policy", policy)
        ok(self.admin, "PUT", "/v1/modules/scan", Path(os.environ["BUILT"], "secret-scan.wasm").read_bytes())
        leak = "echo AKIA" + "QWERTYUIOP234567 > key"
        eventually(lambda: "[fleet]" in (home.hook("make", "--policy", "unattended") or "") and home.hook(leak))
        eventually(lambda: ok(self.approver, "GET", "/v1/runners")[0]["current"])
        ok(self.admin, "DELETE", "/v1/modules/scan")
        eventually(lambda: home.hook(leak) is None)
        home.run("disconnect")
        self.assertIsNone(home.hook("make"))

    def test_a_held_call_is_woken_and_a_run_flushes(self):
        ok, _ = self.serve()
        home = self.connected()
        script = f"{os.environ['CALLGATE']} hook --hold 60 < {home.write('in', home.payload('git push'))}"
        with ThreadPoolExecutor() as pool:
            run = pool.submit(home.run, "run", "--agent", "codex", "--approvals", "wait", "--", "sh", "-c", script)
            (request,) = eventually(lambda: ok(self.approver, "GET", "/v1/approvals"))
            ok(self.approver, "POST", f"/v1/approvals/{request['id']}/answer", {"answer": "approve"})
            self.assertEqual(run.result(), "{}\n")
        (row,) = ok(self.approver, "GET", f"/v1/ledger?run={request['run']}&kind=decision")
        self.assertEqual((row["entry"]["verdict"], row["entry"]["by"]), ("allow", "ann"))

    def test_a_server_that_is_down_denies_asks_and_loses_nothing(self):
        ok, _ = self.serve()
        home = self.connected()
        self.server.kill()
        self.assertIsNone(home.hook("ls"))
        self.assertIn("the server is unavailable", home.hook("git push"))
        self.server.start()
        rows = eventually(lambda: len(rows := ok(self.approver, "GET", "/v1/ledger?kind=decision")) == 2 and rows)
        self.assertEqual([row["entry"]["verdict"] for row in rows], ["deny", "allow"])


class StateFolder(Suite, unittest.TestCase):
    def database(self):
        return None

    def test_it_is_the_inbox_of_its_own_machine(self):
        ok, _ = self.serve("--policy", "read-only")
        home = self.server.home
        self.assertIn("shown only now: cgt_", (home.root / "serve.log").read_text())
        self.assertIn("read-only", ok(self.runner, "GET", "/v1/policy")["policy"])
        request = home.ask("git push")
        ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": "approve"})
        self.assertIsNone(home.hook("git push"))
        eventually(lambda: len(ok(self.approver, "GET", "/v1/ledger")) == 3)
        self.assertEqual({path.stat().st_mode & 0o077 for path in home.root.glob("state/server/*")}, {0})

    def test_tls(self):
        home = Home(self.stack)
        key, certificate = certify(home.root)
        self.serve("--tls-cert", certificate, "--tls-key", key)
        url = self.server.url.replace("http", "https")
        self.assertIn("certificate", home.connect(url, self.runner, code=1))
        home.connect(url, self.runner, "--ca-file", certificate)
        self.assertTrue(home.ask("git push"))


class PostgreSQL(Suite, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.postgres = Postgres(cls.enterClassContext(contextlib.ExitStack()))

    def database(self):
        return self.postgres.database()
