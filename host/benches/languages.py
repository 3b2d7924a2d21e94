"""Times one decision from each language: languages.py BUILT, after `tests/external/prepare BUILT --release`."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

built, policy = Path(sys.argv[1]), Path(__file__).parents[2] / "tests/cases/reference.toml"
call = {"command": "git status --short && grep -rn TODO src | head -n 20", "workspace": "/home/dev/project"}
drivers: dict[str, list[str | Path]] = {
    "Rust": [built / "rust-driver"],
    "C": [built / "c-driver"],
    "Node": ["node", built / "node.mjs"],
    "Python": [sys.executable, built / "driver.py"],
}
times = {
    name: statistics.median(
        map(float, subprocess.check_output([*words, policy], input=f"T {json.dumps(call)}\n" * 5, text=True).split())
    )
    for name, words in drivers.items()
}
for name, microseconds in times.items():
    print(f"{name:7}{microseconds:7.1f} µs  {microseconds / times['Rust']:5.1f} times Rust")
