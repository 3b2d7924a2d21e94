"""modules.py CALLGATE times a warm hook with each language's module from `module new`, against one with no module.

It needs a release build, npm with its registry, and componentize-py. The sides take turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from start import WARM_ROUNDS, Hook, new_hook

LANGUAGES = ["rust", "python", "js"]
TOOLCHAIN = Path(__file__).parents[2] / "scripts/wasm-toolchain"


def build(program: Path, language: str, folder: Path) -> Path:
    subprocess.run([program, "module", "new", language, "--lang", language], cwd=folder, stdout=sys.stderr, check=True)
    project = folder / language
    if language == "js":
        subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=project, stdout=sys.stderr, check=True)
    rust = subprocess.check_output([TOOLCHAIN], text=True).strip()
    variables = os.environ | {"PATH": f"{rust}:{os.environ['PATH']}"}
    subprocess.run([project / "build"], env=variables, stdout=sys.stderr, check=True)
    return project / f"{language}.wasm"


def add(hook: Hook, module: Path) -> float:
    """Gives the seconds that it takes, of which most go to compiling."""
    start = time.perf_counter()
    command: list[str | Path] = [hook.program, "module", "add", module]
    subprocess.run(command, cwd=hook.home / "project", env={"HOME": str(hook.home)}, stdout=sys.stderr, check=True)
    return time.perf_counter() - start


def main(program: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hooks = {side: new_hook(program, folder) for side in ["none", *LANGUAGES]}
        costs = {}
        for language in LANGUAGES:
            module = build(program, language, folder)
            costs[language] = f"{module.stat().st_size / 1e6:.2f} MB, added in {add(hooks[language], module):.1f} s"
        times: dict[str, list[float]] = {side: [] for side in hooks}
        for _ in range(WARM_ROUNDS):
            for side, hook in hooks.items():
                times[side].append(hook.seconds())
    bare = statistics.median(times["none"])
    print(f"A warm hook with no module: {bare * 1e3:.2f} ms")
    for language in LANGUAGES:
        median = statistics.median(times[language])
        print(f"With the {language} module: {median * 1e3:.2f} ms, {median / bare:.2f} times that ({costs[language]})")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
