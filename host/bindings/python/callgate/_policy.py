"""One policy, with no gate around it."""

import os
from pathlib import Path
from typing import Any, Self

from . import _native
from ._bridge import failed, invoke, lift_decision, lift_findings, lower, to_json
from ._errors import CallgateError, PolicyError
from ._types import Call, Decision, Finding, Folder


def _lowered(call: Call) -> tuple[Any, ...]:
    tool, args, workspace, cwd, *others = lower(call)
    roots = [os.path.abspath(root) for root in workspace if root]
    return tool, args, roots, cwd and os.path.abspath(cwd), *others


class Policy:
    """Decides tool calls. It reads no other policy, runs no module and records nothing. Threads can share it.

    `home` is what `~` means. The default is this process's home folder.
    """

    def __init__(self, name: str, text: str | None, *, home: Folder | None = None, file: Folder | None = None) -> None:
        """Use `preset`, `from_file` or `from_text`."""
        home = os.path.abspath(home or Path.home())
        own = [f"{home}/.config/callgate", f"{home}/.local/state/callgate", os.environ.get("CALLGATE_HOME"), file]
        gate = ["/etc/callgate", *(os.path.abspath(path) for path in own if path)]
        # `tempfile` can settle on the current folder, and takes a lock that a fork could leave held.
        temp = [os.environ.get("TMPDIR", "/tmp"), "/tmp", "/var/tmp"]
        machine = {"home": home, "temp": temp, "gate": gate}
        self._native = invoke(_native.Policy, to_json({"name": name, "text": text, "machine": machine}))

    @classmethod
    def preset(cls, name: str = "balanced", *, home: Folder | None = None) -> Self:
        return cls(name, None, home=home)

    @classmethod
    def from_text(cls, toml: str, *, name: str = "policy", home: Folder | None = None) -> Self:
        return cls(name, toml, home=home)

    @classmethod
    def from_file(cls, path: Folder, *, home: Folder | None = None) -> Self:
        try:
            text = Path(path).read_bytes().decode()
        except UnicodeDecodeError as error:
            raise PolicyError(os.fspath(path), 0, "it is not UTF-8") from error
        return cls(os.fspath(path), text, home=home, file=path)

    def decide(self, call: Call) -> Decision:
        """Any failure gives a deny that says why."""
        try:
            return lift_decision(invoke(self._native.decide, _lowered(call)))
        except (CallgateError, TypeError) as error:
            return failed(error)

    def explain(self, call: Call) -> list[Finding]:
        """The actions of a call, each with its own verdict."""
        return lift_findings(invoke(self._native.explain, _lowered(call)))
