"""The server opens the databases of earlier releases whole, and reaches PostgreSQL by TLS."""

import contextlib
import json
import shutil
import unittest
from pathlib import Path

from team import Home, Postgres, Server, certify

FIXTURES = Path(__file__).parents[1] / "fixtures"


def restore(fixture, home, *folders):
    for folder in folders:
        shutil.copytree(FIXTURES / fixture / folder, home.root / "state" / folder)
        for path in (home.root / "state" / folder).iterdir():
            path.chmod(0o600)


def columns(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


class Databases(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())

    def opens_whole(self, server):
        token = server.token("reader", "admin")

        def get(path):
            return server.ok(token, "GET", f"/v1/{path}")

        self.assertIn("reviewer", server.home.run("token", "list"))
        self.assertIn("id = 'fleet'", get("policy")["policy"])
        self.assertEqual([row["entry"]["verdict"] for row in get("ledger?q=make&rule=fleet")], ["deny"])
        self.assertEqual(
            [(row["id"], row["tokens"], len(row["todos"])) for row in get("sessions")], [("s1", 23_200, 2)]
        )
        self.assertEqual([request["preview"] for request in get("approvals")], ["npm publish"])
        before = get("ledger?limit=1000")
        self.assertEqual(
            [(row["name"], row["total"]) for row in get("spend")["models"]], [("claude-sonnet-4-5", 23_200)]
        )
        self.assertEqual([version["state"] for version in get("versions?policy=true")], ["published"])
        latest = max(row["entry"]["time"] for row in before)
        self.assertEqual(get(f"ledger?since={latest}"), [row for row in before if row["entry"]["time"] == latest])
        self.assertEqual(get("ledger?after=0&limit=1000"), before[::-1])
        self.assertEqual(sum("seq" in row["entry"] for row in before), 24)
        self.assertEqual(server.ok(token, "POST", "/v1/decide", {"command": "make"})["rule"], "fleet")
        self.assertEqual(get("ledger?limit=1000")[1:], before)
        return get

    def test_sqlite_of_version_1(self):
        home = Home(self.stack)
        restore("1", home, "server", "approvals")
        self.opens_whole(Server(self.stack, home=home))

    def serve_dump(self, name):
        postgres = Postgres(self.stack)
        url = postgres.database()
        dump = shutil.copyfile(FIXTURES / name, postgres.folder / "dump.sql")
        postgres.run("psql", url, "--set=ON_ERROR_STOP=1", "--file", dump)
        return Server(self.stack, url)

    def test_postgresql_of_version_1(self):
        get = self.opens_whole(self.serve_dump("postgres-1.sql"))
        self.assertEqual(list(get("policy")["modules"]), ["guard"])
        self.assertEqual([request["status"] for request in get("approvals?status=all")], ["approved", "pending"])

    def opens_whole_at_version_3(self, server):
        token = server.token("reader", "admin")

        def get(path):
            return server.ok(token, "GET", f"/v1/{path}")

        (reviewer,) = [row for row in get("tokens") if row["name"] == "reviewer"]
        self.assertEqual([reviewer["groups"], reviewer["expires"] - reviewer["created"]], [["security"], 90 * 86_400])
        self.assertEqual(
            columns(get("versions"), "version", "state", "note", "replaced"),
            [(3, "trial", "Stricter", None), (2, "published", "", 1), (1, "retired", "", None)],
        )
        self.assertEqual(
            columns(get("trial")["outcome"]["changes"], "subject", "person"), [("make", "dev"), ("ls", "dev")]
        )
        self.assertEqual(
            sorted(columns(get("sessions"), "id", "tokens", "repository")),
            [("fed", 950, ""), ("s1", 23_200, "example.com/acme/app")],
        )
        self.assertEqual(len(get("sessions/s1")["todos"]), 2)
        self.assertEqual(columns(get("spend")["people"], "name", "total"), [("dev", 23_200), ("", 950)])
        asked = get("ledger?q=push&verdict=ask&person=dev")[0]
        self.assertEqual(columns([asked["answer"]], "status", "by"), [("approved", "reviewer")])
        self.assertEqual(len(get(f"approvals/{asked['entry']['request']}")["claims"]), 1)
        self.assertEqual(server.ok(token, "POST", "/v1/decide", {"command": "make"})["rule"], "fleet")

    def test_sqlite_of_version_3_and_its_runner(self):
        home, runner = Home(self.stack), Home(self.stack)
        restore("2/server", home, "server", "approvals")
        # Requests expire, so their copies are moved nine centuries on.
        for request in (home.root / "state/approvals").glob("*.json"):
            request.write_text(request.read_text().replace('_at":"20', '_at":"29'))
        server = Server(self.stack, home=home)
        self.opens_whole_at_version_3(server)

        # The server has taken a claim whose answer never arrived. The runner's note of it passes the call once.
        restore("2/runner", runner, "remote", "ledger")
        home.run("token", "remove", "ci")
        settings = {
            "version": 1,
            "url": server.url,
            "token_file": str(runner.write("token", server.token("ci", "runner"))),
        }
        runner.write("state/server.json", json.dumps(settings))
        self.assertEqual(json.loads(runner.run("sync", "--json")), {"shipped": 0})
        self.assertEqual(
            [runner.hook("git push", session_id="s1", cwd="/srv/app") is None for _ in range(2)], [True, False]
        )
        self.assertIn("[fleet]", runner.hook("make"))

    def test_postgresql_of_version_3(self):
        self.opens_whole_at_version_3(self.serve_dump("postgres-3.sql"))

    def test_postgresql_is_verified_and_never_falls_back_to_plain_text(self):
        postgres, home = Postgres(self.stack), Home(self.stack)
        url = postgres.database()
        home.env["CALLGATE_DATABASE"] = f"{url}?sslmode=require"
        self.assertIn("does not support TLS", home.run("token", "list", code=1))
        key, certificate = certify(postgres.folder)
        if postgres.user:
            shutil.chown(key, postgres.user)
        for setting in ("ssl = on", f"ssl_key_file = '{key}'", f"ssl_cert_file = '{certificate}'"):
            postgres.run("psql", url, "--command", f"ALTER SYSTEM SET {setting}")
        postgres.control("restart")
        self.assertIn("certificate", home.run("token", "list", code=1))
        home.env["SSL_CERT_FILE"] = str(certificate)
        self.assertTrue(home.run("token", "add", "ci", "--role", "runner").startswith("cgt_"))
