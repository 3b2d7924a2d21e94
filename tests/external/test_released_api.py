"""Today's server answers what a runner of the first release sent, as that release's own OpenAPI document says."""

import json
import unittest
from pathlib import Path

import jsonschema
from stores import OnStateFolder, OnTwoReplicas

FIXTURES = Path(__file__).parents[1] / "fixtures/release-1"
RELEASED = json.loads((FIXTURES / "openapi.json").read_text())
# It connects, asks about a push, spends the approval and ships its ledger. REQUEST stands for the server's id.
SENT = [json.loads(line) for line in (FIXTURES / "runner.jsonl").read_text().splitlines()]


def names(operation):
    return {parameter["name"] for parameter in operation.get("parameters", [])}


class Suite:
    def check(self, method, route, reply):
        schema = RELEASED["paths"][route][method.lower()]["responses"]["2XX"]["content"]["application/json"]["schema"]
        jsonschema.validate(reply, schema | {"components": RELEASED["components"]})

    def test_its_runner_is_served(self):
        self.serve()
        request = ""
        for sent in SENT:
            route = sent["path"].split("?")[0].replace("REQUEST", "{id}")
            path = sent["path"].replace("REQUEST", request)
            reply = self.server.ok(self.runner, sent["method"], path, sent["body"], X_Callgate_Runner=sent["runner"])
            self.check(sent["method"], route, reply)
            if (sent["method"], route) == ("POST", "/v1/approvals"):
                request = reply["id"]
                self.replica.ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": "approve"})
        self.assertEqual([row["entry"]["verdict"] for row in self.get("ledger?kind=decision")], ["allow", "ask"])
        for path in ["ledger", "costs?days=400", "sessions", "runners", "policy", "me"]:
            self.check("GET", f"/v1/{path.split('?')[0]}", self.get(path))

    def test_every_route_keeps_its_roles_and_parameters(self):
        self.serve()
        paths = self.get("openapi.json")["paths"]
        for path, methods in RELEASED["paths"].items():
            for method, released in methods.items():
                today = paths[path][method]
                self.assertEqual(today.get("x-roles"), released.get("x-roles"), path)
                self.assertLessEqual(names(released), names(today), path)


class StateFolder(Suite, OnStateFolder, unittest.TestCase):
    pass


class PostgreSQL(Suite, OnTwoReplicas, unittest.TestCase):
    pass
