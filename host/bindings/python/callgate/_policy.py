"""Policies, and their decisions."""

import dataclasses
import json
import os
import tempfile
from pathlib import Path
from typing import Any, Self

from wasmtime import component

from ._engine import LOCK, EngineError, Instance, lift, lower, record
from ._types import Call, Decision, Finding, Folder

_CALL_BYTES = 32 << 20


class PolicyError(ValueError):
    """A policy has a fault. `line` is from 1, or 0 when the whole source is meant."""

    def __init__(self, source: str, line: int, message: str) -> None:
        super().__init__(f"{source}:{line}: {message}" if line else f"{source}: {message}")
        self.source, self.line, self.message = source, line, message


def _lowered(call: Call) -> component.Record:
    args = call.args if isinstance(call.args, str) else json.dumps(dict(call.args), allow_nan=False)
    if len(args) > _CALL_BYTES:
        raise ValueError("the call's arguments are larger than 32 MiB")
    roots = [call.workspace] if isinstance(call.workspace, str | os.PathLike) else call.workspace
    return record(
        agent=call.agent,
        tool=call.tool,
        server=call.server,
        args=args,
        cwd=call.cwd and os.path.abspath(call.cwd),
        workspace=[os.path.abspath(root) for root in roots if root],
        read_only=call.read_only,
        activity=lower(call.activity),
    )


class Policy:
    """Decides tool calls. It reads no other policy, runs no module and records nothing. Threads can share it.

    `home` is what `~` means. The default is this process's home folder.
    """

    def __init__(self, name: str, text: str | None, *, home: Folder | None = None, file: Folder | None = None) -> None:
        """Use `preset`, `from_file` or `from_text`."""
        home = os.path.abspath(home or Path.home())
        own = [f"{home}/.config/callgate", f"{home}/.local/state/callgate", os.environ.get("CALLGATE_HOME"), file]
        gate = ["/etc/callgate", *(os.path.abspath(path) for path in own if path)]
        self._source = record(layer="user", name=name, text=text, supplement=False)
        self._machine = record(home=home, temp=[tempfile.gettempdir(), "/tmp", "/var/tmp"], gate=gate)
        self._loaded: tuple[Instance, object] | None = self._load()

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

    def _load(self) -> tuple[Instance, object]:
        instance = Instance("approval")
        loaded = instance.call("[static]policy.from-sources", [self._source], self._machine)
        if isinstance(loaded, component.Record):
            raise PolicyError(**vars(loaded))
        return instance, loaded

    def _call(self, method: str, call: Call) -> Any:
        lowered = _lowered(call)
        with LOCK:
            # An instance that has trapped is not put back.
            (instance, policy), self._loaded = self._loaded or self._load(), None
            result = instance.call(f"[method]policy.{method}", policy, lowered)
            self._loaded = instance, policy
            return result

    def decide(self, call: Call) -> Decision:
        """Any failure gives a deny that says why."""
        try:
            decided = self._call("decide", call)
        except (EngineError, TypeError, ValueError, RecursionError) as error:
            return Decision("deny", "error", str(error))
        observed = decided.observed and lift(Decision, decided.observed)
        return dataclasses.replace(lift(Decision, decided.ruling), observed=observed)

    def explain(self, call: Call) -> list[Finding]:
        """The actions of a call, each with its own verdict."""
        return [lift(Finding, finding) for finding in self._call("inspect", call)]
