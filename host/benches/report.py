"""Times `callgate report` beside ccusage: report.py CALLGATE CCUSAGE [TRANSCRIPT]."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
SAMPLE = Path(__file__).parents[2] / "tests/cases/streams/claude.jsonl"


def generate(home: Path, sample: str, megabytes: int, files: int) -> None:
    """Repeats the sample under fresh ids, with one session to a file."""
    folder = home / ".claude/projects/project"
    folder.mkdir(parents=True)
    session = json.loads(sample.splitlines()[0])["sessionId"]
    for number in range(files):
        name = f"{number:08x}{session[8:]}"
        with (folder / f"{name}.jsonl").open("w") as out:
            for copy in range(megabytes * 10**6 // files // len(sample) + 1):
                out.write(sample.replace(session, name).replace("_mock_", f"_{number}x{copy}_"))


def measure(command: list[str], home: Path, state: Path) -> tuple[float, float, bytes]:
    """Seconds, peak megabytes and the output."""
    env = {"HOME": str(home), "CALLGATE_HOME": str(state), "PATH": os.environ["PATH"]}
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e3, output


def main() -> None:
    callgate, ccusage = (os.path.abspath(path) for path in sys.argv[1:3])
    sample = Path(sys.argv[3] if len(sys.argv) > 3 else SAMPLE).read_text()
    ours, theirs = [callgate, "report", "--json"], [ccusage, "claude", "daily", "--json", "--offline"]
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch, "state")
        measure(ours, Path(scratch), state)
        for files in (1, 40):
            small, large = Path(scratch, f"small-{files}"), Path(scratch, f"large-{files}")
            generate(small, sample, 100, files)
            generate(large, sample, 1000, files)
            sides = [(ours, small), (theirs, small), (ours, large)]
            runs = list(zip(*([measure(*side, state) for side in sides] for _ in range(ROUNDS)), strict=True))
            own, peer, big = (statistics.median(seconds for seconds, _, _ in side) for side in runs)
            if json.loads(runs[0][0][2])["usage"]["total"] != json.loads(runs[1][0][2])["totals"]["totalTokens"]:
                raise RuntimeError("the two disagree on the tokens")
            memory = max(megabytes for _, megabytes, _ in runs[2])
            print(
                f"{files:2} file(s), 100 MB: callgate {own:.3f} s, ccusage {peer:.3f} s: {peer / own:.2f} times as fast"
            )
            print(f"{files:2} file(s), 1 GB:   callgate {big:.3f} s: {big / own:.1f} times 100 MB, in {memory:.0f} MB")


if __name__ == "__main__":
    main()
