"""A rule module that asks before a package is installed without an exact version.

componentize-py -d ../../../wit -w rule componentize --stub-wasi pinned_installs -o pinned-installs.wasm
"""

import re

import wit_world
from wit_world.imports.types import Action, Action_Run, Call

PYTHON = re.compile(r"[\w.\[\],-]+==\d[\w.!+]*")
NODE = re.compile(r"(@[\w.-]+/)?[\w.-]+@\d+\.\d+\.\d+[\w.+-]*")
# The words that start an install, and what a pinned package looks like there.
INSTALLERS = {
    "pip install": PYTHON,
    "pip3 install": PYTHON,
    "python -m pip install": PYTHON,
    "python3 -m pip install": PYTHON,
    "uv pip install": PYTHON,
    "uv add": PYTHON,
    "npm install": NODE,
    "npm i": NODE,
    "npm add": NODE,
    "pnpm add": NODE,
    "yarn add": NODE,
}
TAKE_A_VALUE = {"-r", "--requirement", "-c", "--constraint", "-e", "--editable", "-t", "--target", "--prefix", "-C"}


def unpinned(words: list[str]) -> list[str]:
    """The packages that a command would install at whatever version is newest."""
    pairs = zip(words[1:], words, strict=False)
    operands = [word for word, before in pairs if before not in TAKE_A_VALUE and (word == "-m" or word[:1] != "-")]
    command = [words[0].rpartition("/")[2], *operands]
    for installer, pinned in INSTALLERS.items():
        start = installer.split()
        if command[: len(start)] == start:
            return [word for word in command[len(start) :] if word[:1] not in "./" and not pinned.fullmatch(word)]
    return []


class WitWorld(wit_world.WitWorld):
    def judge(self, call: Call, actions: list[Action]) -> wit_world.Objection | None:
        loose = [name for action in actions if isinstance(action, Action_Run) for name in unpinned(action.value)]
        if not loose:
            return None
        return wit_world.Objection_Ask(f"Give an exact version of {', '.join(loose)[:200]}.")
