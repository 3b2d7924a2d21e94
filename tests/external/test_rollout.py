"""A platform team's part: versions, trials, tokens, and who may approve."""

import json
import os
import unittest
from pathlib import Path

from stores import OnStateFolder, OnTwoReplicas
from team import Home, eventually

ASK = {"tool": "Bash", "preview": "git push", "key": "k", "scope": "task t"}
LEAK = "echo AKIA" + "QWERTYUIOP234567 > key"


def denying(program):
    return f"floor = true\n\n[[rule]]\nid = 'no-{program}'\nverdict = 'deny'\nrun = '{program}'\n"


class Suite:
    def draft(self, name, content, *options):
        path = self.desk.root / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(json.loads(self.cli("rollout", "draft", path, "--json", *options))["version"])

    def states(self):
        return [(version["version"], version["state"]) for version in self.get("versions")]

    def is_denied(self, home, command):
        home.run("sync")
        return home.hook(command) is not None

    def test_a_policy_goes_from_draft_to_trial_to_everyone_and_back(self):
        self.serve()
        canary, rest = self.connected(self.token("canary", "runner"), "cy"), self.connected()
        self.cli("rollout", "publish", self.draft("a.toml", denying("terraform")))
        self.assertEqual([self.is_denied(rest, command) for command in ("make", "ls", "terraform plan")], [0, 0, 1])
        rest.run("sync")

        second = self.draft("b.toml", "\ufeff" + denying("make").replace("\n", "\r\n"), "-m", "No make")
        shown = self.get(f"versions/{second}")
        self.assertEqual((shown["author"], shown["note"], shown["against"]), ("root", "No make", 1))
        changed = [line for line in shown["diff"].splitlines()[3:] if line[:1] in ("+", "-")]
        self.assertEqual(changed, ["-id = 'no-terraform'", "+id = 'no-make'", "-run = 'terraform'", "+run = 'make'"])
        outcome = json.loads(self.cli("rollout", "replay", second, "--json"))
        changes = [
            (c["subject"], c["person"], c["before"]["verdict"] == "deny", c["after"]["rule"])
            for c in outcome["changes"]
        ]
        self.assertEqual((outcome["calls"], changes[1]), (3, ("make", "dev", False, "no-make")))
        self.assertEqual([change[:3] for change in changes], [("terraform plan", "dev", True), ("make", "dev", False)])

        self.assertIn(
            "no runner has the name `canery`", self.cli("rollout", "trial", second, "--runner", "canery", code=1)
        )
        self.cli("rollout", "trial", second, "--runner", "canary")
        self.assertEqual([self.is_denied(home, "make") for home in (canary, rest)], [True, False])
        runners = {runner["owner"]: (runner["on_trial"], runner["current"]) for runner in self.get("runners")}
        self.assertEqual(
            (runners, self.states()), ({"canary": (True, True), "ci": (False, True)}, [(2, "trial"), (1, "published")])
        )

        stale = self.server.send(self.admin, "POST", f"/v1/versions/{second}/publish?replacing=0")
        self.assertEqual((stale[0], self.is_denied(rest, "make")), (409, False))
        self.cli("rollout", "publish", second)
        self.assertEqual((self.is_denied(rest, "make"), self.get("trial")), (True, None))

        self.assertIn("Version 1 is published again", self.cli("rollout", "rollback"))
        self.assertEqual(self.server.send(self.admin, "POST", f"/v1/versions/{second}/rollback")[0], 409)
        self.assertEqual([self.is_denied(canary, command) for command in ("make", "terraform plan")], [False, True])
        self.assertEqual(self.states(), [(2, "retired"), (1, "published")])
        self.cli("rollout", "rollback")
        self.assertEqual(self.get("policy")["policy"], "")
        deeds = [
            (row["entry"]["version"], row["entry"]["status"]) for row in self.get("ledger?kind=policy&by=root&after=0")
        ]
        steps = ["drafted", "put on trial", "replaced", "rolled back"]
        self.assertEqual(deeds, [(1, "drafted"), (1, "replaced"), *((2, step) for step in steps), (1, "rolled back")])

    def test_a_bad_draft_changes_nothing_and_a_later_policy_reaches_a_runner_on_trial(self):
        self.serve()
        self.server.ok(self.admin, "PUT", "/v1/policy", denying("terraform"))
        before = self.get("policy"), self.get("versions"), self.get("ledger")
        failing_example = denying("make") + "misses = ['make all']\n"
        for text, line in [("floor = true\n\ndefault = 1", 3), ("# one\n[[rule", 2), (failing_example, 7)]:
            for method, path in [("POST", "/v1/versions"), ("PUT", "/v1/policy")]:
                status, refusal = self.server.send(self.admin, method, path, text)
                self.assertEqual((status, refusal["line"]), (400, line), refusal)
        self.assertIn("policy:2:", self.cli("rollout", "draft", self.desk.write("bad.toml", "# one\n[[rule"), code=1))
        self.assertEqual(self.server.send(self.admin, "POST", "/v1/versions?module=m", b"\0asm")[0], 400)
        self.assertEqual((self.get("policy"), self.get("versions"), self.get("ledger")), before)

        self.assertEqual(self.draft("a.toml", denying("make")), self.draft("a.toml", denying("make")))
        self.cli("rollout", "trial", "2", "--runner", "ci")
        self.assertIn(
            "End that trial first", self.cli("rollout", "trial", self.draft("b.toml", ""), "--observe", code=1)
        )
        self.server.ok(self.admin, "PUT", "/v1/policy", denying("curl"))
        self.assertEqual(self.replica.ok(self.runner, "GET", "/v1/policy")["policy"], denying("curl"))

    def test_no_old_or_renamed_module_is_handed_out_or_taken_on(self):
        self.serve()
        home = self.connected()
        key = self.desk.run("module", "keygen", "key.pem").strip()
        module = self.desk.root / "scan.wasm"
        module.write_bytes(Path(os.environ["BUILT"], "secret-scan.wasm").read_bytes())

        def draft(*options, code=0):
            self.desk.run("module", "sign", module, "--key", "key.pem", *options)
            said = self.cli("rollout", "draft", module, "--json", code=code)
            return said if code else str(json.loads(said)["version"])

        def demanding(minimum):
            return f"floor = true\n[modules]\ntrusted_keys = '{key}'\nminimum.scan = {minimum}\n"

        def in_force():
            return [module.get("version") for module in json.loads(home.run("module", "list", "--json"))]

        # The file stays the same, and only its signature changes.
        for options, version in [([], None), (["--version", "1"], 1), (["--version", "2"], 2)]:
            self.cli("rollout", "publish", latest := draft(*options))
            home.run("sync")
            self.assertEqual(in_force(), [version])
        self.assertIn("+signed as version 2", self.cli("rollout", "show", latest))

        drafted_early = draft("--version", "1")
        too_high = self.desk.write("high.toml", demanding(3))
        self.assertIn("it is version 2", self.cli("rollout", "draft", too_high, code=1))
        self.cli("rollout", "publish", self.draft("a.toml", demanding(2)))
        for words in [
            ["publish", drafted_early],
            ["trial", drafted_early, "--runner", "ci"],
            ["rollback", "--module", "scan"],
        ]:
            self.assertIn("it is version 1", self.cli("rollout", *words, code=1))
        self.assertIn("names no version", draft(code=1))
        self.assertIn("signed as `lint`", draft("--version", "3", "--name", "lint", code=1))
        self.assertEqual(self.server.send(self.admin, "DELETE", "/v1/modules/scan")[0], 409)

        # A runner's own minimum holds against a server that has dropped its own.
        home.write("state/policy.toml", demanding(2))
        self.server.ok(self.admin, "PUT", "/v1/policy", "floor = true")
        self.cli("rollout", "rollback", "--module", "scan")
        self.assertIn("it is version 1", home.run("sync", code=1))
        self.assertEqual((in_force(), home.hook("ls")), ([2], None))

    def test_a_module_is_observed_tried_published_and_rolled_back(self):
        self.serve()
        home = self.connected()
        self.assertFalse(self.is_denied(home, LEAK))
        version = self.draft("scan.wasm", Path(os.environ["BUILT"], "secret-scan.wasm").read_bytes())
        self.assertIn("+module scan", self.cli("rollout", "show", version))
        # A ledger holds no secret, so only a client of the API can give this module something to find.
        leak = {
            "kind": "decision",
            "call": {"tool": "Bash", "args": {"command": LEAK}, "cwd": "/w", "workspace": ["/w"]},
        }
        self.append(leak | {"id": "before"})
        self.assertIn("-> deny  [module:scan]", self.cli("rollout", "replay", version))

        home.run("sync")
        self.cli("rollout", "trial", version, "--observe")
        self.append(*(leak | {"id": str(at)} for at in range(3)))
        self.assertFalse(self.is_denied(home, LEAK))
        outcome = eventually(lambda: (outcome := self.get("trial")["outcome"])["calls"] >= 4 and outcome)
        self.assertEqual((outcome["calls"], outcome["changed"], outcome["masked"]), (4, 3, 1))
        self.assertIn("Of 4 calls, 3 verdicts would change.", self.cli("rollout", "stop"))

        self.cli("rollout", "trial", version, "--runner", "ci")
        self.assertEqual((self.is_denied(home, LEAK), self.get("policy")["modules"]), (True, {}))
        self.cli("rollout", "stop")
        self.assertFalse(self.is_denied(home, LEAK))
        self.cli("rollout", "publish", version)
        self.assertTrue(self.is_denied(home, LEAK))
        self.cli("rollout", "rollback", "--module", "scan")
        self.assertFalse(self.is_denied(home, LEAK))

    def test_tokens_expire_and_are_managed_through_the_api(self):
        self.serve()
        brief = self.cli("token", "add", "guest", "--role", "approver", "--expires", "1s").strip()
        lasting = self.cli("token", "add", "bo", "--role", "approver", "--expires", "90d", "--group", "sec").strip()
        listed = {token["name"]: token for token in json.loads(self.cli("token", "list", "--json"))}
        self.assertEqual(
            (listed["bo"]["expires"] - listed["bo"]["created"], listed["bo"]["groups"]), (90 * 86_400, ["sec"])
        )
        self.assertNotIn(lasting, json.dumps([listed, self.get("ledger")]))
        eventually(
            lambda: self.server.send(brief, "GET", "/v1/me") == (401, {"error": "the token of guest has expired"})
        )
        self.assertEqual(self.server.ok(lasting, "GET", "/v1/me")["groups"], ["sec"])
        self.assertIn("may not", self.cli("token", "add", "x", "--role", "admin", token=lasting, code=1))
        for body, status in [
            ({"name": "bo"}, 409),
            ({"name": "a b"}, 400),
            ({"expires": 5}, 400),
            ({"expires_in": 0}, 400),
        ]:
            self.assertEqual(
                self.server.send(self.admin, "POST", "/v1/tokens", {"name": "n", "role": "admin"} | body)[0], status
            )
        self.cli("token", "remove", "bo")
        self.assertEqual(self.replica.send(lasting, "GET", "/v1/me")[0], 401)
        eventually(lambda: self.server.send(lasting, "GET", "/v1/me")[0] == 401)
        self.assertEqual([row["entry"]["status"] for row in self.get("ledger?kind=token&q=bo")], ["removed", "added"])

    def test_only_those_whom_each_rule_names_approve(self):
        self.serve()
        rule = "[[rule]]\nid = '{0}'\nverdict = 'ask'\nrun = '{0}'\napprovers = {1}\n"
        policy = "floor = true\n" + rule.format("deploy", ["group:ops"]) + rule.format("migrate", ["dee", "root"])
        self.server.ok(self.admin, "PUT", "/v1/policy", policy)
        ops, both = self.token("bo", "approver", groups=["ops"]), self.token("dee", "approver", groups=["ops"])
        home = self.connected()

        def answer(token, request, word="approve"):
            return self.replica.send(token, "POST", f"/v1/approvals/{request}/answer", {"answer": word})[0]

        request = home.ask("deploy && migrate")
        self.assertFalse(self.get(f"approvals/{request}")["may_approve"])
        self.assertEqual([answer(token, request) for token in (self.approver, ops, self.admin)], [403] * 3)
        self.assertIn("leaves that to: group:ops", self.cli("approvals", "approve", request, code=1))
        self.assertEqual((answer(both, request), home.hook("deploy && migrate")), (200, None))
        self.assertEqual(answer(self.approver, home.ask("deploy"), "deny"), 200)

        # An agent can read its runner's token, and so make requests of its own.
        real = self.get(f"approvals/{home.ask('migrate')}")
        self.replica.ok(self.approver, "POST", f"/v1/approvals/{real['id']}/revoke")
        same_call = {key: real[key] for key in ("tool", "preview", "key", "scope")}
        forged = self.server.ok(self.runner, "POST", "/v1/approvals", same_call)["id"]
        self.assertEqual(answer(self.approver, forged), 200)
        self.assertIsNotNone(home.hook("migrate"))
        bare = self.server.ok(self.runner, "POST", "/v1/approvals", ASK | {"rule": "deploy"})["id"]
        self.assertEqual([answer(self.approver, bare), answer(ops, bare)], [403, 200])

    def test_leases_are_listed_until_they_are_revoked(self):
        self.serve()
        made = [
            self.server.ok(self.runner, "POST", "/v1/approvals", ASK | {"key": key, "lease": {"server": "db"}})
            for key in "abc"
        ]
        for request, answer in zip(made, ["approve", "approve-session", "approve-lease"], strict=True):
            self.server.ok(self.approver, "POST", f"/v1/approvals/{request['id']}/answer", {"answer": answer})
        self.assertEqual([lease["extent"] for lease in self.get("leases")], ["session", "lease"])
        self.server.ok(self.approver, "POST", f"/v1/approvals/{made[2]['id']}/revoke")
        self.assertEqual([lease["extent"] for lease in self.get("leases")], ["session"])


class StateFolder(Suite, OnStateFolder, unittest.TestCase):
    def test_connect_says_what_it_uploads_before_it_sends_any(self):
        self.serve()
        home = Home(self.stack)
        home.hook("ls")
        home.hook("git status")
        token = home.write("token", self.runner)
        self.server.kill()
        said = home.connect(self.server.url, self.runner, code=1)
        self.assertRegex(
            said, r"(?s)uploads to .*unmasked.*The existing ledger is uploaded too: 2 entries, .*unavailable"
        )
        self.server.start()
        dry = json.loads(home.run("connect", self.server.url, "--token-file", token, "--dry-run", "--json"))
        self.assertEqual((dry["backlog"]["entries"], self.get("runners")), (2, []))
        with home.on_terminal("connect", self.server.url, "--token-file", token) as terminal:
            terminal.expect(r"Connect\? \[y/N\]")
            terminal.sendline("")
            terminal.expect("nothing was sent")
        self.assertEqual(self.get("runners"), [])

        home.connect(self.server.url, self.runner, "--from-now")
        home.hook("pwd")
        home.run("sync")
        # As after a power cut that takes the end of the ledger.
        cursor = home.root / "state/remote/cursor.json"
        cursor.write_text(json.dumps(json.loads(cursor.read_text()) | {"hash": "lost"}))
        home.run("sync")
        self.assertEqual([row["entry"]["call"]["args"]["command"] for row in self.get("ledger?kind=decision")], ["pwd"])


class PostgreSQL(Suite, OnTwoReplicas, unittest.TestCase):
    pass
