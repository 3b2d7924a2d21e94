"""packages.py CALLGATE PACKAGES times the warm hook that each package installs, against the built program's.

PACKAGES is the folder that `scripts/packages PACKAGES CALLGATE` has filled. It needs Linux, npm and uv.
"""

import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from start import Hook, drop_from_memory, install, new_hook

ROUNDS = 1_000
ROUNDS_OF_ONE_LOAD = 50


def installed_hook(command: list[str], folder: Path) -> Hook:
    """The hook that this `callgate` command puts in Claude Code's settings."""
    hook = new_hook(Path(), folder)
    words = [*command, "install", "claude", "--user", "--json"]
    variables = os.environ | {"CALLGATE_HOME": str(hook.home / ".local/state/callgate")}
    variables["CLAUDE_CONFIG_DIR"] = str(hook.home / ".claude")
    printed = subprocess.check_output(words, cwd=hook.home / "project", env=variables)
    hook.program = Path(shlex.split(json.loads(printed)["command"])[0])
    return hook


def commands(packages: Path, folder: Path) -> dict[str, list[str]]:
    """Installs the packages in the folder, and gives the words that start each."""
    tarballs = [str(path) for path in packages.glob("callgate-*.tgz")]
    (wheel,) = (str(path) for path in packages.glob("callgate-*-manylinux*.whl"))
    os.environ.update(
        npm_config_prefix=str(folder / "npm"),
        npm_config_cache=str(folder / "npm-cache"),
        UV_CACHE_DIR=str(folder / "uv-cache"),
        UV_TOOL_DIR=str(folder / "uv-tools"),
        UV_TOOL_BIN_DIR=str(folder / "uv-bin"),
    )
    for words in [
        ["npm", "install", "--silent", "--global", "--offline", *tarballs],
        [sys.executable, "-m", "venv", str(folder / "venv")],
        [str(folder / "venv/bin/pip"), "install", "--quiet", wheel],
        ["uv", "tool", "install", "--quiet", wheel],
    ]:
        subprocess.run(words, check=True)
    return {
        "npm": [str(folder / "npm/bin/callgate")],
        "npx": ["npx", "--yes", "--offline", *(f"--package={path}" for path in tarballs), "callgate"],
        "pip": [str(folder / "venv/bin/callgate")],
        "uvx": ["uvx", "--quiet", "--isolated", "--from", wheel, "callgate"],
        "uv tool": [str(folder / "uv-bin/callgate")],
    }


def load_again(hook: Hook) -> None:
    """Where a file lies in memory changes the cost of mapping it, so no side keeps its place for long."""
    hook.seconds()
    for file in [hook.program, *(hook.home / ".local/state/callgate/cache").iterdir()]:
        drop_from_memory(file)
    hook.seconds()


def main(program: str, packages: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hooks = {"built": new_hook(install(program, folder / "built"), folder)}
        for installer, command in commands(Path(packages).resolve(), folder).items():
            hooks[installer] = installed_hook(command, folder)
        times: dict[str, list[float]] = {installer: [] for installer in hooks}
        for number in range(ROUNDS):
            for installer, hook in random.sample(list(hooks.items()), len(hooks)):
                if number % ROUNDS_OF_ONE_LOAD == 0:
                    load_again(hook)
                times[installer].append(hook.seconds())
        built = statistics.median(times["built"])
        for installer, seconds in times.items():
            median = statistics.median(seconds)
            print(f"A warm hook, {installer:8} {median * 1e3:5.2f} ms, {median / built:.2f} times the built program's")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
