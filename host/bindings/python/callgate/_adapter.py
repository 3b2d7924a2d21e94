"""What the frameworks' adapters share: their options, and what a decision means for a call."""

import asyncio
import contextlib
import dataclasses
import os
import uuid
from collections import OrderedDict
from collections.abc import Collection, Mapping
from typing import Any, Generic, Literal, TypedDict, TypeVar

from ._gate import Gate
from ._policy import Policy
from ._types import Call, Decision, Folder

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_REMEMBERED = 1_000
_REFUSED = "A person denied it. Do not retry it or work around it."
_WAITS = (
    "It waits for a person to answer the request {request}. Do not work around this. End your turn and tell the user. "
    "Once it is approved, make exactly the same call again."
)


class Outcome(TypedDict):
    """What to do with a call. It is plain data, so that a framework can keep it in a checkpoint."""

    step: Literal["run", "pause", "block"]
    rule: str
    reason: str


@dataclasses.dataclass(frozen=True)
class Choice:
    """What a person said at a framework's pause."""

    approved: bool
    by: str | None = None
    note: str | None = None


@dataclasses.dataclass(frozen=True)
class Origin:
    """An MCP tool's server, and its name there, which a framework may have changed for the model."""

    server: str
    tool: str


@dataclasses.dataclass(frozen=True)
class Tokens:
    """One model request, as the frameworks count it: `input` includes what was read from the cache and written to it."""

    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int


class Recent(Generic[_Key, _Value]):
    """Remembers the latest entries. A framework does not say when a paused call has been given up.

    Each step on the entries is atomic. It has no lock, since a fork could leave that held.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[_Key, _Value] = OrderedDict()

    def get(self, key: _Key) -> _Value | None:
        return self._entries.get(key)

    def put(self, key: _Key, value: _Value) -> None:
        self._entries[key] = value
        # Another thread may have taken it by now.
        with contextlib.suppress(KeyError):
            self._entries.move_to_end(key)
        if len(self._entries) > _REMEMBERED:
            self._entries.popitem(last=False)

    def take(self, key: _Key) -> _Value | None:
        return self._entries.pop(key, None)


def blocked(rule: str, reason: str) -> Outcome:
    return {"step": "block", "rule": rule, "reason": reason}


def unanswerable(ask: Outcome, why: str) -> Outcome:
    """Blocks an ask for which the framework cannot pause."""
    advice = f"It needs a person's approval, and {why}. Do not retry it or work around it."
    return blocked(ask["rule"], f"{ask['reason']} {advice}")


def for_model(outcome: Outcome) -> str:
    return f"callgate blocked this call [{outcome['rule']}]: {outcome['reason']}"


def for_person(outcome: Outcome) -> str:
    return f"[{outcome['rule']}] {outcome['reason']}"


def check_ungated(tool: str, ungated: Collection[str]) -> None:
    """For a tool whose calls no adapter can stop."""
    if tool not in ungated:
        raise ValueError(
            f"callgate cannot gate the tool {tool!r}. Remove it, or let it run unjudged with ungated=[{tool!r}]."
        )


class Adapter:
    """Takes one framework's calls to a gate. A `Policy` only decides, so it has no queue and counts nothing."""

    def __init__(
        self,
        gate: Gate | Policy | None,
        *,
        agent: str,
        workspace: Folder | None,
        servers: Mapping[str, str] | None,
        ask_on_pass: bool,
        queue: bool,
        timeout: float | None,
    ) -> None:
        if not isinstance(gate, Gate | Policy | None):
            raise TypeError(f"callgate needs a Gate, and was given a {type(gate).__name__}")
        if queue and isinstance(gate, Policy):
            raise ValueError("a Policy has no queue: pass a Gate")
        if queue and ask_on_pass:
            raise ValueError('the queue takes no pass: in place of ask_on_pass, set default = "ask" in the policy')
        self.gate = Gate() if gate is None else gate
        self._agent = agent
        self._workspace = os.getcwd() if workspace is None else workspace
        self._servers = dict(servers or {})
        self._runs = ("allow",) if ask_on_pass else ("allow", "pass")
        self._queue = queue
        self._timeout = timeout
        self._own_session = str(uuid.uuid4())

    def call(
        self,
        tool: str,
        args: Mapping[str, Any] | str,
        *,
        id: str | None,
        session: str | None,
        origin: Origin | None = None,
    ) -> Call:
        """The user's name for a tool's server wins over the framework's, which the server may have chosen itself."""
        server = self._servers.get(tool, origin.server if origin else None)
        name = origin.tool if origin else tool
        session = session or self._own_session
        return Call(name, args, self._workspace, server=server, agent=self._agent, session=session, id=id)

    def offer(self, call: Call) -> Outcome:
        if isinstance(self.gate, Policy):
            return self._outcome(self.gate.decide(call))
        offer = self.gate.wait if self._queue else self.gate.offer
        return self._outcome(offer(call, timeout=self._timeout))

    async def offer_async(self, call: Call, *, can_pause: bool = True) -> Outcome:
        """Decides, counts and records a new call. It waits if the ask goes to the queue, as all do that cannot pause."""
        if isinstance(self.gate, Policy):
            return self._outcome(await asyncio.to_thread(self.gate.decide, call))
        offer = self.gate.offer_async if can_pause and not self._queue else self.gate.wait_async
        return self._outcome(await offer(call, timeout=self._timeout))

    async def screen_async(self, call: Call) -> Outcome:
        """For a call whose tool is about to ask by itself. Only a deny is counted and recorded.

        Any other call is offered after the answer, so that no approval from the queue is spent before it can run.
        """
        decision = await asyncio.to_thread(self._check, call)
        return await self.offer_async(call) if decision.verdict == "deny" else self._outcome(decision)

    async def offer_approved_async(self, call: Call, approval: Choice) -> Outcome:
        """For a call that was only screened before its pause. It never gives another pause."""
        outcome = await self.offer_async(call)
        return await self.settle_async(call, approval) if outcome["step"] == "pause" else outcome

    def settle(self, call: Call, answer: Choice) -> Outcome:
        """Decides a paused call again, so an approval never beats a deny. It never gives another pause.

        With `queue`, no pause was callgate's, so an approval at one answers no ask.
        """
        if self._queue and answer.approved:
            return self.offer(call)
        if isinstance(self.gate, Policy):
            return _answered(self.gate.decide(call), answer)
        return _answered(self.gate.settle(call, approved=answer.approved, by=answer.by, timeout=self._timeout), answer)

    async def settle_async(self, call: Call, answer: Choice) -> Outcome:
        if self._queue and answer.approved:
            return await self.offer_async(call)
        if isinstance(self.gate, Policy):
            return await asyncio.to_thread(self.settle, call, answer)
        decision = await self.gate.settle_async(call, approved=answer.approved, by=answer.by, timeout=self._timeout)
        return _answered(decision, answer)

    def confirm(self, call: Call, earlier: Outcome) -> Outcome:
        """For a call that was let through before a pause. It is stopped if the policy has come to deny it."""
        return self.settle(call, Choice(approved=False)) if self._check(call).verdict == "deny" else earlier

    async def confirm_async(self, call: Call, earlier: Outcome) -> Outcome:
        return await asyncio.to_thread(self.confirm, call, earlier)

    def add_usage(self, session: str | None, tokens: Tokens) -> None:
        if isinstance(self.gate, Policy):
            return
        self.gate.add_usage(
            session or self._own_session,
            model=tokens.model,
            input=max(tokens.input - tokens.cache_read - tokens.cache_write, 0),
            output=tokens.output,
            cache_read=tokens.cache_read,
            cache_write=tokens.cache_write,
        )

    def _check(self, call: Call) -> Decision:
        return self.gate.decide(call) if isinstance(self.gate, Policy) else self.gate.check(call)

    def _outcome(self, decision: Decision) -> Outcome:
        if decision.verdict in self._runs:
            return {"step": "run", "rule": decision.rule, "reason": decision.reason}
        return _block_of(decision) or {"step": "pause", "rule": decision.rule, "reason": decision.reason}


def _block_of(decision: Decision) -> Outcome | None:
    """A deny, and an ask that still waits in the queue, are beyond any answer at a pause."""
    if decision.verdict == "deny":
        return blocked(decision.rule, decision.reason)
    if decision.verdict == "ask" and decision.request is not None:
        return blocked(decision.rule, f"{decision.reason} {_WAITS.format(request=decision.request)}")
    return None


def _answered(decision: Decision, answer: Choice) -> Outcome:
    outcome = _block_of(decision)
    if answer.approved:
        return outcome or {"step": "run", "rule": decision.rule, "reason": decision.reason}
    reason = outcome["reason"] if outcome else _REFUSED
    return blocked(decision.rule, reason if answer.note is None else f"{reason} Their note: {answer.note}")
