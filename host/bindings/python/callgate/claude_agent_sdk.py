"""Gates an agent of the Claude Agent SDK. It needs the `claude-agent-sdk` extra."""

import asyncio
import copy
import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, cast

from claude_agent_sdk import (
    CanUseTool,
    ClaudeAgentOptions,
    HookCallback,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from ._adapter import Adapter, Choice, Outcome, Recent, for_model, for_person, unanswerable
from ._claude_switches import with_hooks_on
from ._claude_transcript import last_answer_written
from ._gate import Gate
from ._types import Call, Folder

__all__ = ["gated"]

# Claude Code blocks a call whose hook takes longer than this. Its timers reach a little under 25 days.
_HOOK_SECONDS = 24 * 86_400

# A call's session, tool and arguments.
_Likeness = tuple[str | None, str, str]


def gated(
    options: ClaudeAgentOptions | None = None,
    gate: Gate | None = None,
    *,
    workspace: Folder | None = None,
    ask_on_pass: bool = False,
    queue: bool = False,
    timeout: float | None = None,
) -> ClaudeAgentOptions:
    """Gives a copy of `options` under which every tool call, of sub-agents too, goes through the gate.

    An ask goes to the options' `can_use_tool`, and is blocked if there is none. With `queue`, it waits in callgate's
    queue instead, for at most `timeout` seconds. What callgate lets through still needs the SDK's own permission.
    A pass is let through, unless `ask_on_pass` is set. `workspace` defaults to the options' `cwd`.
    """
    options = with_hooks_on(options or ClaudeAgentOptions())
    if options.permission_prompt_tool_name:
        raise ValueError("callgate cannot see what permission_prompt_tool_name approves: use can_use_tool instead")
    adapter = Adapter(
        gate,
        agent="claude",
        workspace=os.path.abspath(options.cwd or ".") if workspace is None else workspace,
        servers=None,
        ask_on_pass=ask_on_pass,
        queue=queue,
        timeout=timeout,
    )
    hooks = _Hooks(adapter, can_ask=options.can_use_tool is not None)
    return dataclasses.replace(
        options,
        hooks={
            **(options.hooks or {}),
            "PreToolUse": hooks.before_tools((options.hooks or {}).get("PreToolUse", [])),
            "PermissionRequest": hooks.before_prompts((options.hooks or {}).get("PermissionRequest", [])),
            "Stop": [*(options.hooks or {}).get("Stop", []), HookMatcher(hooks=[hooks.count_last_answer])],
        },
        can_use_tool=options.can_use_tool and functools.partial(hooks.can_use_tool, options.can_use_tool),
    )


def _likeness(call: Call) -> _Likeness:
    return call.session, call.tool, json.dumps(call.args, sort_keys=True)


class _Hooks:
    def __init__(self, adapter: Adapter, *, can_ask: bool) -> None:
        self._adapter = adapter
        self._can_ask = can_ask
        # By the call's id. `can_use_tool` is not told the session or the folder.
        self._calls: Recent[str | None, Call] = Recent()
        # A `PermissionRequest` hook is not told the call's id.
        self._outcomes: Recent[_Likeness, Outcome] = Recent()

    def before_tools(self, theirs: list[HookMatcher]) -> list[HookMatcher]:
        ours = HookMatcher(hooks=[self._offer], timeout=_HOOK_SECONDS, on_failure="block")
        watched = [dataclasses.replace(one, hooks=list(map(self._judging_rewrites, one.hooks))) for one in theirs]
        return [*watched, ours]

    def before_prompts(self, theirs: list[HookMatcher]) -> list[HookMatcher]:
        return [dataclasses.replace(one, hooks=list(map(self._judging_approvals, one.hooks))) for one in theirs]

    async def can_use_tool(
        self, ask_person: CanUseTool, tool: str, args: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        """Has the user's callback answer, and judges what it approves."""
        call = self._calls.get(context.tool_use_id) or self._adapter.call(
            tool, args, id=context.tool_use_id, session=None
        )
        # The callback may change the arguments in place.
        shown = dataclasses.replace(call, args=copy.deepcopy(args))
        result = await ask_person(tool, args, context)
        approved = isinstance(result, PermissionResultAllow)
        if isinstance(result, PermissionResultAllow) and result.updated_input is not None:
            args = result.updated_input
        outcome = await self._settle(shown, args, Choice(approved))
        if approved and outcome["step"] != "run":
            return PermissionResultDeny(message=for_model(outcome))
        return result

    async def count_last_answer(self, event: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
        """No call follows it, so the day's budget would miss it."""
        await last_answer_written(Path(event["transcript_path"]))
        if isinstance(self._adapter.gate, Gate):
            await asyncio.to_thread(self._adapter.gate.count_transcript, event["session_id"], event["transcript_path"])
        return {}

    async def _settle(self, shown: Call, args: Mapping[str, Any], answer: Choice) -> Outcome:
        """An answer to the SDK's own question about an unchanged call makes no second entry, and no second request."""
        call = dataclasses.replace(shown, args=args)
        earlier = self._outcomes.get(_likeness(shown))
        if earlier and earlier["step"] == "run" and call == shown:
            return await self._adapter.confirm_async(call, earlier)
        return await self._adapter.settle_async(call, answer)

    async def _judge(self, call: Call) -> Outcome:
        outcome = await self._adapter.offer_async(call)
        self._calls.put(call.id, call)
        self._outcomes.put(_likeness(call), outcome)
        return outcome

    def _call(self, event: Mapping[str, Any], args: Mapping[str, Any]) -> Call:
        call = self._adapter.call(event["tool_name"], args, id=event.get("tool_use_id"), session=event["session_id"])
        server = (event.get("mcp_server") or {}).get("name")
        return dataclasses.replace(call, server=server, cwd=event["cwd"], transcript=event["transcript_path"])

    async def _offer(self, event: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
        fields: Mapping[str, Any] = event
        outcome = await self._judge(self._call(fields, fields["tool_input"]))
        objection = self._objection(outcome)
        return cast(HookJSONOutput, {"hookSpecificOutput": objection} if objection else {})

    def _objection(self, outcome: Outcome) -> dict[str, str]:
        if outcome["step"] == "run":
            return {}
        if outcome["step"] == "block":
            return _reply("deny", for_model(outcome))
        if not self._can_ask:
            return _reply("deny", for_model(unanswerable(outcome, "this program has no way to ask for one")))
        return _reply("ask", for_person(outcome))

    def _judging_rewrites(self, hook: HookCallback) -> HookCallback:
        """Hooks run side by side on the model's arguments, so those that one of them puts in are another call."""

        async def judging(event: HookInput, call_id: str | None, context: HookContext) -> HookJSONOutput:
            output: Mapping[str, Any] = await hook(event, call_id, context)
            match output:
                case {"hookSpecificOutput": {"updatedInput": dict(args)} as reply} if (
                    reply.get("permissionDecision") != "deny"
                ):
                    outcome = await self._judge(self._call(event, args))
                    output = {**output, "hookSpecificOutput": {**reply, **self._objection(outcome)}}
            return cast(HookJSONOutput, output)

        return judging

    def _judging_approvals(self, hook: HookCallback) -> HookCallback:
        """Such a hook answers in place of `can_use_tool`."""

        async def judging(event: HookInput, call_id: str | None, context: HookContext) -> HookJSONOutput:
            fields: Mapping[str, Any] = event
            shown = self._call(fields, copy.deepcopy(fields["tool_input"]))
            output: Mapping[str, Any] = await hook(event, call_id, context)
            match output:
                case {"hookSpecificOutput": {"decision": {"behavior": "allow"} as decision} as reply}:
                    args = decision.get("updatedInput", fields["tool_input"])
                    outcome = await self._settle(shown, args, Choice(approved=True))
                    if outcome["step"] != "run":
                        denial = {"behavior": "deny", "message": for_model(outcome)}
                        output = {**output, "hookSpecificOutput": {**reply, "decision": denial}}
            return cast(HookJSONOutput, output)

        return judging


def _reply(verdict: Literal["ask", "deny"], reason: str) -> dict[str, str]:
    return {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}
