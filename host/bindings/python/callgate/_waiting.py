"""Waits for a person's answer. Only a look at the queue takes a thread, so any number of calls can wait at once."""

import asyncio
import time
from collections.abc import Iterator

from . import _native
from ._bridge import failed, invoke, lift_decision, lower, run, to_json
from ._errors import CallgateError
from ._types import Call, Decision

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.5


def _pauses(timeout: float | None) -> Iterator[float]:
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    pause = _FIRST_PAUSE
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _is_held(decision: Decision) -> bool:
    return decision.verdict == "ask" and decision.request is not None


class Waiting:
    """One call on its way to an answer. `prompt` says what its caller does about an ask."""

    def __init__(self, gate: _native.Gate, call: Call, prompt: object) -> None:
        self._gate = gate
        self._call = call
        self._prompt = prompt

    def _decide(self, step: str, **more: object) -> Decision:
        door = to_json({step: {"prompt": self._prompt, **more}})
        return lift_decision(invoke(self._gate.decide, door, lower(self._call)))

    def _is_pending(self, held: Decision) -> bool:
        return bool(run(self._gate, {"is_pending": held.request}))

    def block(self, timeout: float | None) -> Decision:
        try:
            decision = self._decide("admit")
            pauses = _pauses(timeout)
            while _is_held(decision) and (pause := next(pauses, None)):
                time.sleep(pause)
                if not self._is_pending(decision):
                    decision = self._decide("resume", request=decision.request)
        except CallgateError as error:
            return failed(error)
        return decision

    async def suspend(self, timeout: float | None) -> Decision:
        """Looking and resuming are separate steps, so that a call which is cancelled meanwhile spends no approval."""
        try:
            decision = await asyncio.to_thread(self._decide, "admit")
            pauses = _pauses(timeout)
            while _is_held(decision) and (pause := next(pauses, None)):
                await asyncio.sleep(pause)
                if not await asyncio.to_thread(self._is_pending, decision):
                    decision = await asyncio.to_thread(self._decide, "resume", request=decision.request)
        except CallgateError as error:
            return failed(error)
        return decision
