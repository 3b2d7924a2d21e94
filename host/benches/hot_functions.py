"""Keeps host/hot-functions.txt, the functions that a hook runs. host/build.rs has them linked side by side.

hot_functions.py write CALLGATE    writes the list from a release build. It needs valgrind and nm.
hot_functions.py check CALLGATE    fails if the list is stale. A dev build will do.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LIST = Path(__file__).parents[1] / "hot-functions.txt"
# The list is stale once this share of its functions is gone: renamed, moved, or replaced by an update.
STALE_SHARE = 0.05


def pattern(symbol: str) -> str:
    """The name without the hashes that differ from build to build."""
    symbol = re.sub(r"\.llvm\.\d+$|\.\d+$", "", symbol)
    if symbol.startswith("_R"):
        return re.sub(r"(Cs\w{8,11}?_|B\w{0,2}?_|$)+", "*", symbol).replace("**", "*")
    return re.sub(r"17h[0-9a-f]{16}E$", "17h*", symbol)


def functions_in(program: str) -> set[str]:
    lines = subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines()
    return {pattern(line.split()[-1]) for line in lines}


def functions_run(command: list[str], home: Path, payload: str) -> set[str]:
    """The first of the two runs fills the caches."""
    trace = home / "trace"
    valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--log-file={home}/log"]
    for _ in range(2):
        subprocess.run(
            [*valgrind, f"--callgrind-out-file={trace}", *command],
            env={"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin"},
            input=payload.encode(),
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return {pattern(name) for name in re.findall(r"^fn=([^'\n]+)", trace.read_text(), re.MULTILINE)}


def write(program: str) -> None:
    hot: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "project/.git").mkdir(parents=True)
        budget = home / "budget.toml"
        budget.write_text("extends = ['balanced']\nbudget.session_usd.deny = 100\n")
        transcript = home / "transcript.jsonl"
        transcript.touch()
        request = {"session_id": "s", "cwd": f"{home}/project", "transcript_path": str(transcript)}
        for tool, args, options in [
            ("Bash", {"command": "git status --short && grep -rn TODO src | head"}, ["--entry", "user", "--hold", "9"]),
            ("Write", {"file_path": "notes.txt", "content": "A line.\n"}, ["--policy", str(budget)]),
        ]:
            payload = json.dumps(request | {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": args})
            hot |= functions_run([program, "hook", "claude", "--deadline", "3600", *options], home, payload)
    LIST.write_text("".join(f"{name}\n" for name in sorted(hot & functions_in(program))))


def check(program: str) -> None:
    listed = set(LIST.read_text().splitlines())
    gone = listed - functions_in(program)
    if len(gone) >= STALE_SHARE * len(listed):
        sys.exit(
            f"{LIST.name} is stale: {len(gone)} of its {len(listed)} functions are gone, such as {min(gone)}. "
            "CONTRIBUTING.md says how to write it again."
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", program]:
            write(str(Path(program).resolve()))
        case ["check", program]:
            check(program)
        case _:
            sys.exit(__doc__)
