"""hot_functions.py CALLGATE > host/hot-functions.txt lists the functions that a hook runs, for host/build.rs.

It steps through whole hooks of a release build with ptrace, so it needs Linux on x86-64, nm, and about two minutes.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TRACE_ME, PEEK_USER, SINGLE_STEP, INSTRUCTION_POINTER = 0, 3, 9, 128

ptrace = ctypes.CDLL(None).ptrace
ptrace.restype, ptrace.argtypes = ctypes.c_long, [ctypes.c_long] * 4


def addresses(command: list[str], home: Path, payload: Path) -> set[int]:
    """Every instruction of the main thread, once an earlier run has filled the caches."""
    env, seen = {"HOME": str(home)}, set()
    subprocess.run(command, env=env, input=payload.read_bytes(), stdout=subprocess.DEVNULL, check=True)
    if (hook := os.fork()) == 0:
        os.dup2(os.open(payload, os.O_RDONLY), 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        ptrace(TRACE_ME, 0, 0, 0)
        os.execve(command[0], command, env)
    while os.WIFSTOPPED(os.waitpid(hook, 0)[1]):
        seen.add(ptrace(PEEK_USER, hook, INSTRUCTION_POINTER, 0))
        ptrace(SINGLE_STEP, hook, 0, 0)
    return seen


def pattern(symbol: str) -> str:
    """The name without the hashes that differ from build to build."""
    symbol = re.sub(r"\.llvm\.\d+$|\.\d+$", "", symbol)
    if symbol.startswith("_R"):
        return re.sub(r"(Cs\w{8,11}?_|B\w{0,2}?_|$)+", "*", symbol).replace("**", "*")
    return re.sub(r"17h[0-9a-f]{16}E$", "17h*", symbol)


def main(program: str) -> None:
    seen: set[int] = set()
    with tempfile.TemporaryDirectory() as folder:
        home, payload = Path(folder), Path(folder, "payload.json")
        (home / "project/.git").mkdir(parents=True)
        budget, transcript = home / "budget.toml", home / "transcript.jsonl"
        budget.write_text("extends = ['balanced']\nbudget.session_usd.deny = 100\n")
        transcript.touch()
        for tool, args, options in [
            ("Bash", {"command": "git status --short && grep -rn TODO src | head"}, ["--entry", "user", "--hold", "9"]),
            ("Write", {"file_path": "notes.txt", "content": "A line.\n"}, ["--policy", str(budget)]),
        ]:
            request = {"session_id": "s", "cwd": f"{home}/project", "transcript_path": str(transcript)}
            payload.write_text(
                json.dumps(request | {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": args})
            )
            seen |= addresses([program, "hook", "claude", "--deadline", "3600", *options], home, payload)
    symbols = [line.split() for line in subprocess.check_output(["nm", program], text=True).splitlines()]
    print("\n".join(sorted({pattern(words[2]) for words in symbols if words[2:] and int(words[0], 16) in seen})))


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
