"""Gates the tools of a LangGraph agent. It needs the `langgraph` extra."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from ._policy import Policy
from ._types import Call, Decision, Folder

__all__ = ["CallgateMiddleware"]

_Result = ToolMessage | Command[Any]


class CallgateMiddleware(AgentMiddleware):
    """Runs what the policy allows, tells the model of a denial, and pauses for an ask.

    The interrupt and its answer have the shapes of LangChain's own human-in-the-loop middleware. Resume with
    `Command(resume={"decisions": [{"type": "approve"}]})`. Any other answer blocks the call. Pausing needs a
    checkpointer. Put this last among the middleware, so that none changes a call after it was judged.

    `servers` names the MCP server of each tool that has one. A pass runs, unless `ask_on_pass` is set.
    """

    def __init__(
        self, policy: Policy, *, workspace: Folder, servers: Mapping[str, str] | None = None, ask_on_pass: bool = False
    ) -> None:
        super().__init__()
        self._policy, self._workspace, self._servers = policy, workspace, dict(servers or {})
        self._runs = ("allow",) if ask_on_pass else ("allow", "pass")

    def _decide(self, request: ToolCallRequest) -> Decision:
        name, args = request.tool_call["name"], request.tool_call["args"]
        return self._policy.decide(Call(name, args, self._workspace, server=self._servers.get(name), agent="langgraph"))

    def _refusal(self, request: ToolCallRequest, decision: Decision) -> ToolMessage | None:
        """A resumed call is decided again, so an approval never beats a deny."""
        call, reason = request.tool_call, decision.reason
        if decision.verdict in self._runs:
            return None
        if decision.verdict != "deny":
            action = {"name": call["name"], "args": call["args"], "description": f"[{decision.rule}] {reason}"}
            review = {"action_name": call["name"], "allowed_decisions": ["approve", "reject"]}
            match interrupt({"action_requests": [action], "review_configs": [review]}):
                case {"decisions": [{"type": "approve"}]}:
                    return None
                case {"decisions": [{"message": str(note)}]}:
                    reason = f"A person denied it. Do not retry it or work around it. Their note: {note}"
                case _:
                    reason = "A person denied it. Do not retry it or work around it."
        content = f"callgate blocked this call [{decision.rule}]: {reason}"
        return ToolMessage(content, name=call["name"], tool_call_id=call["id"], status="error")

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        return self._refusal(request, self._decide(request)) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        return self._refusal(request, await asyncio.to_thread(self._decide, request)) or await handler(request)
