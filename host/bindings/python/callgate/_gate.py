"""The whole gate."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from . import _native
from ._bridge import as_list, failed, invoke, lift, lift_decision, lift_findings, lower, run, to_json
from ._errors import CallgateError
from ._records import Answer, Module, Request, Swap, Tool
from ._reducer import GateReducer, Reducer, ReducerOptions
from ._types import Call, Decision, Finding, Folder, Usage
from ._waiting import Waiting


def _answered(approved: bool, by: str | None) -> object:
    return {"answered": {"approved": approved, "by": by}}


class Gate:
    """Decides tool calls as the `callgate` command does, and shares its policies, ledger, approvals and modules.

    Threads and forked children can use one gate, and every method releases the GIL. A method that gives a `Decision`
    turns any failure into a deny that says why. The others raise a `CallgateError`.
    """

    def __init__(
        self,
        *,
        policy: Folder | Sequence[Folder] = (),
        policy_text: str | None = None,
        tools: Mapping[str, Tool] | None = None,
        home: Folder | None = None,
        user_folder: Folder | None = None,
        tilde: Folder | None = None,
        prices: Folder | None = None,
    ) -> None:
        """Opens the gate.

        Args:
            policy: Presets, or files if a name has a `/` or a `.`. They replace the user's and the project's policies.
            policy_text: The same, as TOML.
            tools: What your own tools do, by their names: `{"save": {"write": "path"}}`.
            home: The folder for the user's policy and all state, as `CALLGATE_HOME` is.
            user_folder: Stands in for `HOME`.
            tilde: What `~` means in calls and rules. It moves no policy or state.
            prices: A price table, in place of the `prices.json` beside the policy.
        """
        options = {
            "policy": as_list(policy),
            "policy_text": policy_text,
            "tools": None if tools is None else dict(tools),
            "home": home,
            "user_folder": user_folder,
            "tilde": tilde,
            "prices": prices,
        }
        self._native = invoke(_native.Gate, to_json(options))

    def _decide(self, door: str, call: Call) -> Decision:
        try:
            return lift_decision(invoke(self._native.decide, f'"{door}"', lower(call)))
        except CallgateError as error:
            return failed(error)

    def check(self, call: Call) -> Decision:
        """Decides a call as in a session that has just begun, and records nothing."""
        return self._decide("check", call)

    def explain(self, call: Call) -> list[Finding]:
        """The actions of a call, each with its own verdict."""
        return lift_findings(invoke(self._native.explain, lower(call)))

    def decide(self, call: Call) -> Decision:
        """Decides a call, counts it for budgets and records it. An ask is left to you."""
        return self._decide("decide", call)

    def submit(self, call: Call) -> Decision:
        """Like `decide`, and takes an ask to the queue. It never waits.

        The ask then names its `request`. Once that is answered, the same call in the same session gets the answer.
        """
        return self._decide("submit", call)

    def wait(self, call: Call, *, timeout: float | None = None) -> Decision:
        """Like `submit`, and waits for the answer. A request that expires gives a deny.

        After `timeout` seconds it gives the ask, whose request stays in the queue.
        """
        return Waiting(self._native, call, "queue").block(timeout)

    def offer(self, call: Call, *, timeout: float | None = None) -> Decision:
        """Like `wait`, for a caller that can ask a person itself.

        Where the policy lets it, it gives the ask at once, with no `request`. Pass the person's answer to `settle`.
        """
        return Waiting(self._native, call, "offer").block(timeout)

    def settle(self, call: Call, *, approved: bool, by: str | None = None, timeout: float | None = None) -> Decision:
        """Records what the person `by` said to an offered call. It is decided again, so no approval beats a deny."""
        return Waiting(self._native, call, _answered(approved, by)).block(timeout)

    async def wait_async(self, call: Call, *, timeout: float | None = None) -> Decision:
        """`wait` for asyncio. If it is cancelled, the request stays in the queue."""
        return await Waiting(self._native, call, "queue").suspend(timeout)

    async def offer_async(self, call: Call, *, timeout: float | None = None) -> Decision:
        """`offer` for asyncio."""
        return await Waiting(self._native, call, "offer").suspend(timeout)

    async def settle_async(
        self, call: Call, *, approved: bool, by: str | None = None, timeout: float | None = None
    ) -> Decision:
        """`settle` for asyncio."""
        return await Waiting(self._native, call, _answered(approved, by)).suspend(timeout)

    def requests(self) -> list[Request]:
        """The requests that wait for a person, oldest first."""
        return [lift(Request, request) for request in run(self._native, "requests")]

    def answer(self, id: str, answer: Answer, *, by: str, note: str | None = None) -> Request:
        """Gives a person's answer to a request. A machine with a team server can never answer."""
        return lift(Request, run(self._native, {"answer": {"id": id, "answer": answer, "by": by, "note": note}}))

    def ledger(self, after: int = 0, limit: int = 1000) -> list[dict[str, Any]]:
        """The entries that follow the one whose `seq` is `after`, as `callgate ledger show --json` gives them."""
        return list(run(self._native, {"ledger": {"after": after, "limit": limit}}))

    def add_usage(
        self, session: str, *, model: str, input: int = 0, output: int = 0, cache_read: int = 0, cache_write: int = 0
    ) -> Usage:
        """Counts one model request towards budgets, and gives what it came to.

        The counts are disjoint, and `output` includes reasoning. It is for a session whose calls name no transcript.
        """
        counts = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
        return lift(Usage, run(self._native, {"add_usage": {"session": session, "model": model, **counts}}))

    def count_transcript(self, session: str, transcript: Folder) -> None:
        """Counts what a transcript has gained towards budgets, as each call does. It is for the end of a run."""
        run(self._native, {"count_transcript": {"session": session, "transcript": transcript}})

    def modules(self) -> list[Module]:
        """The modules that are in force."""
        return [lift(Module, module) for module in run(self._native, "modules")]

    def add_module(self, name: str, wasm: bytes, signature: bytes | None = None) -> Swap:
        """Checks, compiles and tries a module, and puts it in force for every gate with this state folder.

        `signature` is the content of the file that `callgate module sign` wrote.
        """
        return lift(Swap, json.loads(invoke(self._native.add_module, name, wasm, signature)))

    def rollback_module(self, name: str) -> Module:
        """Puts the version before back in force, and gives it."""
        return lift(Module, run(self._native, {"rollback_module": name}))

    def remove_module(self, name: str) -> Module:
        """Stops using a module, and gives what was in force."""
        return lift(Module, run(self._native, {"remove_module": name}))

    def reducer(self, **options: Unpack[ReducerOptions]) -> Reducer:
        """A reducer with this gate's prices, on the engine that is in force."""
        return GateReducer(self._native, options)
