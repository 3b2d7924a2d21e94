"""Takes the calls of the OpenAI Agents SDK to the gate.

The SDK has two steps. `needs_approval` can pause a call and cannot block it, and is skipped once there is an answer.
The second step, just before the tool, can block and cannot pause. So the first offers the call, and the second acts.
A call whose tool asks by itself is only screened in the first, and offered in the second.
"""

import dataclasses
import unicodedata
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from agents import ApplyPatchOperation, ModelResponse, RunContextWrapper

from ._adapter import Adapter, Choice, Origin, Outcome, Recent, for_model, unanswerable
from ._types import Call

_Context = RunContextWrapper[Any]
# Whether the tool itself demands an approval of the call.
OwnDemand = Callable[[], Awaitable[bool]]

_PATCH_VERBS = {"create_file": "Add File", "update_file": "Update File", "delete_file": "Delete File"}


@dataclasses.dataclass
class _Progress:
    """How far one of the model's calls has come in this process."""

    # After `always_approve` the SDK skips the first step, though nobody has seen the call.
    awaits_first_step: bool = False
    # A patch can have several parts, each of which is judged as a call.
    offered: list[tuple[Call, Outcome]] = dataclasses.field(default_factory=list)
    # The calls that wait for the answer to their tool's own question, and have not been offered.
    screened: list[Call] = dataclasses.field(default_factory=list)

    def outcome_of(self, call: Call) -> Outcome | None:
        return next((outcome for offered, outcome in self.offered if offered == call), None)


class Calls:
    def __init__(self, adapter: Adapter, session_of: Callable[[_Context], str | None]) -> None:
        self.session_of = session_of
        # By the name that the model knows. The model's input does not say whose a tool is.
        self.origins: dict[str, Origin | None] = {}
        self._adapter = adapter
        # By session and call id.
        self._progress: Recent[tuple[str | None, str | None], _Progress] = Recent()

    def of_tool(
        self, context: _Context, tool: str, args: Mapping[str, Any] | str, call_id: str, origin: Origin | None = None
    ) -> Call:
        return self._adapter.call(tool, args, id=call_id, session=self.session_of(context), origin=origin)

    def of_shell(self, context: _Context, commands: list[str], call_id: str) -> Call:
        """Under the name by which the engine knows a list of commands. They may get a shell each, or share one."""
        in_one_shell = ["\n".join(commands)] if len(commands) > 1 else []
        return self.of_tool(context, "run_commands", {"commands": [*commands, *in_one_shell]}, call_id)

    def of_patch(self, context: _Context, operation: ApplyPatchOperation, call_id: str) -> Call:
        """As a patch in the form that the engine reads."""
        if not all(map(_fits_a_header, [operation.path, operation.move_to or operation.path])):
            # Arguments that are not JSON are denied.
            return self.of_tool(context, "apply_patch", "a path that a patch cannot spell", call_id)
        lines = [f"*** {_PATCH_VERBS[operation.type]}: {operation.path}"]
        if operation.move_to:
            lines.append(f"*** Move to: {operation.move_to}")
        patch = "\n".join(["*** Begin Patch", *lines, operation.diff or "", "*** End Patch"])
        return self.of_tool(context, "apply_patch", {"input": patch}, call_id)

    def expect(self, context: _Context, response: ModelResponse) -> None:
        """Notes the model's new calls, none of which has been offered."""
        for item in response.output:
            if call_id := getattr(item, "call_id", None):
                self._progress.put((self.session_of(context), call_id), _Progress(awaits_first_step=True))

    async def record_refusals(self, context: _Context, items: Sequence[Any]) -> None:
        """A call that a person rejects comes to neither step, and shows only in the model's next input."""
        for item in _last_calls(items):
            name = item.get("name") or item["type"].removesuffix("_call")
            if answer_to(context, name, item.get("namespace"), item["call_id"]) is False:
                await self._adapter.settle_async(self._call_of_item(context, name, item), Choice(approved=False))

    def _call_of_item(self, context: _Context, name: str, item: Mapping[str, Any]) -> Call:
        match item:
            case {"action": {"commands": commands}}:
                return self.of_shell(context, commands, item["call_id"])
            case {"operation": {"type": kind, "path": path} as operation}:
                described = ApplyPatchOperation(kind, path, operation.get("diff"), move_to=operation.get("move_to"))
                return self.of_patch(context, described, item["call_id"])
            case _:
                args = item.get("arguments", {"input": item.get("input")})
                return self.of_tool(context, name, args, item["call_id"], self.origins.get(name))

    def _progress_of(self, context: _Context, call: Call) -> _Progress:
        key = (self.session_of(context), call.id)
        progress = self._progress.get(key) or _Progress()
        self._progress.put(key, progress)
        return progress

    async def _offer(self, progress: _Progress, call: Call) -> Outcome:
        outcome = progress.outcome_of(call)
        if outcome is None:
            outcome = await self._adapter.offer_async(call)
            progress.offered.append((call, outcome))
        return outcome

    async def pauses(self, context: _Context, call: Call, own_demand: OwnDemand) -> bool:
        """The first step. Nobody is asked about a call that will be blocked."""
        progress = self._progress_of(context, call)
        progress.awaits_first_step = False
        if not await own_demand():
            return (await self._offer(progress, call))["step"] == "pause"
        outcome = progress.outcome_of(call) or await self._adapter.screen_async(call)
        if outcome["step"] == "block":
            progress.offered.append((call, outcome))
            return False
        progress.screened.append(call)
        return True

    async def admit(self, context: _Context, call: Call, own_demand: OwnDemand, *, is_approved: bool) -> Outcome:
        """The second step. It gives a pause only for an ask that no person has answered yet."""
        progress = self._progress_of(context, call)
        if progress.awaits_first_step:
            outcome = await self._offer(progress, call)
            is_ask = outcome["step"] == "pause"
            return unanswerable(outcome, "the run does not pause for this tool any more") if is_ask else outcome
        if not is_approved and call in progress.screened:
            return {"step": "pause", "rule": "approval", "reason": "The tool's own question has no answer yet."}
        if not is_approved:
            return await self._offer(progress, call)
        earlier = progress.outcome_of(call)
        # Only the tool can tell whose pause it was, if another process made it.
        if earlier is None and (call in progress.screened or await own_demand()):
            outcome = await self._adapter.offer_approved_async(call, Choice(approved=True))
            progress.offered.append((call, outcome))
            return outcome
        if earlier is None or earlier["step"] == "pause":
            return await self._adapter.settle_async(call, Choice(approved=True))
        return await self._adapter.confirm_async(call, earlier) if earlier["step"] == "run" else earlier

    async def refusal(self, context: _Context, call: Call, tool: str, own_demand: OwnDemand) -> str | None:
        """The second step of a tool that has no guardrails. It gives what the model is told in place of a result."""
        is_approved = answer_to(context, tool, None, call.id or "") is True
        outcome = await self.admit(context, call, own_demand, is_approved=is_approved)
        return None if outcome["step"] == "run" else for_model(outcome)


def answer_to(context: _Context, tool: str, namespace: str | None, call_id: str) -> bool | None:
    """What a person said to a call. The SDK files it under a key that depends on how the tool is loaded."""
    keys = [f"{namespace}.{tool}", f"deferred_top_level:{tool}"] if namespace else [tool, f"deferred_top_level:{tool}"]
    answers = (context.is_tool_approved(key, call_id) for key in keys)
    return next((answer for answer in answers if answer is not None), None)


def _fits_a_header(path: str) -> bool:
    """A header is one line, and is trimmed when it is read."""
    has_control = any(unicodedata.category(character) == "Cc" for character in path)
    return bool(path) and path == path.strip() and not has_control


def _last_calls(items: Sequence[Any]) -> list[Mapping[str, Any]]:
    """The calls whose outputs end the model's input."""
    answered = set()
    for item in reversed(items):
        if not str(item.get("type")).endswith("_call_output"):
            break
        answered.add(item.get("call_id"))
    return [item for item in items if str(item.get("type")).endswith("_call") and item.get("call_id") in answered]
