"""The `callgate` command of the wheel that has no program."""

import platform
import sys

# An agent that runs this as its hook then blocks the call.
BLOCKING_EXIT = 2


def main() -> int:
    print(
        f"callgate: this wheel has the Python library, and no program for {sys.platform} on {platform.machine()}. "
        "Install the wheel for your platform: there are some for Linux with glibc and for macOS. "
        "Or build callgate with cargo, and put that first on your PATH.",
        file=sys.stderr,
    )
    return BLOCKING_EXIT
