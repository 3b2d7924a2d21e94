"""Gates the tools of a LangGraph agent. It needs the `langgraph` extra."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from ._adapter import Adapter, Choice, Outcome, Tokens, blocked, for_model, unanswerable
from ._gate import Gate
from ._langgraph_review import Proposal, Review, Reviewed, answer_of, ask, call_of
from ._policy import Policy
from ._types import Folder

__all__ = ["CallgateMiddleware"]

_Result = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    # By the middleware's name, which is unique in an agent. Each has its own policy.
    callgate_turn: NotRequired[Annotated[dict[str, list[Reviewed]], PrivateStateAttr]]


class CallgateMiddleware(AgentMiddleware[_State, Any, Any]):
    """Runs what the policy allows, tells the model of a denial, and pauses for an ask.

    `policy` is a `Gate`, or a `Policy`, which records and counts nothing. The default is a new `Gate`.

    A turn's asks come in one interrupt, in the shapes of LangChain's own human-in-the-loop middleware. Resume with
    `Command(resume={"decisions": [{"type": "approve"}, ...]})`, in their order. Any other answer blocks the call.
    Pausing needs a checkpointer. Put this last among the middleware, so that none changes a call after it was judged.

    `session` defaults to the thread's id. `servers` names the MCP server of a tool. A pass runs, unless `ask_on_pass`
    is set. With `queue`, an ask waits in callgate's queue in place of pausing, for at most `timeout` seconds.
    """

    state_schema = _State

    def __init__(
        self,
        policy: Gate | Policy | None = None,
        *,
        workspace: Folder | None = None,
        servers: Mapping[str, str] | None = None,
        ask_on_pass: bool = False,
        session: str | None = None,
        queue: bool = False,
        timeout: float | None = None,
    ) -> None:
        super().__init__()
        self._adapter = Adapter(
            policy,
            agent="langgraph",
            workspace=workspace,
            servers=servers,
            ask_on_pass=ask_on_pass,
            queue=queue,
            timeout=timeout,
        )
        self._review = Review(self._adapter)
        self._named_session = session
        # By the tool's name. `after_model` is not shown the tools.
        self._found_servers: dict[str, str | None] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        response = handler(request)
        self._take_note(request, response)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        response = await handler(request)
        await asyncio.to_thread(self._take_note, request, response)
        return response

    def after_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        proposals = self._pending(state)
        return _update(state, self.name, self._review.run(proposals) if proposals else [])

    async def aafter_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        proposals = self._pending(state)
        return _update(state, self.name, await self._review.run_async(proposals) if proposals else [])

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        proposal = self._proposal(request.tool_call, self._server_of(request.tool))
        reviewed = self._review.first_pass(proposal, _find(_turn_in(request.state, self.name), proposal))
        call, outcome = call_of(self._adapter, proposal), reviewed["outcome"]
        if reviewed["proposal"] != proposal:
            is_shown = outcome["step"] == "pause"
            outcome = _changed(outcome) if is_shown else _unpaused(self._adapter.offer(call))
        elif outcome["step"] == "pause":
            outcome = self._adapter.settle(call, _answer(reviewed))
        elif outcome["step"] == "run":
            outcome = self._adapter.confirm(call, outcome)
        return handler(request) if outcome["step"] == "run" else _refusal(request, outcome)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        proposal = self._proposal(request.tool_call, self._server_of(request.tool))
        reviewed = await self._review.first_pass_async(proposal, _find(_turn_in(request.state, self.name), proposal))
        call, outcome = call_of(self._adapter, proposal), reviewed["outcome"]
        if reviewed["proposal"] != proposal:
            is_shown = outcome["step"] == "pause"
            outcome = _changed(outcome) if is_shown else _unpaused(await self._adapter.offer_async(call))
        elif outcome["step"] == "pause":
            outcome = await self._adapter.settle_async(call, _answer(reviewed))
        elif outcome["step"] == "run":
            outcome = await self._adapter.confirm_async(call, outcome)
        return await handler(request) if outcome["step"] == "run" else _refusal(request, outcome)

    def _session(self) -> str | None:
        thread = ensure_config().get("configurable", {}).get("thread_id")
        return self._named_session or (None if thread is None else str(thread))

    def _server_of(self, tool: BaseTool | None) -> str | None:
        """With a `Policy`, only `servers` makes a tool an MCP server's: its `tool` rules must keep matching."""
        match tool and tool.metadata:
            case {"mcp": {"server": {"name": str(name)}}} if isinstance(self._adapter.gate, Gate):
                return name
            case _:
                return None

    def _take_note(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> None:
        for tool in request.tools:
            if isinstance(tool, BaseTool):
                self._found_servers[tool.name] = self._server_of(tool)
        for message in response.result:
            if isinstance(message, AIMessage) and (tokens := _tokens(request, message)):
                self._adapter.add_usage(self._session(), tokens)

    def _proposal(self, call: ToolCall, server: str | None) -> Proposal:
        return Proposal(name=call["name"], args=call["args"], id=call["id"], server=server, session=self._session())

    def _pending(self, state: _State) -> list[Proposal]:
        """The calls of the model's last message that have no result yet."""
        answered = set()
        for message in reversed(state["messages"]):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage):
                calls = [call for call in message.tool_calls if call["id"] not in answered]
                return [self._proposal(call, self._found_servers.get(call["name"])) for call in calls]
        return []


def _update(state: _State, name: str, reviewed: list[Reviewed]) -> dict[str, Any] | None:
    if not reviewed and not _turn_in(state, name):
        return None
    return {"callgate_turn": {**state.get("callgate_turn", {}), name: reviewed}}


def _turn_in(state: object, name: str) -> list[Reviewed]:
    return state.get("callgate_turn", {}).get(name, []) if isinstance(state, Mapping) else []


def _changed(shown: Outcome) -> Outcome:
    return blocked(shown["rule"], "The call has changed since a person was shown it, so their answer is not for it.")


def _unpaused(outcome: Outcome) -> Outcome:
    """For a call that has changed during its tool's own pause. A new interrupt would take the answer to that one."""
    return unanswerable(outcome, "it changed while the run was paused") if outcome["step"] == "pause" else outcome


def _find(turn: list[Reviewed], proposal: Proposal) -> Reviewed | None:
    """Nothing is found for a call that other middleware has changed, nor for one that cannot be told from its twin."""
    found = [reviewed for reviewed in turn if reviewed["proposal"] == proposal]
    return found[0] if len(found) == 1 else None


def _answer(reviewed: Reviewed) -> Choice:
    return answer_of(reviewed["decision"] if "decision" in reviewed else ask([reviewed])[0])


def _refusal(request: ToolCallRequest, outcome: Outcome) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(for_model(outcome), name=call["name"], tool_call_id=call["id"], status="error")


def _tokens(request: ModelRequest[Any], message: AIMessage) -> Tokens | None:
    usage = message.usage_metadata
    if usage is None:
        return None
    details: Mapping[str, Any] = usage.get("input_token_details", {})
    asked_for = getattr(request.model, "model_name", None) or getattr(request.model, "model", None)
    return Tokens(
        model=str(message.response_metadata.get("model_name") or asked_for or "unknown"),
        input=usage["input_tokens"],
        output=usage["output_tokens"],
        cache_read=details.get("cache_read") or 0,
        cache_write=details.get("cache_creation") or 0,
    )
