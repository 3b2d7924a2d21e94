"""Runs the component in wasmtime, and converts its records."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import threading
import types
import typing
from collections.abc import Callable
from importlib import resources
from typing import Any, TypeVar

import wasmtime
from wasmtime import component

_T = TypeVar("_T")
_FUEL = 10_000_000_000
_MEMORY_BYTES = 512 << 20
# wasmtime's bindings keep state of their own between calls, so every call takes its turn.
LOCK = threading.RLock()


class EngineError(Exception):
    """The engine met a limit of its sandbox."""


def record(**members: object) -> component.Record:
    made = component.Record()
    vars(made).update({name.replace("_", "-"): value for name, value in members.items()})
    return made


def lower(value: object) -> object:
    if not dataclasses.is_dataclass(value):
        return value
    # The bindings take no integer where a float is due.
    fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
    return record(**{field.name: float(item) if field.type is float else lower(item) for field, item in fields})


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def lift(kind: type[_T], value: Any) -> _T:
    members = ((name, hint, getattr(value, name.replace("_", "-"), None)) for name, hint in _hints(kind).items())
    return kind(**{name: _lift_member(hint, member) for name, hint, member in members})


def _lift_member(hint: Any, value: Any) -> Any:
    origin = typing.get_origin(hint)
    if value is None:
        return None
    if origin is list:
        return [_lift_member(typing.get_args(hint)[0], item) for item in value]
    if origin is types.UnionType:
        return _lift_member(typing.get_args(hint)[0], value)
    if origin is typing.Literal:
        return value.replace("-", "_")
    return lift(hint, value) if isinstance(value, component.Record) else value


def _resolve(_store: object, path: str) -> component.Record:
    if not path.startswith("/") or len(path) > 4096 or "\0" in path:
        return record(real=None, folder=False)
    real = os.path.realpath(path).encode(errors="replace").decode()
    return record(real=None if real == os.path.normpath(path) else real, folder=os.path.isdir(path))


@functools.cache
def compiled() -> tuple[wasmtime.Engine, component.Component, component.Linker, bytes]:
    """The engine, ready to be instantiated, and its digest. Compiling takes seconds, so wasmtime caches it."""
    config = wasmtime.Config()
    config.consume_fuel = True
    # Without a cache each start is slow, and no less right.
    with contextlib.suppress(wasmtime.WasmtimeError):
        config.cache = True
    engine, wasm = wasmtime.Engine(config), resources.files("callgate").joinpath("engine.wasm").read_bytes()
    linker = component.Linker(engine)
    with linker.root() as root, root.add_instance("callgate:policy/paths@0.1.0") as paths:
        paths.add_func("resolve", _resolve)
    return engine, component.Component(engine, wasm), linker, hashlib.sha256(wasm).hexdigest().encode()


class Instance:
    """One instance, with the interface that calls go to unless they name another. After an `EngineError` it is of no further use."""

    def __init__(self, interface: str) -> None:
        with LOCK:
            engine, code, linker, _ = compiled()
            self._store = wasmtime.Store(engine)
            self._store.set_limits(memory_size=_MEMORY_BYTES)
            self._store.set_fuel(_FUEL)
            self._instance = linker.instantiate(self._store, code)
        self._interface = interface
        self._functions: dict[str, component.Func | None] = {}

    def call(self, name: str, *arguments: object, interface: str | None = None) -> Any:
        with LOCK:
            if name not in self._functions:
                holder = compiled()[1].get_export_index(f"callgate:policy/{interface or self._interface}@0.1.0")
                index = self._instance.get_export_index(self._store, name, holder)
                self._functions[name] = None if index is None else self._instance.get_func(self._store, index)
            function = self._functions[name]
            if function is None:
                raise EngineError(f"the engine has no {name}")
            try:
                self._store.set_fuel(_FUEL)
                result = function(self._store, *arguments)
                function.post_return(self._store)
            except (wasmtime.WasmtimeError, wasmtime.Trap) as error:
                raise EngineError(
                    f"the policy engine stopped: {str(error).strip().splitlines()[-1].strip()}"
                ) from error
            return result
