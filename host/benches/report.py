"""Times `callgate report` beside ccusage: report.py CALLGATE CCUSAGE [TRANSCRIPT]."""

import base64
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

ROUNDS = 9
ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/cases/streams/claude.jsonl"
# The median and the spread of log-normal sizes in bytes: most are small, and a few hold most of the bytes.
SESSION_SIZES = (150_000, 1.6)
OUTPUT_SIZES = (800, 1.6)
SCREENSHOT_SHARE = 0.002
SUB_AGENT_SHARE = 0.4
PROJECTS = 12

# Makes one more stretch of a session, out of the sample's lines.
Stretch = Callable[[list[str], random.Random], list[str]]


def size(sizes: tuple[int, float], dice: random.Random) -> int:
    median, spread = sizes
    return round(dice.lognormvariate(math.log(median), spread))


def as_recorded(lines: list[str], _dice: random.Random) -> list[str]:
    return lines


def with_output(source: str) -> Stretch:
    """The sample's tools print next to nothing. Real ones print source code, and now and then an image."""

    def fill(line: str, dice: random.Random) -> str:
        if '"tool_result"' not in line:
            return line
        record = json.loads(line)
        (result,) = record["message"]["content"]
        if dice.random() < SCREENSHOT_SHARE:
            image = base64.b64encode(dice.randbytes(200_000)).decode()
            result["content"] = [{"type": "image", "source": {"type": "base64", "data": image}}]
        else:
            start = dice.randrange(len(source))
            result["content"] = source[start : start + min(size(OUTPUT_SIZES, dice), 100_000)]
            if isinstance(record.get("toolUseResult"), dict):
                record["toolUseResult"]["stdout"] = result["content"]
        return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"

    return lambda lines, dice: [fill(line, dice) for line in lines]


def endless(sample: str, stretch: Stretch, number: int, dice: random.Random) -> Iterator[str]:
    """The sample again and again, under fresh ids."""
    for copy in range(sys.maxsize):
        yield from stretch(sample.replace("_mock_", f"_{number}x{copy}_").splitlines(keepends=True), dice)


def generate(home: Path, sample: str, megabytes: int, stretch: Stretch) -> int:
    """Fills a home with sessions and sub-agents of mixed sizes, the same each time. Gives the number of files."""
    dice = random.Random(1)
    recorded = json.loads(sample.splitlines()[0])["sessionId"]
    left = megabytes * 10**6
    number = 0
    session = Path()
    while left > 0:
        if number > 0 and dice.random() < SUB_AGENT_SHARE:
            file = session / "subagents" / f"agent-{number}.jsonl"
        else:
            session = home / f".claude/projects/p{dice.randrange(PROJECTS)}/{number:08x}{recorded[8:]}"
            file = session.with_suffix(".jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        wanted = min(size(SESSION_SIZES, dice), left)
        with file.open("wb") as out:
            lines = endless(sample.replace(recorded, session.name), stretch, number, dice)
            while out.tell() < wanted:
                out.write(next(lines).encode())
            left -= out.tell()
        number += 1
    return number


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


def compare(callgate: str, ccusage: str, sample: str, stretch: Stretch, scratch: Path) -> None:
    ours, theirs = [callgate, "report", "--json"], [ccusage, "claude", "daily", "--json", "--offline"]
    state, small, large = scratch / "state", scratch / "small", scratch / "large"
    few, many = generate(small, sample, 100, stretch), generate(large, sample, 1000, stretch)
    os.sync()
    measure(ours, small, state)
    sides = [(ours, small), (theirs, small), (ours, large)]
    runs = list(zip(*([measure(*side, state) for side in sides] for _ in range(ROUNDS)), strict=True))
    own, peer, big = (statistics.median(seconds for seconds, _, _ in side) for side in runs)
    if json.loads(runs[0][0][2])["usage"]["total"] != json.loads(runs[1][0][2])["totals"]["totalTokens"]:
        raise RuntimeError("the two disagree on the tokens")
    memory = max(megabytes for _, megabytes, _ in runs[2])
    print(f"  100 MB in {few} files: callgate {own:.3f} s, ccusage {peer:.3f} s: {peer / own:.2f} times as fast")
    print(f"  1 GB in {many} files: callgate {big:.3f} s: {big / own:.1f} times 100 MB, in {memory:.0f} MB")


def main() -> None:
    callgate, ccusage = (os.path.abspath(path) for path in sys.argv[1:3])
    sample = Path(sys.argv[3] if len(sys.argv) > 3 else SAMPLE).read_text()
    source = "".join(file.read_text() for file in sorted((ROOT / "guest/src").rglob("*.rs")))
    for title, stretch in [("With tools' output", with_output(source)), ("As recorded", as_recorded)]:
        print(f"{title}:")
        with tempfile.TemporaryDirectory() as scratch:
            compare(callgate, ccusage, sample, stretch, Path(scratch))


if __name__ == "__main__":
    main()
