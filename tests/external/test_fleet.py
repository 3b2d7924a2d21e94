"""Two replicas on PostgreSQL, while they and the database are killed."""

import contextlib
import http.client
import itertools
import json
import threading
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from team import Home, Postgres, Server, eventually


class Fleet(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.postgres = Postgres(self.stack)
        database, homes = self.postgres.database(), [Home(self.stack), Home(self.stack)]
        with ThreadPoolExecutor() as pool:
            self.replicas = list(pool.map(lambda home: Server(self.stack, database, home=home), homes))
        self.runner, self.approver = (
            self.replicas[0].token("ci", "runner"),
            self.replicas[1].token("reviewer", "approver"),
        )

    def test_kills_and_restarts_lose_and_double_nothing(self):
        is_over, turns = threading.Event(), itertools.count()

        def send(token, path, body):
            while True:
                with contextlib.suppress(OSError, http.client.HTTPException, json.JSONDecodeError):
                    status, reply = self.replicas[next(turns) % 2].send(token, "POST", path, body)
                    if status not in (429, 503):
                        return status, reply
                time.sleep(0.05)

        def work(worker):
            done = []
            while not is_over.is_set():
                name = f"{worker}-{len(done)}"
                entries = [{"id": f"{name}-{at}", "kind": "decision", "session": "s"} for at in range(5)]
                self.assertEqual(send(self.runner, "/v1/ledger", {"entries": entries})[0], 200)
                _, request = send(
                    self.runner, "/v1/approvals", {"tool": "t", "preview": "", "key": name, "scope": name}
                )
                path = f"/v1/approvals/{request['id']}"
                status, reply = send(self.approver, f"{path}/answer", {"answer": "approve"})
                self.assertTrue(status == 200 or "already approved" in reply["error"], reply)
                self.assertEqual([send(self.runner, f"{path}/claim", {"id": claim})[0] for claim in "ab"], [200, 409])
                done.append(request["id"])
            return done

        with ThreadPoolExecutor(8) as pool:
            workers = [pool.submit(work, worker) for worker in range(8)]
            try:
                for replica in [*self.replicas, *self.replicas]:
                    time.sleep(0.7)
                    replica.kill()
                    replica.start()
                    time.sleep(0.7)
                    self.postgres.control("restart")
                time.sleep(1)
            finally:
                is_over.set()
            requests = [request for worker in workers for request in worker.result()]

        eventually(lambda: self.replicas[0].send(self.approver, "GET", "/v1/approvals") == (200, []))
        entries, before = [], 10**15
        while rows := self.replicas[0].ok(self.approver, "GET", f"/v1/ledger?limit=1000&before={before}"):
            entries, before = entries + [row["entry"] for row in rows], rows[-1]["id"]
        self.assertGreater(len(requests), 50)
        self.assertEqual(
            Counter(entry["kind"] for entry in entries), {"decision": 5 * len(requests), "approval": len(requests)}
        )
        self.assertEqual(sorted(entry["request"] for entry in entries if "request" in entry), sorted(requests))
        self.assertEqual(self.replicas[0].ok(self.approver, "GET", "/v1/sessions/s")["calls"], 5 * len(requests))
