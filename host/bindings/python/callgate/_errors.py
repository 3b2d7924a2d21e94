"""What can go wrong. A decision raises none of these: it is a deny that says why."""

from typing import Any, Literal


class CallgateError(Exception):
    """The base of callgate's errors."""


class PolicyError(CallgateError, ValueError):
    """A policy has a fault. `line` is from 1, or 0 when the whole source is meant."""

    def __init__(self, source: str, line: int, message: str) -> None:
        super().__init__(f"{source}:{line}: {message}" if line else f"{source}: {message}")
        self.source = source
        self.line = line
        self.message = message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.source, self.line, self.message)


class InputError(CallgateError, ValueError):
    """A value is malformed, or past a limit."""


class EngineError(CallgateError):
    """The engine could not be loaded, or met a limit of its sandbox."""


class FileError(CallgateError):
    """A file could not be read or written."""

    path: str


class ServerError(CallgateError):
    """The team server did not do what was asked. `status` is its HTTP status, if it answered."""

    failure: Literal["rejected", "shed", "unavailable", "bad_response"]
    status: int | None


class ModuleError(CallgateError):
    """A module was refused, or could not be loaded. `module` is its name."""

    module: str


class RequestError(CallgateError):
    """A request cannot be answered so."""

    refusal: Literal["unknown", "expired", "answered", "no_lease", "spent", "conflict", "needs_approver"]
