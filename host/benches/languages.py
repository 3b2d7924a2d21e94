"""Times a decision from each language: languages.py BUILT POLICY CEDAR. The `speed` benchmark runs it.

BUILT is what `tests/external/prepare BUILT --release` has filled, and CEDAR has POLICY's rules for Cedar.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 15
SHORT = "git status --short"
LONG = "git status --short && grep -rn TODO src | head -n 20"

Words = list[str | Path]


def microseconds(words: Words, line: str) -> float:
    """The first two turns warm the driver up."""
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {"CALLGATE_HOME": home}
        return float(subprocess.check_output(words, input=f"{line}\n" * 3, env=variables, text=True).split()[-1])


def compare(title: str, sides: dict[str, Words], line: str) -> None:
    """The sides take turns, and each is compared with the first."""
    rounds = [{name: microseconds(words, line) for name, words in sides.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in sides}
    print(title)
    for name, median in medians.items():
        print(f"  {name:16}{median:7.1f} µs {median / medians['Rust']:6.2f} times Rust")


def main(built: Path, policy: Path, cedar: Path) -> None:
    gates: dict[str, Words] = {
        "Rust": [built / "rust-driver", policy],
        "Python": [sys.executable, built / "driver.py", policy],
        "Node": ["node", built / "node.mjs", policy],
    }
    others: dict[str, Words] = {
        "C": [built / "c-driver", policy],
        "Python's Policy": [*gates["Python"], "--no-gate"],
        "Node's load()": [*gates["Node"], "--no-gate"],
    }
    cedarpy: Words = [sys.executable, Path(__file__).with_name("cedar.py"), "--whole-call", cedar, *SHORT.split()]
    short, long = (json.dumps({"command": command, "workspace": "/home/dev/project"}) for command in (SHORT, LONG))
    compare(f"`check` of `{SHORT}`:", gates | others | {"cedarpy": cedarpy}, f"T {short}")
    compare(f"`check` of `{LONG}`:", gates | others, f"T {long}")
    compare(f"`decide` of `{SHORT}`, with its ledger entry:", gates, f"L {short}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
