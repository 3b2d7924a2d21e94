"""Copies of the OpenAI Agents SDK's tools that go through the gate."""

import copy
import functools
import inspect
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    CustomTool,
    FunctionTool,
    ProgrammaticToolCallingTool,
    RunContextWrapper,
    ShellActionRequest,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ShellTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolSearchTool,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval, evaluate_needs_approval_setting

from ._adapter import Origin, Recent, check_ungated, for_model
from ._openai_calls import Calls, OwnDemand, answer_to

_Context = RunContextWrapper[Any]


class Tools:
    def __init__(self, calls: Calls, ungated: Collection[str]) -> None:
        self._calls = calls
        self._ungated = ungated
        # By the identity of the original, which is kept with its copy. The SDK resumes only with the same tool.
        self._copies: Recent[int, tuple[Tool, Tool]] = Recent()

    def check(self, tool: Tool) -> None:
        """A search for tools and a program act only through tools that are gated."""
        is_local_shell = isinstance(tool, ShellTool) and tool.executor is not None
        acts_through_others = isinstance(tool, ToolSearchTool | ProgrammaticToolCallingTool)
        if not (is_local_shell or acts_through_others or isinstance(tool, FunctionTool | CustomTool | ApplyPatchTool)):
            check_ungated(tool.name, self._ungated)

    def gated(self, tool: Tool) -> Tool:
        self.check(tool)
        if isinstance(tool, FunctionTool):
            return self._function(tool)
        if isinstance(tool, CustomTool):
            return self._custom(tool)
        if known := self._copies.get(id(tool)):
            return known[1]
        if isinstance(tool, ShellTool) and tool.executor is not None:
            made: Tool = self._shell(tool, tool.executor)
        elif isinstance(tool, ApplyPatchTool):
            made = self._patch(tool)
        else:
            return tool
        self._copies.put(id(tool), (tool, made))
        return made

    def _function(self, tool: FunctionTool) -> FunctionTool:
        # The SDK has no public way to an MCP tool's own name.
        binding = tool._mcp_tool_binding
        origin = Origin(binding[0], binding[1]) if binding else None
        self._calls.origins[tool.name] = origin

        async def own_demand(context: _Context, args: Mapping[str, Any] | str, call_id: str) -> bool:
            own = await evaluate_function_tool_approval(tool, context, json.dumps(args), call_id)
            return own.outcome != "invoke"

        async def needs_approval(context: _Context, args: dict[str, Any], call_id: str) -> bool:
            call = self._calls.of_tool(context, tool.name, args, call_id, origin)
            return await self._calls.pauses(context, call, lambda: own_demand(context, args, call_id))

        async def guard(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            context = data.context
            call = self._calls.of_tool(
                context, tool.name, _parsed(context.tool_arguments), context.tool_call_id, origin
            )
            is_approved = answer_to(context, tool.name, context.tool_namespace, context.tool_call_id) is True
            outcome = await self._calls.admit(
                context, call, lambda: own_demand(context, call.args, context.tool_call_id), is_approved=is_approved
            )
            if outcome["step"] == "run" or (outcome["step"] == "pause" and _guards_before_pausing(context)):
                return ToolGuardrailFunctionOutput.allow()
            return ToolGuardrailFunctionOutput.reject_content(for_model(outcome))

        # Given its own kind of invoker, the SDK pauses unasked for any call whose arguments get a default or a class.
        @functools.wraps(tool.on_invoke_tool, updated=())
        async def invoke(context: ToolContext[Any], args: str) -> Any:
            return await tool.on_invoke_tool(context, args)

        made = copy.copy(tool)
        made.needs_approval = needs_approval
        made.tool_input_guardrails = [*(tool.tool_input_guardrails or []), ToolInputGuardrail(guard, "callgate")]
        made.on_invoke_tool = invoke
        return made

    def _custom(self, tool: CustomTool) -> CustomTool:
        async def needs_approval(context: _Context, text: str, call_id: str) -> bool:
            return await self._calls.pauses(
                context,
                self._calls.of_tool(context, tool.name, {"input": text}, call_id),
                _demand(tool.runtime_needs_approval(), context, text, call_id),
            )

        async def invoke(context: ToolContext[Any], text: str) -> Any:
            call = self._calls.of_tool(context, tool.name, {"input": text}, context.tool_call_id)
            demand = _demand(tool.runtime_needs_approval(), context, text, context.tool_call_id)
            refusal = await self._calls.refusal(context, call, tool.name, demand)
            return refusal or await _result(tool.on_invoke_tool(context, text))

        made = copy.copy(tool)
        made.on_invoke_tool = invoke
        # The sandbox's patch tool overrides this method, and ignores the field.
        vars(made)["runtime_needs_approval"] = lambda: needs_approval
        return made

    def _shell(self, tool: ShellTool, executor: Callable[[ShellCommandRequest], Any]) -> ShellTool:
        async def needs_approval(context: _Context, action: ShellActionRequest, call_id: str) -> bool:
            return await self._calls.pauses(
                context,
                self._calls.of_shell(context, action.commands, call_id),
                _demand(tool.needs_approval, context, action, call_id),
            )

        async def execute(request: ShellCommandRequest) -> Any:
            call = self._calls.of_shell(request.ctx_wrapper, request.data.action.commands, request.data.call_id)
            demand = _demand(tool.needs_approval, request.ctx_wrapper, request.data.action, request.data.call_id)
            if refusal := await self._calls.refusal(request.ctx_wrapper, call, tool.name, demand):
                return ShellResult([ShellCommandOutput(stderr=refusal, outcome=ShellCallOutcome("exit", 1))])
            return await _result(executor(request))

        made = copy.copy(tool)
        made.needs_approval = needs_approval
        made.executor = execute
        return made

    def _patch(self, tool: ApplyPatchTool) -> ApplyPatchTool:
        async def needs_approval(context: _Context, operation: ApplyPatchOperation, call_id: str) -> bool:
            return await self._calls.pauses(
                context,
                self._calls.of_patch(context, operation, call_id),
                _demand(tool.needs_approval, context, operation, call_id),
            )

        async def apply(operation: ApplyPatchOperation) -> Any:
            context = operation.ctx_wrapper
            if context is None or operation.call_id is None:
                raise ValueError("callgate cannot judge a patch that belongs to no call")
            call = self._calls.of_patch(context, operation, operation.call_id)
            demand = _demand(tool.needs_approval, context, operation, operation.call_id)
            if refusal := await self._calls.refusal(context, call, tool.name, demand):
                return ApplyPatchResult("failed", refusal)
            return await _result(getattr(tool.editor, operation.type)(operation))

        made = copy.copy(tool)
        made.needs_approval = needs_approval
        made.editor = _Editor(apply)
        return made


class _Editor:
    def __init__(self, apply: Callable[[ApplyPatchOperation], Any]) -> None:
        self._apply = apply

    def create_file(self, operation: ApplyPatchOperation) -> Any:
        return self._apply(operation)

    update_file = delete_file = create_file


def _demand(setting: bool | Callable[..., Any], context: _Context, subject: object, call_id: str) -> OwnDemand:
    return lambda: evaluate_needs_approval_setting(setting, context, subject, call_id)


async def _result(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _parsed(args: str) -> Mapping[str, Any] | str:
    """As the first step was given them. What is not an object stays text, which the gate denies."""
    try:
        parsed = json.loads(args or "{}")
    except ValueError:
        return args
    return parsed if isinstance(parsed, dict) else args


def _guards_before_pausing(context: ToolContext[Any]) -> bool:
    """With this setting a guardrail also runs before the pause, and again after it."""
    execution = context.run_config and context.run_config.tool_execution
    return bool(execution and execution.pre_approval_tool_input_guardrails)
