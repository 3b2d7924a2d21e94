"""start.py CALLGATE RELEASED times a hook's start: warm against the first release, and first calls against warm ones.

Both are release builds. The sides take turns, so that a busy machine slows them alike. It needs Linux.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

WARM_ROUNDS = 2_000
FIRST_ROUNDS = 15
COMMAND = "git status --short && grep -rn TODO src | head -n 20"


@dataclass
class Hook:
    """A program, with a home folder and a project of its own."""

    program: Path
    home: Path

    def prepare(self) -> None:
        project = self.home / "project"
        (project / ".git").mkdir(parents=True)
        payload = {"session_id": "bench", "cwd": str(project), "hook_event_name": "PreToolUse"}
        call = {"tool_name": "Bash", "tool_input": {"command": COMMAND}}
        (self.home / "payload.json").write_text(json.dumps(payload | call))

    def seconds(self) -> float:
        """From the start of the process to its end. Any answer but an allow stops the benchmark."""
        arguments = [str(self.program), "hook", "claude", "--deadline", "60"]
        reply, reply_end = os.pipe()
        with (self.home / "payload.json").open() as payload:
            streams = [(os.POSIX_SPAWN_DUP2, payload.fileno(), 0), (os.POSIX_SPAWN_DUP2, reply_end, 1)]
            start = time.perf_counter()
            process = os.posix_spawn(self.program, arguments, {"HOME": str(self.home)}, file_actions=streams)
            os.waitpid(process, 0)
            seconds = time.perf_counter() - start
        os.close(reply_end)
        with os.fdopen(reply) as text:
            answer = text.read()
        if '"permissionDecision":"allow"' not in answer:
            sys.exit(f"{self.program} did not allow the call: {answer}")
        return seconds


def new_hook(program: Path, folder: Path) -> Hook:
    hook = Hook(program, Path(tempfile.mkdtemp(dir=folder)))
    hook.prepare()
    return hook


def install(program: str, path: Path) -> Path:
    """Both sides get a fresh copy, since how a file came into memory changes the cost of mapping it."""
    shutil.copy(program, path)
    return path


def drop_from_memory(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def compare_warm(ours: Hook, released: Hook) -> None:
    rounds = [(ours.seconds(), released.seconds()) for _ in range(WARM_ROUNDS)]
    our_time, released_time = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"A warm hook: {our_time * 1e3:.2f} ms, {our_time / released_time:.2f} times the first release's")


def time_first_calls(ours: Hook, released: Hook, folder: Path) -> None:
    def empty_cache() -> Hook:
        return new_hook(ours.program, folder)

    def upgraded() -> Hook:
        hook = new_hook(ours.program, folder)
        shutil.copytree(released.home, hook.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("payload.json"))
        return hook

    def fresh_container() -> Hook:
        hook = new_hook(install(str(ours.program), folder / "unread"), folder)
        drop_from_memory(hook.program)
        return hook

    for name, make in [
        ("with an empty cache", empty_cache),
        ("on the first release's state and cache", upgraded),
        ("in an empty home, with the program not yet read from disk", fresh_container),
    ]:
        rounds = [(make().seconds(), ours.seconds()) for _ in range(FIRST_ROUNDS)]
        first, warm = (statistics.median(side) for side in zip(*rounds, strict=True))
        print(f"A first call {name}: {first * 1e3:.0f} ms, {first / warm:.0f} warm ones")


def main(our_program: str, released_program: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = new_hook(install(our_program, folder / "ours"), folder)
        released = new_hook(install(released_program, folder / "released"), folder)
        ours.seconds()
        released.seconds()
        time_first_calls(ours, released, folder)
        compare_warm(ours, released)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
