"""packs.py CALLGATE times a warm hook under `balanced`, against one with every pack left out. It needs a release build."""

import statistics
import sys
import tempfile
from pathlib import Path

from start import WARM_ROUNDS, Hook, new_hook

PACKS = Path(__file__).parents[2] / "policies/packs"


def hook_without(packs: list[str], program: Path, folder: Path) -> Hook:
    hook = new_hook(program, folder)
    policy = hook.home / ".config/callgate/policy.toml"
    policy.parent.mkdir(parents=True)
    policy.write_text(f"extends = ['balanced']\nwithout = {packs}\n")
    hook.seconds()
    return hook


def main(program: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        whole = hook_without([], program, Path(folder))
        bare = hook_without([path.stem for path in PACKS.glob("*.toml")], program, Path(folder))
        rounds = [(whole.seconds(), bare.seconds()) for _ in range(WARM_ROUNDS)]
    whole_time, bare_time = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"A warm hook with the packs: {whole_time * 1e3:.2f} ms, {whole_time / bare_time:.3f} times one without")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
