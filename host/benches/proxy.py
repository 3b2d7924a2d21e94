"""Times a real MCP server's round trip, directly, through a bare `cat` and through the proxy, in turns.

Usage: proxy.py CALLGATE MCP-SERVER-FILESYSTEM
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = 4000
TURN = 100


class Session:
    """The least client there can be, so that its own time does not flatter the ratio."""

    def __init__(self, words: list[str], folder: str) -> None:
        env = {"HOME": f"{folder}/home", "PATH": os.environ["PATH"]}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(words, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.times: list[float] = []
        about = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about})

    def ask(self, method: str, params: object) -> bytes:
        assert self.process.stdin and self.process.stdout
        line = json.dumps({"jsonrpc": "2.0", "id": len(self.times), "method": method, "params": params}) + "\n"
        start = time.perf_counter()
        self.process.stdin.write(line.encode())
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        self.times.append(time.perf_counter() - start)
        return reply


def main(callgate: str, server: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "notes.txt")
        file.write_text("hello\n" * 200)
        proxy = [callgate, "mcp", "--name", "fs", "--policy", "balanced", "--workspace", folder, "--"]
        starts = [[], ["sh", "-c", 'cat | "$@" | cat', "sh"], proxy]
        sessions = [Session([*start, server, folder], folder) for start in starts]
        for _ in range(CALLS // TURN):
            for session in sessions:
                for _ in range(TURN):
                    call = {"name": "read_text_file", "arguments": {"path": str(file)}}
                    assert b"hello" in session.ask("tools/call", call)
        for session in sessions:
            session.process.communicate()
        direct, copied, gated = (statistics.median(session.times) * 1e6 for session in sessions)
        print(f"direct {direct:.0f} µs; through cat {copied / direct - 1:+.1%}; the proxy {gated / direct - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
