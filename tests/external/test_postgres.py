"""PostgreSQL as providers offer it: by their URLs, with TLS, behind PgBouncer, and now and then away."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from team import CALLGATE, Bouncer, Home, Postgres, Server, eventually

ASK = {"tool": "Bash", "preview": "git push", "key": "k", "scope": "task t"}
UNTRUSTED, MISNAMED = "invalid peer certificate", "not valid for name"


class Urls(unittest.TestCase):
    """The user `tls` has a password and needs TLS, `plain` must not use it, and `owner` shows a certificate."""

    @classmethod
    def setUpClass(cls):
        stack = cls.enterClassContext(contextlib.ExitStack())
        cls.postgres, cls.home = Postgres(stack), Home(stack)
        cls.admin, cls.folder = cls.postgres.database(), cls.postgres.folder
        cls.certify("ca", "authority")
        cls.certify("stranger", "authority")
        cls.certify("named", "127.0.0.1", "ca", "subjectAltName=DNS:localhost")
        cls.certify("common", "localhost", "ca")
        cls.certify("own", "localhost")
        cls.certify("owner", "owner", "ca")
        for user in ("tls", "plain", "owner"):
            cls.postgres.sql(cls.admin, f"CREATE ROLE {user} SUPERUSER LOGIN PASSWORD 'p?w/d'")
        rules = ["host all test", "hostnossl all plain", "hostssl all tls", "hostssl all owner"]
        methods = ["trust", "trust", "scram-sha-256", "cert"]
        lines = [f"{rule} 127.0.0.1/32 {method}\n" for rule, method in zip(rules, methods, strict=True)]
        (cls.folder / "data/pg_hba.conf").write_text("".join(lines))

    @classmethod
    def certify(cls, name, common_name, authority=None, *extensions):
        words = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        words += ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={common_name}"]
        if authority:
            words += ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", "-addext", "basicConstraints=CA:FALSE"]
        for extension in extensions:
            words += ["-addext", extension]
        subprocess.run(words, cwd=cls.folder, user=cls.postgres.user, check=True, capture_output=True)

    def show(self, name):
        files = {"key": f"{name}.key", "cert": f"{name}.crt", "ca": "ca.crt"}
        settings = "".join(f"ssl_{kind}_file = '{self.folder / file}'\n" for kind, file in files.items())
        (self.folder / "data/postgresql.auto.conf").write_text(f"ssl = on\n{settings}")
        self.postgres.control("restart")

    def url(self, query, host="localhost", user="tls:p%3Fw%2Fd"):
        return f"postgresql://{user}@{host}:{self.postgres.port}/d1?{query}"

    def check(self, *cases, **env):
        """Each case is a URL, and a part of its error or else None."""
        for url, error in cases:
            with self.subTest(url):
                options = {"env": self.home.env | env, "cwd": self.folder, "capture_output": True, "text": True}
                done = subprocess.run([CALLGATE, "token", "list", "--database", url], check=False, **options)
                self.assertEqual(done.returncode, 1 if error else 0, done.stderr)
                self.assertIn(error or "", done.stderr)
                self.assertNotRegex(done.stderr, "p%3Fw|p\\?w")

    def test_each_mode_checks_what_it_says(self):
        self.show("named")
        url, by_address = self.url, "127.0.0.1"
        saved = self.folder / "saved by notepad.crt"
        saved.write_bytes(b"\xef\xbb\xbf" + (self.folder / "ca.crt").read_bytes().replace(b"\n", b"\r\n"))
        pairs = f"host=localhost port={self.postgres.port} dbname=d1 user=tls password='p?w/d'"
        self.check(
            (url("sslmode=verify-full&sslrootcert=ca.crt"), None),
            (url("sslmode=verify-full&sslrootcert=saved%20by%20notepad.crt", user="tls:p?w/d"), None),
            (f"{pairs} sslmode = verify-full sslrootcert='{saved}'\r\n", None),
            (url("sslmode=verify-full&sslrootcert=ca.crt", by_address), MISNAMED),
            (url("sslmode=verify-full&sslrootcert=stranger.crt"), UNTRUSTED),
            (url("sslmode=verify-ca&sslrootcert=ca.crt", by_address), None),
            (url("sslmode=verify-ca&sslrootcert=stranger.crt", by_address), UNTRUSTED),
            (url("sslmode=require&sslrootcert=ca.crt&channel_binding=require", by_address), None),
            (url("sslmode=require&sslrootcert=stranger.crt"), UNTRUSTED),
            (url("sslrootcert=ca.crt&pgbouncer=true&connect_timeout=9&keepalives_count=3&gssencmode=disable"), None),
            (url("sslrootcert=ca.crt&ssl_max_protocol_version=TLSv1.2&sslsni=0&application_name=a@b"), None),
            (url("sslrootcert=ca.crt&sslcert=owner.crt&sslkey=owner.key", user="owner"), None),
            (url("sslrootcert=ca.crt", user="owner"), "requires a valid client certificate"),
            (url("sslrootcert=ca.crt&channel_binding=require", user="test"), "channel binding"),
            (url("sslmode=require"), "Name the authority's file with `sslrootcert=`"),
            (url("sslmode=verify-ca"), UNTRUSTED),
            (url("sslrootcert=system"), UNTRUSTED),
            (url("", user="plain"), None),
            (url("sslmode=disable&sslrootcert=missing.crt", user="plain"), None),
        )
        self.check(
            (url("sslmode=verify-full&sslrootcert=system"), None),
            (url("sslmode=verify-full"), None),
            (url("sslmode=require&channel_binding=require"), None),
            (url("ssl=true"), None),
            (url("sslmode=require", by_address), MISNAMED),
            (url("sslmode=verify-ca", by_address), MISNAMED),
            (url("sslmode=verify-full&sslrootcert=stranger.crt"), UNTRUSTED),
            SSL_CERT_FILE="ca.crt",
        )
        self.check((url("sslmode=verify-full"), None), PGSSLROOTCERT="ca.crt")
        elsewhere = self.folder / "home/.postgresql"
        elsewhere.mkdir(parents=True)
        shutil.copy(self.folder / "ca.crt", elsewhere / "root.crt")
        self.check((url("sslmode=verify-full"), None), (url("sslmode=require"), UNTRUSTED), HOME=str(elsewhere.parent))

    def test_the_certificates_of_postgresqls_manual(self):
        for shown, authority in [("common", "ca"), ("own", "own")]:
            self.show(shown)
            self.check(
                (self.url(f"sslmode=verify-full&sslrootcert={authority}.crt"), None),
                (self.url(f"sslmode=verify-full&sslrootcert={authority}.crt", "127.0.0.1"), MISNAMED),
                (self.url("sslmode=verify-ca&sslrootcert=stranger.crt"), UNTRUSTED),
            )

    def test_a_revoked_certificate_is_refused(self):
        self.show("named")
        (self.folder / "index").write_text("")
        (self.folder / "number").write_text("01\n")
        settings = "database = index\ncrlnumber = number\ndefault_md = sha256\ndefault_crl_days = 1\n"
        (self.folder / "ca.cnf").write_text(f"[ca]\ndefault_ca = own\n[own]\n{settings}")
        for words in (["-gencrl", "-out", "before.crl"], ["-revoke", "named.crt"], ["-gencrl", "-out", "after.crl"]):
            authority = ["openssl", "ca", "-config", "ca.cnf", "-cert", "ca.crt", "-keyfile", "ca.key"]
            subprocess.run([*authority, *words], cwd=self.folder, check=True, capture_output=True)
        self.check(
            (self.url("sslmode=verify-ca&sslrootcert=ca.crt&sslcrl=before.crl", "127.0.0.1"), None),
            (self.url("sslmode=verify-ca&sslrootcert=ca.crt&sslcrl=after.crl", "127.0.0.1"), "Revoked"),
        )

    def test_a_bad_url_is_refused_by_its_cause(self):
        self.check(
            (self.url("sslmode=verify_full"), "`sslmode` must be"),
            (self.url("sslmode=verify-ca&sslrootcert=system"), "needs `sslmode=verify-full`"),
            (self.url("sslmode=verify-full&sslrootcert=missing.crt"), "missing.crt: No such file"),
            (self.url("sslmode=verify-full&sslrootcert=ca.key"), "holds no certificate"),
            (self.url("sslcert=owner.crt"), "go together"),
            (self.url("require_auth=md5"), "does not support its parameter `require_auth`"),
            (self.url("gssencmode=require"), "no GSSAPI"),
            (self.url("channel_binding=yes"), "`channel_binding`"),
            (self.url("ssl_max_protocol_version=TLSv1.1"), "neither"),
            (self.url("sslmode"), "write it as"),
            ("jdbc:" + self.url("sslmode=require"), "write it as"),
        )


class Pooled(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.postgres = Postgres(self.stack)

    def test_replicas_work_through_pgbouncer_and_leave_nothing_in_its_sessions(self):
        database, homes = Bouncer(self.stack, self.postgres).database(), [Home(self.stack), Home(self.stack)]
        with ThreadPoolExecutor(8) as pool:
            replicas = list(pool.map(lambda home: Server(self.stack, database, home=home), homes))
            runner, admin = replicas[0].token("ci", "runner"), replicas[1].token("root", "admin")

            def post(at, path, body):
                return replicas[at % 2].send(runner, "POST", path, body)

            (request,) = set(pool.map(lambda at: post(at, "/v1/approvals", ASK)[1]["id"], range(16)))
            path = f"/v1/approvals/{request}"
            time.sleep(0.5)
            with contextlib.closing(replicas[0].events(admin)) as events:
                self.assertEqual(next(events), "changed")
                waiter = pool.submit(replicas[0].ok, runner, "GET", f"{path}?wait=30")
                replicas[1].ok(admin, "POST", f"{path}/answer", {"answer": "approve"})
                self.assertEqual((waiter.result()["status"], next(events)), ("approved", "changed"))
            claims = pool.map(lambda at: post(at, f"{path}/claim", {"id": str(at)})[0], range(16))
            self.assertEqual(sorted(claims), [200] + [409] * 15)
            batches = [{"entries": [{"id": f"{at // 2}", "kind": "decision", "rule": "r"}]} for at in range(100)]
            receipts = pool.map(lambda at: post(at, "/v1/ledger", batches[at])[1]["stored"], range(100))
            self.assertEqual(sum(receipts), 50)
            self.assertEqual(len(replicas[1].ok(admin, "GET", "/v1/ledger?rule=r&limit=99")), 50)

        # PgBouncer itself sets each client's application name.
        left = """SELECT pg_backend_pid(),
            (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name')
            + (SELECT count(*) FROM pg_listening_channels()) + (SELECT count(*) FROM pg_prepared_statements)
            + (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""
        backends = {}
        eventually(lambda: backends.update([self.postgres.sql(database, left).split("|")]) or len(backends) == 2)
        self.assertEqual(list(backends.values()), ["0", "0"])

    def test_readiness_fails_while_the_database_is_away_or_silent(self):
        database = self.postgres.database()
        server = Server(self.stack, database)

        def statuses():
            return [server.send(None, "GET", path)[0] for path in ("/healthz", "/readyz")]

        self.assertEqual(statuses(), [200, 200])
        self.postgres.control("stop")
        self.assertEqual(statuses(), [200, 503])
        self.postgres.control("start")
        self.assertEqual(statuses(), [200, 200])

        own = [int((self.postgres.folder / "data/postmaster.pid").read_text().split()[0])]
        own += map(
            int, self.postgres.sql(database, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").split()
        )
        with contextlib.ExitStack() as frozen:
            for pid in own:
                os.kill(pid, signal.SIGSTOP)
                frozen.callback(os.kill, pid, signal.SIGCONT)
            self.assertEqual(statuses(), [200, 503])
        eventually(lambda: statuses() == [200, 200])
