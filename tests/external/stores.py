"""The two ways to run a team server, for suites that must hold on both."""

import contextlib

from team import Home, Postgres, Server


class Team:
    """`server` takes the writes, and `replica` is asked about them. On the state folder they are one."""

    def serve(self, *options):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.server, self.replica = self.start(*options)
        self.admin = self.server.token("root", "admin")
        self.runner, self.approver = self.token("ci", "runner"), self.token("ann", "approver")
        self.desk = Home(self.stack)

    def token(self, name, role, **more):
        return self.server.ok(self.admin, "POST", "/v1/tokens", {"name": name, "role": role, **more})["token"]

    def get(self, path):
        return self.replica.ok(self.approver, "GET", f"/v1/{path}")

    def append(self, *entries):
        return self.server.ok(self.runner, "POST", "/v1/ledger", {"entries": list(entries)})

    def access(self, token):
        return "--server", self.replica.url, "--token-file", self.desk.write("token", token)

    def cli(self, *words, token=None, code=0):
        return self.desk.run(*words, *self.access(token or self.admin), code=code)

    def connected(self, token=None, person="dev"):
        home = Home(self.stack)
        home.env["CALLGATE_PERSON"] = person
        home.connect(self.server.url, token or self.runner)
        return home


class OnStateFolder(Team):
    def start(self, *options):
        server = Server(self.stack, None, *options)
        return server, server


class OnTwoReplicas(Team):
    @classmethod
    def setUpClass(cls):
        cls.postgres = Postgres(cls.enterClassContext(contextlib.ExitStack()))

    def start(self, *options):
        self.database = self.postgres.database()
        return Server(self.stack, self.database, *options), Server(self.stack, self.database, *options)
