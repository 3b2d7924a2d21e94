"""Gates an agent of Pydantic AI. It needs the `pydantic-ai` extra."""

import asyncio
import contextvars
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, PrefixedToolset, RenamedToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from ._adapter import Adapter, Choice, Origin, Outcome, Recent, Tokens, check_ungated, for_model, unanswerable
from ._gate import Gate
from ._types import Call, Folder

__all__ = ["CallgateCapability"]

# Native tools that act only through the agent's own tools, which are gated.
_ACTING_THROUGH_TOOLS = ("tool_search", "memory")

# The session of the call that is running. A gated agent that it starts spends from the same budget.
_CALLERS_SESSION: contextvars.ContextVar[str | None] = contextvars.ContextVar("callgate_session", default=None)


class CallgateCapability(AbstractCapability[Any]):
    """Runs what the policy allows, tells the model of a denial, and defers an ask for approval.

    To be paused, the agent needs `DeferredToolRequests` among its output types, or a handler for deferred calls. With
    `queue`, an ask waits in callgate's queue instead, for at most `timeout` seconds.

    `session` defaults to the conversation's id. `servers` names the MCP server of a tool. A pass runs, unless
    `ask_on_pass` is set. A native tool is refused, unless `ungated` names its kind, such as `"web_search"`.
    """

    def __init__(
        self,
        gate: Gate | None = None,
        *,
        workspace: Folder | None = None,
        session: str | None = None,
        servers: Mapping[str, str] | None = None,
        ask_on_pass: bool = False,
        queue: bool = False,
        timeout: float | None = None,
        ungated: Collection[str] = (),
    ) -> None:
        self._adapter = Adapter(
            gate,
            agent="pydantic-ai",
            workspace=workspace,
            servers=servers,
            ask_on_pass=ask_on_pass,
            queue=queue,
            timeout=timeout,
        )
        self._named_session = session
        self._ungated = {*ungated, *_ACTING_THROUGH_TOOLS}
        # By session and call id, while a call runs or its tool has paused it by raising `ApprovalRequired`.
        self._let_through: Recent[tuple[str | None, str], tuple[Call, Outcome]] = Recent()

    @classmethod
    def get_serialization_name(cls) -> None:
        """A gate cannot be written into an agent's spec."""

    def get_ordering(self) -> CapabilityOrdering:
        """Last, so that no other capability changes a call after it was judged."""
        return CapabilityOrdering(position="innermost")

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for call, by in _refused(request_context):
            refusal = Choice(approved=False, by=by)
            await self._adapter.settle_async(self._call(ctx, call, call.args_as_json_str()), refusal)
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for tool in request_context.model_request_parameters.native_tools:
            check_ungated(tool.kind, self._ungated)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        tokens = Tokens(
            model=response.model_name or request_context.model.model_name,
            input=response.usage.input_tokens,
            output=response.usage.output_tokens,
            cache_read=response.usage.cache_read_tokens,
            cache_write=response.usage.cache_write_tokens,
        )
        await asyncio.to_thread(self._adapter.add_usage, self._session(ctx), tokens)
        return response

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """Judges the calls that are deferred before they come to be executed."""
        if not tool_def.defer or ctx.tool_call_approved:
            return args
        judged = self._call(ctx, call, _as_declared(args, tool_def))
        if tool_def.kind == "external":
            outcome = await self._adapter.offer_async(judged, can_pause=False)
            if outcome["step"] == "pause":
                outcome = unanswerable(outcome, "an external tool's call cannot be paused")
        else:
            outcome = await self._adapter.screen_async(judged)
        _enforce(outcome)
        return args

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        judged = self._call(ctx, call, _as_declared(args, tool_def))
        key = (self._session(ctx), call.tool_call_id)
        earlier = self._let_through.take(key)
        # Pydantic AI has no public way to who approved a call before it has run.
        approval = Choice(approved=True, by=getattr(ctx, "_answered_by", None))
        if not ctx.tool_call_approved:
            outcome = await self._adapter.offer_async(judged)
        elif earlier and earlier[0] == judged:
            outcome = await self._adapter.confirm_async(*earlier)
        elif tool_def.defer:
            outcome = await self._adapter.offer_approved_async(judged, approval)
        else:
            outcome = await self._adapter.settle_async(judged, approval)
        _enforce(outcome)
        self._let_through.put(key, (judged, outcome))
        return args

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        token = _CALLERS_SESSION.set(self._session(ctx))
        is_paused = False
        try:
            return await handler(args)
        except ApprovalRequired:
            is_paused = True
            raise
        finally:
            if not is_paused:
                self._let_through.take((self._session(ctx), call.tool_call_id))
            _CALLERS_SESSION.reset(token)

    def _session(self, ctx: RunContext[Any]) -> str | None:
        return self._named_session or _CALLERS_SESSION.get() or ctx.conversation_id

    def _call(self, ctx: RunContext[Any], call: ToolCallPart, args: Mapping[str, Any] | str) -> Call:
        tools = (ctx.tool_manager and ctx.tool_manager.tools) or {}
        origin = _mcp_origin(tools.get(call.tool_name))
        return self._adapter.call(call.tool_name, args, id=call.tool_call_id, session=self._session(ctx), origin=origin)


def _enforce(outcome: Outcome) -> None:
    if outcome["step"] == "block":
        raise ToolFailed(for_model(outcome))
    if outcome["step"] == "pause":
        raise ApprovalRequired({"rule": outcome["rule"], "reason": outcome["reason"]})


def _as_declared(args: dict[str, Any], tool: ToolDefinition) -> Mapping[str, Any]:
    """Validated arguments as JSON. A tool whose one parameter is a model declares that model's fields as its own."""
    plain: dict[str, Any] = to_jsonable_python(args, serialize_unknown=True, bytes_mode="base64")
    match list(args.items()):
        case [(name, _)] if name not in tool.parameters_json_schema.get("properties", plain):
            return plain[name] if isinstance(plain[name], dict) else plain
        case _:
            return plain


def _refused(request: ModelRequestContext) -> list[tuple[ToolCallPart, str | None]]:
    """The calls that have just been denied, and by whom. No hook for tools sees them."""
    denied: dict[str, str | None] = {}
    for message in reversed(request.messages):
        if isinstance(message, ModelResponse):
            return [(call, denied[call.tool_call_id]) for call in message.tool_calls if call.tool_call_id in denied]
        if isinstance(message, ModelRequest):
            returns = (part for part in message.parts if isinstance(part, ToolReturnPart))
            denied.update((part.tool_call_id, part.answered_by) for part in returns if part.outcome == "denied")
    return []


def _mcp_origin(tool: ToolsetTool[Any] | None) -> Origin | None:
    # That module cannot be imported without an extra, and an agent that has a server has imported it.
    mcp = sys.modules.get("pydantic_ai.mcp")
    if mcp is None or tool is None:
        return None
    while (source := getattr(tool, "source_tool", None)) is not None:
        tool = source
    name, toolset = tool.tool_def.name, tool.toolset
    while isinstance(toolset, WrapperToolset):
        if isinstance(toolset, PrefixedToolset):
            name = name.removeprefix(f"{toolset.prefix}_")
        elif isinstance(toolset, RenamedToolset):
            name = toolset.name_map.get(name, name)
        toolset = toolset.wrapped
    leaves: list[AbstractToolset[Any]] = []
    toolset.apply(leaves.append)
    servers = [leaf for leaf in leaves if isinstance(leaf, mcp.MCPToolset)]
    return Origin(servers[0].id or servers[0].server_info.name, name) if servers else None
