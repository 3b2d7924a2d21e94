"""The server opens the databases of earlier releases whole, and reaches PostgreSQL by TLS."""

import contextlib
import shutil
import unittest
from pathlib import Path

from team import Home, Postgres, Server, certify

FIXTURES = Path(__file__).parents[1] / "fixtures"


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
        for folder in ("server", "approvals"):
            shutil.copytree(FIXTURES / "1" / folder, home.root / "state" / folder)
            for path in (home.root / "state" / folder).iterdir():
                path.chmod(0o600)
        self.opens_whole(Server(self.stack, home=home))

    def test_postgresql_of_version_1(self):
        postgres = Postgres(self.stack)
        url = postgres.database()
        dump = shutil.copyfile(FIXTURES / "postgres-1.sql", postgres.folder / "dump.sql")
        postgres.run("psql", url, "--set=ON_ERROR_STOP=1", "--file", dump)
        get = self.opens_whole(Server(self.stack, url))
        self.assertEqual(list(get("policy")["modules"]), ["guard"])
        self.assertEqual([request["status"] for request in get("approvals?status=all")], ["approved", "pending"])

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
