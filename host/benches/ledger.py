"""ledger.py CALLGATE times `ledger show -n 20` on ledgers that each are ten times the one before.

The sizes take turns, so that a busy machine slows them alike. It fails if one costs over 1.5 times the one before.
"""

import hashlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (10_000, 100_000, 1_000_000)
SHOWN = 20
ROUNDS = 200
MOST = 1.5
FILE_BYTES = 16 << 20


def run(callgate: str, state: Path, *words: str, stdin: str = "") -> str:
    env = {"HOME": str(state.parent), "CALLGATE_HOME": str(state)}
    return subprocess.run([callgate, *words], input=stdin, env=env, capture_output=True, text=True, check=True).stdout


def fill(callgate: str, state: Path, size: int) -> None:
    """Repeats a real entry in a chain that verifies, and in files of the usual size."""
    call = {"tool_name": "Bash", "tool_input": {"command": "git status --short"}}
    payload = {"session_id": "bench", "cwd": str(state.parent), "hook_event_name": "PreToolUse"} | call
    run(callgate, state, "hook", "--deadline", "60", stdin=json.dumps(payload))
    current = state / "ledger/ledger.jsonl"
    entry = json.loads(current.read_text())
    del entry["hash"]
    lines: list[str] = []
    written = 0
    for seq in range(1, size + 1):
        if written >= FILE_BYTES:
            current.with_name(f"ledger-{seq - 1:012}.jsonl").write_text("".join(lines))
            lines.clear()
            written = 0
        entry["seq"] = seq
        unsealed = json.dumps(entry, separators=(",", ":")).removesuffix("}")
        entry["prev"] = hashlib.sha256(unsealed.encode()).hexdigest()
        lines.append(f'{unsealed},"hash":"{entry["prev"]}"}}\n')
        written += len(lines[-1])
    current.write_text("".join(lines))


def seconds(callgate: str, state: Path, size: int) -> float:
    start = time.perf_counter()
    rows = run(callgate, state, "ledger", "show", "-n", str(SHOWN)).splitlines()
    taken = time.perf_counter() - start
    if [int(row.split()[0]) for row in rows] != list(range(size - SHOWN + 1, size + 1)):
        sys.exit(f"these are not the last {SHOWN} of {size}: {rows}")
    return taken


def main() -> None:
    callgate = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        states = {size: Path(scratch, str(size)) for size in SIZES}
        for size, state in states.items():
            fill(callgate, state, size)
        run(callgate, states[SIZES[0]], "ledger", "verify")
        rounds = [{size: seconds(callgate, state, size) for size, state in states.items()} for _ in range(ROUNDS)]
    medians = {size: statistics.median(times[size] for times in rounds) for size in SIZES}
    ratios = []
    for small, large in itertools.pairwise(SIZES):
        ratios.append(medians[large] / medians[small])
        print(
            f"ledger show -n {SHOWN}, {large:,} entries: {medians[large] * 1e3:.1f} ms, {ratios[-1]:.2f} times {small:,}"
        )
    if max(ratios) > MOST:
        sys.exit(f"that is more than {MOST} times")


if __name__ == "__main__":
    main()
