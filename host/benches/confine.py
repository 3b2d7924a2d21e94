"""What confinement costs: starting a command beside its peers, in a large workspace, and in real work.

    python3 host/benches/confine.py CALLGATE [SRT]

It needs bubblewrap. SRT is the `srt` program of @anthropic-ai/sandbox-runtime, which also needs socat and ripgrep.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDERS = 10_000
FILES_IN_EACH = 10


class Race:
    """Commands that take turns, so that a busy machine slows them alike."""

    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self.entries: dict[str, tuple[list[str], Path, str]] = {}

    def add(self, name: str, words: list[str], folder: Path, stdin: str = "") -> None:
        self.entries[name] = (words, folder, stdin)

    def medians(self, rounds: int) -> dict[str, float]:
        """In seconds. A first round fills the caches."""
        times: dict[str, list[float]] = {name: [] for name in self.entries}
        for _ in range(rounds + 1):
            for name, (words, folder, stdin) in self.entries.items():
                start = time.perf_counter()
                subprocess.run(words, cwd=folder, env=self.env, input=stdin, text=True, capture_output=True, check=True)
                times[name].append(time.perf_counter() - start)
        return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def workspace(folder: Path, folders: int) -> Path:
    (folder / ".git").mkdir(parents=True)
    (folder / ".env").write_text("KEY=hidden\n")
    for number in range(folders):
        within = folder / f"src/{number // 100}/{number}"
        within.mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            (within / f"{file}.txt").write_text("text\n")
    return folder


def show(label: str, medians: dict[str, float], name: str, baseline: str) -> None:
    ratio = medians[name] / medians[baseline]
    print(f"{label:60} {ratio:6.2f}  ({medians[name] * 1e3:.1f} ms against {medians[baseline] * 1e3:.1f} ms)")


def starts(race: Race, confined: list[str], small: Path, large: Path, srt: str | None) -> None:
    bubblewrap = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    race.add("files", [*confined, "--", "/bin/true"], small)
    race.add("offline", [*confined, "--offline", "--", "/bin/true"], small)
    race.add("large", [*confined, "--offline", "--", "/bin/true"], large)
    race.add("barest", ["bwrap", "--ro-bind", "/", "/", "/bin/true"], small)
    race.add("bubblewrap", [*bubblewrap, "--unshare-all", "/bin/true"], small)
    medians = race.medians(300)
    show("exec, against bubblewrap with one mount", medians, "files", "barest")
    show("exec --offline, against bubblewrap with one mount", medians, "offline", "barest")
    show("exec --offline, against bubblewrap with the same namespaces", medians, "offline", "bubblewrap")
    show("In 100,000 files, against in 10", medians, "large", "offline")
    if srt:
        files = {"denyRead": [".env", "~/.ssh"], "allowWrite": ["."], "denyWrite": [".env"]}
        settings = small.parent / "srt.json"
        settings.write_text(json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files}))
        race.add("srt", [srt, "--settings", str(settings), "/bin/true"], small)
        show("sandbox-runtime, against exec --offline", race.medians(20), "srt", "offline")


def work(race: Race, confined: list[str], large: Path) -> None:
    jobs = {
        "Starting Python with 12 imports": [
            sys.executable,
            "-c",
            "import argparse, asyncio, csv, decimal, email, http.client, json, logging, sqlite3, ssl, unittest, zipfile",
        ],
        "grep -r over 100,000 small files": ["grep", "-rc", "text", "src"],
        "Copying and deleting 1,000 small files": ["sh", "-c", "cp -r src/0 copy && rm -r copy"],
    }
    for label, words in jobs.items():
        race.add(label, [*confined, "--", *words], large)
        race.add(f"plain {label}", words, large)
    medians = race.medians(3)
    for label in jobs:
        show(f"{label}, against unconfined", medians, label, f"plain {label}")


def hooks(race: Race, callgate: str, small: Path) -> None:
    call = {
        "hook_event_name": "PreToolUse",
        "cwd": str(small),
        "tool_name": "Bash",
        "tool_input": {"command": "pytest"},
    }
    for preset in ("balanced", "confined"):
        race.add(preset, [callgate, "hook", "--policy", preset], small, json.dumps(call))
    show("A hook that confines, against one that only allows", race.medians(100), "confined", "balanced")


def main() -> None:
    callgate = str(Path(sys.argv[1]).resolve())
    srt = str(Path(sys.argv[2]).absolute()) if len(sys.argv) > 2 else None
    confined = [callgate, "exec", "--policy", "confined"]
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": "/usr/local/bin:/usr/bin:/bin"}
        small = workspace(Path(home, "small"), 1)
        large = workspace(Path(home, "large"), FOLDERS)
        starts(Race(env), confined, small, large, srt)
        hooks(Race(env), callgate, small)
        work(Race(env), confined, large)
        (large / "src/7/777/.env").write_text("KEY=hidden\n")
        late = subprocess.run(
            [*confined, "--", "cat", "src/7/777/.env"], cwd=large, env=env, capture_output=True, check=False
        )
        print("A secret that was made a moment ago is", "hidden" if late.returncode and not late.stdout else "SHOWN")


if __name__ == "__main__":
    main()
