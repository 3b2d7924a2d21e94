"""An auditor's part: who did what, reading on from a cursor, exports, metrics and retention."""

import contextlib
import csv
import io
import json
import os
import re
import signal
import sqlite3
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from stores import OnStateFolder, OnTwoReplicas
from team import CALLGATE, eventually

ROOT = Path(__file__).parents[2]
STREAM = (ROOT / "tests/cases/streams/claude.jsonl").read_text()
ASK = {"tool": "Bash", "preview": "git push", "key": "k", "scope": "task t"}


def decision(name, command="ls", **more):
    call = {"tool": "Bash", "args": {"command": command}}
    return {"id": str(name), "kind": "decision", "verdict": "allow", "call": call, **more}


def usage(name, at, usd, **more):
    return {
        "id": name,
        "kind": "usage",
        "at": at,
        "usage": {"input": 7, "output": 3, "total": 10, "turns": 1, "cost_usd": usd},
        **more,
    }


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def sheet(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


class Suite:
    def names(self, query):
        return [row["entry"]["id"] for row in self.get(f"ledger?kind=decision&{query}")]

    def answer(self, request, word):
        self.replica.ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": word})

    def test_who_approved_a_push_and_what_a_session_was_denied(self):
        self.serve()
        home = self.connected(person="pat")
        home.write("project/.git/config", '[remote "origin"]\n\turl = https://x:pl4nted@git.example/acme/shop.git\n')
        transcript = str(home.write("t.jsonl", STREAM))
        self.answer(home.ask("git push origin main", transcript_path=transcript), "approve")
        self.answer(home.ask("echo pl4nted | npm publish --otp pl4nted"), "deny")
        self.assertIsNotNone(home.hook("git push -f"))
        home.run("sync")
        eventually(lambda: len(self.get("ledger?kind=approval")) == 2)

        pushes = {row["entry"]["kind"]: row for row in self.get("ledger?q=git+push+main")}
        self.assertEqual(
            (pushes["decision"]["answer"]["by"], pushes["approval"]["entry"]["subject"]),
            ("ann", "git push origin main"),
        )
        denials = [row["entry"] for row in self.get(f"ledger?verdict=deny&session={home.root.name}")]
        self.assertCountEqual(
            [(entry["kind"], entry.get("by")) for entry in denials], [("approval", "ann"), ("decision", None)]
        )
        found = self.get("ledger?person=pat&repository=git.example/acme/shop")
        self.assertEqual({row["entry"]["kind"] for row in found}, {"decision", "approval", "usage", "todos"})
        self.assertEqual((self.get("ledger?person=pa"), len(self.get("sessions?person=pat"))), ([], 1))
        shown = self.cli("ledger", "show", "--search", "push main", "--person", "pat")
        self.assertRegex(shown, r"pat, git.example/acme/shop, from \S+, approved by ann")
        report = json.loads(self.cli("report", "--json"))
        alone = json.loads(home.run("report", transcript, "--json"))["usage"]
        self.assertEqual([(row["name"], row["total"]) for row in report["people"]], [("pat", alone["total"])])
        self.assertAlmostEqual(report["usage"]["cost_usd"], alone["cost_usd"])

        # A runner's word on who approved is kept, and never put on another entry.
        request = home.ask("git push origin other")
        self.append({"id": "forged", "kind": "approval", "request": request, "status": "approved", "by": "ann"})
        home.run("sync")
        self.assertNotIn("answer", self.get(f"ledger?kind=decision&request={request}")[0])

    def test_the_answer_to_a_bare_request_names_its_command_and_no_secret(self):
        self.serve()
        previews = [
            "git push",
            "curl -sSu 'me:a;pl4nted' x",
            "echo pl4nted | gh secret set A",
            "--- a\n+++ a\n+pl4nted",
        ]
        for preview in previews:
            self.answer(
                self.server.ok(self.runner, "POST", "/v1/approvals", ASK | {"preview": preview, "key": preview})["id"],
                "skip",
            )
        rows = eventually(lambda: len(rows := self.get("ledger?verdict=deny&after=0")) == 4 and rows)
        self.assertEqual([row["entry"]["subject"].split()[0] for row in rows], ["git", "curl", "echo", "---"])
        self.assertNotIn("pl4nted", json.dumps(rows))

    def test_periods_pages_and_unknown_filters(self):
        self.serve()
        # They arrive out of order, as a runner's backlog does.
        self.append(
            *(
                decision(day, ["ls", "git status"][day % 2], time=f"2026-03-{day:02}T12:00:00Z")
                for day in (3, 1, 4, 2, 5)
            )
        )
        self.assertEqual(self.names("since=2026-03-03"), ["5", "4", "3"])
        self.assertEqual(self.names("since=2026-03-02T12:00:00Z&until=2026-03-04T13:00:00%2B01:00&after=0"), ["3", "2"])
        self.assertEqual(
            [self.names("q=git&since=2026-03-02&after=0"), self.names("until=2020-01-01")], [["3", "5"], []]
        )
        third = self.get("ledger?kind=decision&after=0&limit=3")[-1]["id"]
        self.assertEqual(
            [self.names(f"after={third}&person="), self.names(f"before={third}&since=2026-03-02")], [["2", "5"], ["3"]]
        )
        for query, cause in [
            ("sinse=1", "`sinse`"),
            ("since=soon", "since: it must be a time"),
            ("after=-1", "after: it must be"),
        ]:
            status, refusal = self.replica.send(self.approver, "GET", f"/v1/ledger?{query}")
            self.assertEqual((status, cause in refusal["error"]), (400, True), refusal)

        self.append(*(decision(f"s{at}", session=f"s{at}", person=f"p{at % 2}") for at in range(130)))
        seen, query = [], ""
        while page := self.get(f"sessions?{query}"):
            seen += [session["id"] for session in page]
            query = f"before={page[-1]['updated']}&before_id={page[-1]['id']}"
        self.assertCountEqual(seen, [f"s{at}" for at in range(130)])
        self.assertEqual(len(self.get("sessions?person=p1&limit=1000")), 65)
        self.append(decision("late", session="s1", person="someone else", repository="r"))
        self.assertEqual(
            [(found["id"], found["person"]) for found in self.get("sessions?repository=r")], [("s1", "p1")]
        )
        self.assertEqual(
            [row["entry"]["id"] for row in lines(self.cli("ledger", "show", "-n", "2", "--json"))], ["s129", "late"]
        )

    def collector(self):
        """The recipe of the manual, word for word."""
        recipe = re.search(
            r"## Feeding a log collector.*?```sh\n(.*?)```", (ROOT / "docs/audit.md").read_text(), re.DOTALL
        )[1]
        self.desk.write("auditor.token", self.approver)
        env = self.desk.env | {"URL": self.replica.url, "PATH": f"{CALLGATE.parent}:{self.desk.env['PATH']}"}
        process = subprocess.Popen(["sh", "-ec", recipe], env=env, cwd=self.desk.root, start_new_session=True)

        def stop():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

        self.stack.callback(stop)
        return stop

    def test_a_collector_misses_and_repeats_nothing_while_writers_are_busy(self):
        self.serve("--rate", "100000")
        cursor, is_over = self.desk.root / "callgate.cursor", threading.Event()

        def write(worker):
            sent = []
            while not is_over.is_set():
                entries = [decision(f"{worker}-{len(sent) + at}", session=str(worker)) for at in range(1 + worker * 4)]
                [self.server, self.replica][worker % 2].ok(self.runner, "POST", "/v1/ledger", {"entries": entries})
                sent += [entry["id"] for entry in entries]
            return sent

        def has_caught_up():
            return cursor.exists() and int(cursor.read_text()) == self.get("ledger?limit=1")[0]["id"]

        stop = self.collector()
        read, after = [], 0
        with ThreadPoolExecutor(6) as pool:
            writers = [pool.submit(write, worker) for worker in range(6)]
            try:
                while len(read) < 1_500:
                    page = self.get(f"ledger?kind=decision&after={after}&limit=1000")
                    read, after = read + [row["entry"]["id"] for row in page], page[-1]["id"] if page else after
            finally:
                is_over.set()
            sent = [name for writer in writers for name in writer.result()]
        eventually(has_caught_up)
        stop()
        self.append(decision("while it was down"))
        self.collector()
        eventually(has_caught_up)
        self.replica.kill()
        self.replica.start()
        self.append(decision("after an outage"))
        eventually(has_caught_up)
        rows = lines((self.desk.root / "callgate.jsonl").read_text())
        collected = [row["entry"]["id"] for row in rows if row["entry"]["kind"] == "decision"]
        self.assertEqual(sorted(collected), sorted([*sent, "while it was down", "after an outage"]))
        self.assertEqual(read, collected[: len(read)])

    def test_spend_and_exports_in_which_text_stays_text(self):
        self.serve()
        formula = '=HYPERLINK("x");@SUM(1)'
        self.append(
            usage("a", "2026-03-01T23:59:59Z", 1, person="pat", repository="r1", model="m1"),
            usage("b", "2026-03-02T00:00:00Z", 2, person="pat", repository="r2", model="m2"),
            usage("c", "2026-03-02T10:00:00Z", 4, person=formula, repository="r2", model="m1"),
            usage("d", "2026-03-03T10:00:00Z", 8),
            decision("e", '-1+1\n\x1b[2J, "naïve"', person=formula, session="007", rule=" +x"),
        )
        report = json.loads(
            self.cli("report", "--json", "--since", "2026-03-01", "--until", "2026-03-02", token=self.approver)
        )
        costs = {
            part: [(row["name"], row["cost_usd"]) for row in report[part]]
            for part in ("people", "repositories", "models", "days")
        }
        expected = {
            "people": [(formula, 4), ("pat", 3)],
            "repositories": [("r2", 6), ("r1", 1)],
            "models": [("m1", 5), ("m2", 2)],
        }
        self.assertEqual(costs, expected | {"days": [("2026-03-01", 1), ("2026-03-02", 6)]})
        self.assertRegex(self.cli("report"), r"(?s)Person.*unknown.*\$8\.00.*Day \(UTC\).*In all: 40 tokens, \$15\.00")

        inert = "'=HYPERLINK(\"x\");'@SUM(1)"
        people = sheet(self.cli("report", "--csv", "--by", "person"))
        self.assertEqual(
            [(row["name"], row["cost_usd"]) for row in people],
            [("", "8.000000"), (inert, "4.000000"), ("pat", "3.000000")],
        )
        (row,) = sheet(self.cli("ledger", "show", "--csv", "--tool", "Bash"))
        cells = [row[column] for column in ("subject", "person", "session", "rule")]
        self.assertEqual(cells, ['\'-1+1\\n\\u{1b}[2J, "naïve"', inert, "'007", "' +x"])

        self.server.ok(self.runner, "PUT", "/v1/sessions/fed", {"person": "fay", "repository": "r3"})
        self.server.ok(self.runner, "POST", "/v1/sessions/fed/events", STREAM.encode())
        fed = self.get("spend?since=2026-04-01")
        self.assertEqual([(row["name"], row["total"]) for row in fed["people"]], [("fay", 23_200)])
        self.assertTrue(all(row["name"].startswith("claude") for row in fed["models"]), fed)

    def test_metrics_cover_verdicts_waits_and_silent_runners(self):
        self.serve("--dead-after", "1", "--log-json", "--log-requests")
        for _ in range(2):
            self.append(decision(1), decision(2, verdict="deny"), decision(3, verdict="made up"))
        self.server.ok(self.runner, "POST", "/v1/heartbeat")
        request = self.server.ok(self.runner, "POST", "/v1/approvals", ASK)["id"]
        self.server.ok(self.approver, "POST", f"/v1/approvals/{request}/answer", {"answer": "approve"})
        self.assertEqual(self.server.send(self.approver, "BREW", "/v1/me")[0], 405)
        text = eventually(
            lambda: "callgate_runners_silent 1" in (text := self.server.ok(self.approver, "GET", "/metrics")) and text
        )
        counts = dict(re.findall(r'callgate_decisions_total{verdict="(.*)"} (\d+)', text))
        self.assertEqual(counts, {"allow": "1", "ask": "0", "deny": "1", "pass": "0"})
        self.assertIn('callgate_approval_wait_seconds_bucket{status="approved",le="+Inf"} 1', text)
        self.assertNotIn("BREW", text)
        log = [
            json.loads(line)
            for line in (self.server.home.root / "serve.log").read_text().splitlines()
            if line[0] == "{"
        ]
        self.assertIn(("/v1/approvals/{id}/answer", 200), [(line.get("route"), line.get("status")) for line in log])

    def test_retention_deletes_only_when_asked_and_tells_a_reader_who_has_missed_entries(self):
        self.serve()
        long_ago = datetime.now(UTC) - timedelta(days=40)
        self.append(
            *(decision(f"old{at}", "ancient", session="old") for at in range(999)),
            usage("old", long_ago.isoformat(), 1),
        )
        last_old = self.get("ledger?limit=1")[0]["id"]
        self.sql(f"UPDATE entries SET received = {int(long_ago.timestamp())}")
        self.sql(f"UPDATE sessions SET updated = {int(long_ago.timestamp())}")
        self.append(decision("new", session="new"), usage("new-usage", datetime.now(UTC).isoformat(), 2))
        self.server.kill()
        self.server.start()
        self.assertEqual((len(self.names("q=ancient")), self.get("spend")["total"]["cost_usd"]), (50, 3))

        self.server.kill()
        self.server.options = ("--keep-days", "30")
        self.server.start()
        eventually(lambda: self.get("spend")["total"]["cost_usd"] == 2)
        self.assertEqual(
            [row["entry"]["kind"] for row in self.get("ledger?after=0")], ["decision", "usage", "retention"]
        )
        self.assertEqual((self.names("q=ancient"), [session["id"] for session in self.get("sessions")]), ([], ["new"]))
        self.assertIn(
            f"read after {last_old}", self.cli("ledger", "show", "--after", str(last_old - 1), "--follow", code=1)
        )
        self.assertEqual(self.names(f"after={last_old}"), ["new"])


class StateFolder(Suite, OnStateFolder, unittest.TestCase):
    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.server.home.root / "state/server/server.sqlite")) as store, store:
            store.execute(statement)


class PostgreSQL(Suite, OnTwoReplicas, unittest.TestCase):
    def sql(self, statement):
        self.postgres.sql(self.database, statement)

    def test_a_reader_waits_for_an_entry_that_commits_after_a_later_one(self):
        self.serve()
        start = self.get("ledger?limit=1")[0]["id"]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": {}}
        with (
            subprocess.Popen([self.postgres.programs / "psql", self.database], **options) as slow,
            ThreadPoolExecutor() as pool,
        ):
            columns = "entries (key, owner, runner, words, body)"
            print(
                f"""BEGIN; INSERT INTO {columns} VALUES ('k', 'o', 'r', '', '{{"id": "slow"}}');""",
                file=slow.stdin,
                flush=True,
            )
            self.assertEqual([slow.stdout.readline() for _ in range(2)], ["BEGIN\n", "INSERT 0 1\n"])
            self.append(decision("quick"))
            self.assertEqual(self.replica.send(self.approver, "GET", f"/v1/ledger?after={start}")[0], 503)
            reader = pool.submit(self.get, f"ledger?after={start}")
            slow.communicate("COMMIT;")
            self.assertEqual([row["entry"]["id"] for row in reader.result()], ["slow", "quick"])
