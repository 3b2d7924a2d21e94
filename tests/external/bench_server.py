"""bench_server.py [OTHER-CALLGATE] gives the server's figures in docs/performance.md.

It needs CALLGATE, PostgreSQL and wrk, and takes some minutes.
"""

import contextlib
import functools
import re
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from team import CALLGATE, Home, Postgres, Server

ROUNDS = 5
FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)
# Each connection is one runner.
LOAD = """
local count, thread = 0, "%d"
request = function()
  count = count + 1
  local runner = "runner-" .. count %% 200
  wrk.headers["Authorization"], wrk.headers["X-Callgate-Runner"] = "Bearer %s", runner
  return wrk.format("%s", nil, nil, (([[%s]]):gsub("COUNT", thread .. "-" .. count):gsub("RUNNER", runner)))
end
"""
ROUTES = [
    ("GET", "/healthz", ""),
    ("POST", "/v1/heartbeat", '{"version":"1"}'),
    ("GET", "/v1/approvals?status=all&scope=s", ""),
    (
        "POST",
        "/v1/ledger",
        '{"entries":[{"id":"COUNT","kind":"decision","session":"RUNNER","person":"p","repository":"r"}]}',
    ),
    ("POST", "/v1/decide", '{"command":"git status","session":"RUNNER","workspace":"/w"}'),
]
READS = {
    "inbox": "approvals",
    "sessions": "sessions",
    "latest": "ledger",
    "common word": "ledger?q=git",
    "denials": "ledger?verdict=deny",
    "one session": "ledger?session=s7",
    "rare word": "ledger?q=file12345",
    "no match": "ledger?q=absent",
    "one in 1,000": "ledger?q=dir7",
    "a person": "ledger?person=p7",
    "a repository": "ledger?repository=r7",
    "a person's denials": "ledger?person=p7&verdict=deny",
    "a session's denials": "ledger?session=s7&verdict=deny",
    "a request's entries": "ledger?request=q5000",
    "one day": "ledger?since=2026-01-03&until=2026-01-04",
    "one day's denials": "ledger?since=2026-01-03&until=2026-01-04&verdict=deny",
    "forwards": "ledger?after=50000",
    "a session": "sessions/s7",
    "a person's sessions": "sessions?person=p7&limit=20",
    "leases": "leases",
    "a week's spend": "spend?since=2026-01-02&until=2026-01-08",
    "versions": "versions",
    "a difference": "versions/20?against=19",
    "a replay": "versions/20/replay?limit=500",
}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(works, rounds):
    """The median time of each."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return map(statistics.median, zip(*times, strict=True))


def hammer(server, token, route):
    """Gives the requests a second, and the 99th percentile of their times."""
    method, path, body = route
    script = server.home.write("load.lua", LOAD % (time.time_ns(), token, method, body))
    words = ["wrk", "-t1", "-c200", "-d3s", "--timeout", "10s", "--latency", "-s", script, server.url + path]
    output = subprocess.check_output(words, text=True)
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    return int(re.search(r"Requests/sec: +(\d+)", output)[1]), re.search(r"99% +(\S+)", output)[1]


def load(stack, database):
    """With another build named, the two take turns, so that a busy machine slows them alike."""
    servers = [start(stack, database, program) for program in [CALLGATE, *map(Path, sys.argv[1:2])]]
    for route in ROUTES:
        rounds = [[hammer(*server, route) for server in servers] for _ in range(ROUNDS)]
        (rate, slowest), *other = (statistics.median_low(results) for results in zip(*rounds, strict=True))
        against = "".join(f", {rate / other_rate:.2f} times the other's" for other_rate, _ in other)
        print(f"  {route[0]:4} {route[1]:36}{rate:>7} a second, p99 {slowest}{against}", flush=True)


def entry(at):
    """Of 20 people in 50 repositories, at 10,000 a day."""
    session = at // 200
    common = {"id": str(at), "time": (FIRST_DAY + timedelta(days=at / 10_000)).isoformat(), "session": f"s{session}"}
    common |= {"person": f"p{session % 20}", "repository": f"r{session % 50}"}
    if at % 10 == 9:
        return common | {"kind": "usage", "model": f"m{at % 3}", "usage": {"total": 900, "cost_usd": 0.01}}
    command = f"{['git status', 'cargo test', 'cat'][at % 3]} dir{at % 1000}/file{at}"
    call = {"tool": "Bash", "args": {"command": command}, "cwd": "/w", "workspace": ["/w"]}
    verdict = {"verdict": "allow"} if at % 50 else {"verdict": "deny", "request": f"q{at}"}
    return common | verdict | {"kind": "decision", "call": call}


def filled(stack, database, entries):
    """Gives a function that reads from a server with so many entries."""
    server, token = start(stack, database, CALLGATE)
    for at in range(20):
        server.ok(token, "POST", "/v1/approvals", {"tool": "t", "preview": "git push", "key": str(at), "scope": "t"})
        server.ok(token, "POST", "/v1/versions", f"floor = true\n# {at}")
    for first in range(0, entries, 1000):
        server.ok(token, "POST", "/v1/ledger", {"entries": [entry(at) for at in range(first, first + 1000)]})
    return lambda path: server.ok(token, "POST" if "replay" in path else "GET", f"/v1/{path}")


def growth(stack, database):
    """The two servers take turns."""
    readers = [filled(stack, database, entries) for entries in (100_000, 1_000_000)]
    for name, path in READS.items():
        small, large = in_turns([functools.partial(read, path) for read in readers], 101)
        figures = f"{small * 1e3:6.1f} ms at 100,000, {large * 1e3:6.1f} ms at a million"
        print(f"  {name:22}{figures}: {large / small:.2f}", flush=True)


def start(stack, database, program):
    server = Server(stack, database(), "--rate", "1000000", home=Home(stack, program))
    return server, server.token("bench", "admin")


def hooks(stack, server):
    homes = [Home(stack), Home(stack)]
    homes[1].connect(server.url, server.token("bench", "runner"))

    def hook(home):
        return subprocess.run(
            [CALLGATE, "hook"], input=home.payload("ls").encode(), env=home.env, stdout=subprocess.PIPE, check=True
        )

    alone, connected = in_turns([functools.partial(hook, home) for home in homes], 500)
    print(f"An allowed hook with a server: {connected / alone:.2f} times one without", flush=True)


with contextlib.ExitStack() as outer:
    for store, database in [("PostgreSQL", Postgres(outer).database), ("The state folder", lambda: None)]:
        print(store)
        for measure in (load, growth):
            with contextlib.ExitStack() as stack:
                measure(stack, database)
    hooks(outer, Server(outer))
