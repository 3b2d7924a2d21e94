"""The server's figures equal those of `report`, whatever happens to a session, its engine or its runner's token."""

import contextlib
import json
import sqlite3
import time
import unittest
from datetime import UTC, datetime, timedelta
from pathlib import Path

from team import Home, Postgres, Server, eventually

TESTS = Path(__file__).parents[1]
BEGAN = datetime.now(UTC) - timedelta(hours=30)


def stream(name):
    return (TESTS / "cases/streams" / f"{name}.jsonl").read_bytes()


def line(hour, **fields):
    return json.dumps({"timestamp": f"{BEGAN + timedelta(hours=hour):%FT%T}.000Z", **fields}) + "\n"


def claude(session, hour, output=100, **usage):
    """One turn. Its hour makes its id."""
    usage = {"input_tokens": 1000 + hour, "output_tokens": output, **usage}
    message = {"id": f"msg_{hour}", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": usage}
    return line(hour, type="assistant", sessionId=session, uuid=f"u{hour}", message=message)


def codex_start(hour, session, **more):
    start = line(hour, type="session_meta", payload={"id": session, "cwd": "/app", **more})
    return start + line(hour, type="turn_context", payload={"model": "gpt-5.5", "cwd": "/app"})


def codex(hour, running, last):
    counts = [{"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens} for tokens in (running, last)]
    info = dict(zip(("total_token_usage", "last_token_usage"), counts, strict=True))
    return line(hour, type="event_msg", payload={"type": "token_count", "info": info})


class Figures(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())

    def serve(self, database=None):
        self.server = Server(self.stack, database)
        self.runner, self.admin = self.server.token("ci", "runner"), self.server.token("root", "admin")

    def connected(self):
        home = Home(self.stack)
        home.connect(self.server.url, self.runner)
        return home

    def call(self, home, session, text, name=None):
        """Adds to a session's transcript, and has the session make a call."""
        path = home.root / "transcripts" / f"{name or session}.jsonl"
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(text)
        # Files are told apart by when they were made.
        time.sleep(0.02)
        self.assertIsNone(home.hook("ls", session_id=session, transcript_path=str(path)))

    def on_server(self):
        sessions = self.server.ok(self.admin, "GET", "/v1/sessions")
        figures = {row["id"]: (row["tokens"], round(row["usd"], 8)) for row in sessions}
        days = {}
        for hour in self.server.ok(self.admin, "GET", "/v1/costs?days=400"):
            day = f"{datetime.fromtimestamp(hour['time'], UTC):%F}"
            days[day] = days.get(day, 0) + hour["tokens"]
        return figures, {day: tokens for day, tokens in days.items() if tokens}

    def reported(self, home):
        home.env["TZ"] = "UTC"
        report = json.loads(home.run("report", "--json", home.root / "transcripts"))
        figures = {row["id"]: (row["usage"]["total"], round(row["usage"]["cost_usd"], 8)) for row in report["sessions"]}
        return figures, {row["day"]: row["usage"]["total"] for row in report["days"]}

    def agree(self, home, tokens):
        home.run("sync")
        figures, days = self.on_server()
        self.assertEqual((figures, days), self.reported(home))
        self.assertEqual({session: total for session, (total, _) in figures.items()}, tokens)

    def test_a_fork_counts_only_its_own_turns(self):
        self.serve()
        home = self.connected()
        self.call(home, "p1", codex_start(0, "p1") + codex(1, 1000, 1000) + codex(2, 3000, 2000))
        copied = codex_start(25, "p1") + codex(25, 1000, 1000) + codex(25, 3000, 2000)
        self.call(home, "f1", codex_start(25, "f1", forked_from_id="p1") + copied + codex(26, 3500, 500))
        self.call(home, "parent", claude("parent", 1) + claude("parent", 2))
        self.call(home, "unmarked", claude("unmarked", 1) + claude("unmarked", 2) + claude("unmarked", 27))
        self.call(home, "resumed", claude("parent", 2) + claude("resumed", 28))
        tokens = {"p1": 3000, "f1": 500, "parent": 2203, "unmarked": 1127, "resumed": 1128}
        self.agree(home, tokens)
        self.call(home, "parent", claude("parent", 3))
        self.call(home, "unmarked", claude("unmarked", 29))
        self.agree(home, tokens | {"parent": 3306, "unmarked": 2256})

    def test_counts_that_rise_stated_totals_and_a_session_that_is_forgotten(self):
        self.serve()
        home = self.connected()
        self.call(home, "s", claude("s", 1, output=1))
        copilot = json.loads(stream("copilot").splitlines()[0])["data"]["sessionId"]
        self.call(home, copilot, stream("copilot").decode())
        self.agree(home, {"s": 1002, copilot: 9450})
        self.call(home, "s", claude("s", 1, output=500) + claude("s", 26))
        self.agree(home, {"s": 2627, copilot: 9450})
        (home.root / "state/remote/cursor.json").unlink()
        (home.root / "transcripts/s.jsonl").rename(home.root / "transcripts/moved.jsonl")
        self.call(home, "s", claude("s", 27), name="moved")
        self.agree(home, {"s": 3754, copilot: 9450})

    def test_a_new_token_doubles_nothing_and_its_sessions_go_on(self):
        for database in (None, Postgres(self.stack).database()):
            self.serve(database)
            home = self.connected()
            self.call(home, "s", claude("s", 1) + claude("s", 2))
            self.agree(home, {"s": 2203})
            # Under another address, the whole ledger is sent again.
            home.connect(self.server.url + "/", self.server.token("renewed", "runner"))
            self.server.home.run("token", "remove", "ci")
            self.call(home, "s", claude("s", 3))
            self.agree(home, {"s": 3306})
            entries = self.server.ok(self.admin, "GET", "/v1/ledger")
            self.assertEqual(len(entries), len(home.run("ledger", "show", "--json").splitlines()))
            self.assertEqual(self.server.ok(self.admin, "GET", "/v1/sessions/s")["calls"], 2)

            def stored(token, **entry):
                batch = {"entries": [{"id": "1", **entry}]}
                return self.server.ok(token, "POST", "/v1/ledger", batch, X_Callgate_Runner="worker")["stored"]

            tokens = [self.server.token(name, "runner") for name in "abc"]
            self.assertEqual([stored(token, rule=rule) for token, rule in zip(tokens, "xyx", strict=True)], [1, 1, 0])

    def feed(self, session, text, start, end=None):
        fed = self.server.ok(self.runner, "POST", f"/v1/sessions/{session}/events?offset={start}", text[start:end])
        return fed["tokens"], round(fed["usd"], 8)

    def whole(self, text):
        usage = json.loads(self.server.home.run("report", "--json", "-", stdin=text.decode()))["usage"]
        return usage["total"], round(usage["cost_usd"], 8)

    def test_an_engine_swap_doubles_nothing(self):
        self.serve()
        home = self.server.home
        self.server.ok(self.admin, "PUT", "/v1/modules/old", (TESTS / "fixtures/release-1/engine.wasm").read_bytes())
        eventually(lambda: "old" in home.run("module", "list"))
        # The released engine does not see the advisor's request, which comes before the second turn.
        advisor = {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 7000, "output_tokens": 0}
        self.call(home, "s", claude("s", 1, iterations=[advisor]) + claude("s", 26))
        eventually(lambda: self.on_server()[0].get("s", [0])[0] == 2227)
        # The cut is in the middle of a line.
        text = stream("claude-stream")
        cut = text.index(b'"usage"', len(text) // 2)
        self.feed("fed", text, 0, cut)
        self.server.ok(self.admin, "DELETE", "/v1/modules/old")
        eventually(lambda: self.on_server()[0]["s"][0] != 2227)
        self.assertEqual(self.on_server()[0]["s"], self.reported(home)[0]["s"])
        self.assertEqual(self.on_server()[0]["s"][0], 9227)
        self.assertEqual(self.feed("fed", text, cut), self.whole(text))

    def test_a_stream_whose_engine_is_gone_is_counted_once(self):
        self.serve()
        texts = {
            "claude": stream("claude-stream"),
            "codex": (codex_start(0, "c") + codex(1, 1000, 1000) + codex(2, 3000, 2000)).encode(),
        }
        texts["codex"] += (codex_start(3, "c") + codex(3, 3500, 500)).encode()
        cuts = {
            "claude": texts["claude"].index(b'{"type":"user"', 9000),
            "codex": texts["codex"].rindex(b"session_meta"),
        }
        cuts["codex"] = texts["codex"].rindex(b"\n", 0, cuts["codex"]) + 1
        for name, text in texts.items():
            self.assertGreater(self.feed(name, text, 0, cuts[name])[0], 0)
        # So it is after an upgrade: the snapshots are of an engine that the server does not have.
        with contextlib.closing(sqlite3.connect(self.server.home.root / "state/server/server.sqlite")) as store, store:
            store.execute("UPDATE sessions SET snapshot = 'AAAA' || snapshot")
        for name, text in texts.items():
            self.feed(name, text, cuts[name], cuts[name] + 300)
            self.assertEqual(self.feed(name, text, cuts[name] + 300), self.whole(text), name)
