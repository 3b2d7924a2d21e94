"""Values to and from the native part."""

import dataclasses
import functools
import json
import os
import types
import typing
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

from . import _native
from ._errors import (
    CallgateError,
    EngineError,
    FileError,
    InputError,
    ModuleError,
    PolicyError,
    RequestError,
    ServerError,
)
from ._types import Call, Decision, Finding, Folder

_T = TypeVar("_T")
_P = ParamSpec("_P")

_ERRORS: dict[str, type[CallgateError]] = {
    "engine": EngineError,
    "file": FileError,
    "input": InputError,
    "module": ModuleError,
    "request": RequestError,
    "server": ServerError,
}

os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=_native.after_fork_in_parent,
    after_in_child=_native.after_fork_in_child,
)


def _as_plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"it has no form for {type(value).__name__}")


_encode = json.JSONEncoder(allow_nan=False, default=_as_plain).encode


def to_json(value: object) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a value cannot be written as JSON: {error}") from error


def _error(failure: dict[str, Any]) -> CallgateError:
    if failure["kind"] == "policy":
        return PolicyError(**failure["details"])
    error = _ERRORS[failure["kind"]](failure["message"])
    vars(error).update(failure["details"])
    return error


def invoke(function: Callable[_P, _T], *arguments: _P.args, **keywords: _P.kwargs) -> _T:
    """Calls a native function, and raises its failure as an error of its kind."""
    try:
        return function(*arguments, **keywords)
    except _native.Failure as failure:
        raise _error(json.loads(str(failure))) from None
    except (TypeError, UnicodeError, OverflowError) as error:
        raise InputError(str(error)) from error


def run(target: _native.Gate | _native.Reducer, operation: object) -> Any:
    return json.loads(invoke(target.run, to_json(operation)))


def as_list(paths: Folder | Sequence[Folder]) -> list[Folder]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)


def lower(call: Call) -> tuple[Any, ...]:
    """The fields in the order of src/values.rs."""
    try:
        return (
            call.tool,
            call.args if isinstance(call.args, str) else to_json(dict(call.args)),
            as_list(call.workspace),
            call.cwd or "",
            call.agent,
            call.read_only,
            call.server,
            call.activity and to_json(dataclasses.asdict(call.activity)),
            call.session,
            call.id,
            call.transcript,
        )
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"the call is malformed: {error}") from error


def lift_decision(fields: tuple[Any, ...]) -> Decision:
    verdict, rule, reason, observed, cause, request, unrecorded = fields
    return Decision(verdict, rule, reason, observed and lift_decision(observed), cause, request, unrecorded)


def lift_findings(findings: str) -> list[Finding]:
    return [lift(Finding, finding) for finding in json.loads(findings)]


def failed(error: Exception) -> Decision:
    """The deny for a call that could not be judged."""
    return Decision("deny", "error", str(error), cause="failure")


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def lift(kind: type[_T], fields: dict[str, Any]) -> _T:
    """The record of this kind. It takes the fields that it has."""
    return kind(**{name: _lift_field(hint, fields.get(name)) for name, hint in _hints(kind).items()})


def _lift_field(hint: Any, value: Any) -> Any:
    origin = typing.get_origin(hint)
    if value is None:
        return None
    if origin is list:
        return [_lift_field(typing.get_args(hint)[0], item) for item in value]
    if origin is types.UnionType:
        return _lift_field(typing.get_args(hint)[0], value)
    if hint is datetime:
        return datetime.fromisoformat(value)
    return lift(typing.cast(type, hint), value) if dataclasses.is_dataclass(hint) else value
