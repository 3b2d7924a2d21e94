"""Todos, usage and tool calls from agents' streams."""

import time
from typing import TypedDict

from . import _native
from ._bridge import invoke, lift, run, to_json
from ._types import Reading, Summary


class ReducerOptions(TypedDict, total=False):
    prices: str | None
    model: str | None
    utc_offset: int | None
    turns: bool
    calls: bool
    texts: bool
    bounded: bool
    approval: str | None
    snapshot: bytes | None


def _milliseconds(now: float | None) -> int:
    return max(0, round((time.time() if now is None else now) * 1000))


class Reducer:
    """Folds any stream that `callgate report` reads. It keeps totals and todos, and more on request.

    `prices` and `approval` are JSON. `snapshot` must have been made under the same options. Each `now` is
    the time of events that state none, as `time.time()` gives it.
    """

    def __init__(
        self,
        *,
        prices: str | None = None,
        model: str | None = None,
        utc_offset: int | None = None,
        turns: bool = False,
        calls: bool = False,
        texts: bool = False,
        bounded: bool = False,
        approval: str | None = None,
        snapshot: bytes | None = None,
    ) -> None:
        options = {
            "prices": prices,
            "model": model,
            "utc_offset": utc_offset,
            "turns": turns,
            "calls": calls,
            "texts": texts,
            "bounded": bounded,
            "approval": approval,
        }
        self._native = invoke(self._start, to_json(options), None if snapshot is None else bytes(snapshot))

    def _start(self, options: str, snapshot: bytes | None) -> _native.Reducer:
        return _native.Reducer(options, snapshot)

    def select(self, source: str) -> None:
        """Says which file or stream the next bytes belong to."""
        run(self._native, {"select": source})

    def feed(self, data: bytes | str, *, now: float | None = None) -> None:
        """Takes the next bytes, cut anywhere."""
        encoded = data.encode(errors="replace") if isinstance(data, str) else bytes(data)
        invoke(self._native.feed, encoded, _milliseconds(now))

    def flush(self, *, now: float | None = None) -> Reading:
        """Takes a last line that lacks only its line feed, and says how the reading stands."""
        return lift(Reading, run(self._native, {"flush": {"now": _milliseconds(now)}}))

    def join(self, denials: str, *, now: float | None = None) -> None:
        """Joins JSON lines of callgate's ledger, or of the runner's denials, to the calls that were kept."""
        run(self._native, {"join": {"denials": denials, "now": _milliseconds(now)}})

    def mark_persisted(self) -> None:
        """Clears every session's `dirty`."""
        run(self._native, "mark_persisted")

    def summary(self) -> Summary:
        return lift(Summary, run(self._native, "summary"))

    def snapshot(self) -> bytes:
        return invoke(self._native.snapshot)


class GateReducer(Reducer):
    """One with a gate's prices and engine."""

    def __init__(self, gate: _native.Gate, options: ReducerOptions) -> None:
        self._gate = gate
        super().__init__(**options)

    def _start(self, options: str, snapshot: bytes | None) -> _native.Reducer:
        return self._gate.reducer(options, snapshot)
