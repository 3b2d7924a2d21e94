"""Todos, usage and tool calls from agents' streams."""

import codecs
import time
from typing import Any

from ._engine import Instance, compiled, lift, record
from ._types import Reading, Summary
from ._zone import offsets

_CHUNK_BYTES = 256 << 10


def _milliseconds(now: float | None) -> int:
    return round((time.time() if now is None else now) * 1000)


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
        self._instance, self._digest = Instance("progress"), compiled()[3]
        table = None if prices is None else self._instance.call("compile-prices", prices)
        if table is not None and table.tag == "err":
            raise ValueError(f"bad prices: {table.payload}")
        if snapshot is not None and not snapshot.startswith(self._digest):
            raise ValueError("the snapshot is damaged, or was made by another engine")
        options = record(
            prices=table and table.payload,
            model=model,
            utc_offset=time.localtime().tm_gmtoff if utc_offset is None else utc_offset,
            turns=turns,
            calls=calls,
            texts=texts,
            bounded=bounded,
            approval=approval,
        )
        self._handle = self._instance.call("[static]reducer.open", options, snapshot and snapshot[len(self._digest) :])
        if isinstance(self._handle, str):
            raise ValueError(self._handle)  # noqa: TRY004 - a string is the engine's error
        if utc_offset is None:
            zone = [record(since=since * 1000, seconds=seconds) for since, seconds in offsets()]
            self._instance.call("set-time-zone", self._handle, zone, interface="accounting")

    def _call(self, method: str, *arguments: object) -> Any:
        return self._instance.call(f"[method]reducer.{method}", self._handle, *arguments)

    def select(self, source: str) -> None:
        """Says which file or stream the next bytes belong to."""
        self._call("select", source, False)

    def feed(self, data: bytes | str, *, now: float | None = None) -> None:
        """Takes the next bytes, cut anywhere."""
        data, stamp, at = data.encode(errors="replace") if isinstance(data, str) else data, _milliseconds(now), 0
        # A string crosses in one copy, and a list of bytes one by one. So only cut characters go as bytes.
        while at < len(data):
            chunk = data[at : at + _CHUNK_BYTES]
            try:
                text, size = codecs.utf_8_decode(chunk, "strict", False)
            except UnicodeDecodeError as error:
                text, size = chunk[: error.start].decode(), error.start
            if size:
                self._call("feed-text", text, stamp)
            else:
                self._call("feed", bytes(chunk[:16]), stamp)
            at += size or 16

    def flush(self, *, now: float | None = None) -> Reading:
        """Takes a last line that lacks only its line feed, and says how the reading stands."""
        return lift(Reading, self._call("flush", _milliseconds(now)))

    def join(self, denials: str, *, now: float | None = None) -> None:
        """Joins JSON lines of callgate's ledger, or of the runner's denials, to the calls that were kept."""
        self._call("join", denials, _milliseconds(now))

    def mark_persisted(self) -> None:
        """Clears every session's `dirty`."""
        self._call("mark-persisted")

    def summary(self) -> Summary:
        return lift(Summary, self._call("summary"))

    def snapshot(self) -> bytes:
        return self._digest + bytes(self._call("snapshot"))
