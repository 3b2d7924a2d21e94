"""The server's figures in docs/performance.md. It needs CALLGATE, PostgreSQL and wrk, and takes some minutes."""

import contextlib
import re
import statistics
import subprocess
import time

from team import CALLGATE, Home, Postgres, Server

# Each connection is one runner.
LOAD = """
local count, thread = 0, math.random(1e9)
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
    ("POST", "/v1/ledger", '{"entries":[{"id":"COUNT","kind":"decision","session":"RUNNER"}]}'),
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
}


def median_time(work, rounds=41):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def load(server, token):
    for method, path, body in ROUTES:
        script = server.home.write("load.lua", LOAD % (token, method, body))
        words = ["wrk", "-t1", "-c200", "-d4s", "--timeout", "10s", "--latency", "-s", script, server.url + path]
        output = subprocess.check_output(words, text=True)
        assert "Non-2xx" not in output and "Socket errors" not in output, output
        rate, slowest = re.search(r"Requests/sec: +(\d+)", output)[1], re.search(r"99% +(\S+)", output)[1]
        print(f"  {method} {path:36}{rate:>7} a second, p99 {slowest}", flush=True)


def growth(server, token):
    def entry(at):
        command = f"{['git status', 'cargo test', 'cat'][at % 3]} dir{at % 1000}/file{at}"
        call, verdict = {"tool": "Bash", "args": {"command": command}}, "allow" if at % 50 else "deny"
        return {"id": str(at), "kind": "decision", "session": f"s{at // 200}", "verdict": verdict, "call": call}

    for at in range(20):
        server.ok(token, "POST", "/v1/approvals", {"tool": "t", "preview": "git push", "key": str(at), "scope": "t"})
    times = []
    for start, end in [(0, 100_000), (100_000, 1_000_000)]:
        for first in range(start, end, 1000):
            server.ok(token, "POST", "/v1/ledger", {"entries": [entry(at) for at in range(first, first + 1000)]})
        times.append([median_time(lambda path=path: server.ok(token, "GET", f"/v1/{path}")) for path in READS.values()])
    for name, small, large in zip(READS, *times, strict=True):
        print(
            f"  {name:14}{small * 1e3:6.1f} ms at 100,000, {large * 1e3:6.1f} ms at a million: {large / small:.2f}",
            flush=True,
        )


def hooks(stack, server):
    homes = [Home(stack), Home(stack)]
    homes[1].connect(server.url, server.token("bench", "runner"))

    def hook(home):
        return subprocess.run(
            [CALLGATE, "hook"], input=home.payload("ls").encode(), env=home.env, stdout=subprocess.PIPE, check=True
        )

    rounds = [[median_time(lambda home=home: hook(home), 1) for home in homes] for _ in range(500)]
    alone, connected = map(statistics.median, zip(*rounds, strict=True))
    print(f"An allowed hook with a server: {connected / alone:.2f} times one without", flush=True)


with contextlib.ExitStack() as outer:
    for store, database in [("PostgreSQL", Postgres(outer).database), ("The state folder", lambda: None)]:
        print(store)
        for measure in (load, growth):
            with contextlib.ExitStack() as stack:
                server = Server(stack, database(), "--rate", "1000000")
                measure(server, server.token("bench", "admin"))
    hooks(outer, Server(outer))
