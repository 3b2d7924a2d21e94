"""Gates an agent of the OpenAI Agents SDK. It needs the `openai-agents` extra."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar, TypeVar

from agents import (
    Agent,
    AgentHookContext,
    AgentHooks,
    FunctionTool,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
)
from agents._public_agent import get_public_agent
from agents.models import get_default_model

from ._adapter import Adapter, Tokens
from ._gate import Gate
from ._openai_calls import Calls
from ._openai_tools import Tools
from ._types import Folder

__all__ = ["gated"]

_Agent = TypeVar("_Agent", bound=Agent[Any])


def gated(
    agent: _Agent,
    gate: Gate | None = None,
    *,
    workspace: Folder | None = None,
    session: str | Callable[[RunContextWrapper[Any]], str] | None = None,
    servers: Mapping[str, str] | None = None,
    ask_on_pass: bool = False,
    queue: bool = False,
    timeout: float | None = None,
    ungated: Collection[str] = (),
    model: str | None = None,
) -> _Agent:
    """Gates `agent` in place, with every agent that it hands off to or has as a tool, and gives it back.

    An ask is one of the run's `interruptions`. With `queue`, it waits in callgate's queue instead, for at most
    `timeout` seconds. A pass runs, unless `ask_on_pass` is set. `servers` names the MCP server of a tool.

    `session` is a name, or a function that finds one in a run's context. By default all runs share one session.
    A hosted tool is refused, unless `ungated` has its name. `model` is what usage is priced as, in place of the
    agents' own: set it if a `RunConfig` chooses the model.
    """
    if isinstance(agent, _Gated):
        raise ValueError(f"the agent {agent.name!r} is gated already")  # noqa: TRY004 - its type is right
    adapter = Adapter(
        gate,
        agent="openai-agents",
        workspace=workspace,
        servers=servers,
        ask_on_pass=ask_on_pass,
        queue=queue,
        timeout=timeout,
    )
    session_of = session if callable(session) else lambda _: session
    _Team(adapter, Calls(adapter, session_of), ungated, model).enlist(agent)
    return agent


class _Gated(Agent[Any]):
    """Goes before an agent's own class. The SDK asks for the tools at each turn, so those of MCP servers, of
    sandboxes and of clones come through here too."""

    _callgate: ClassVar["_Team"]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        self._callgate.enlist(get_public_agent(self))
        return [self._callgate.tools.gated(tool) for tool in await super().get_all_tools(run_context)]


class _Team:
    """The agents that one call of `gated` reaches."""

    def __init__(self, adapter: Adapter, calls: Calls, ungated: Collection[str], model: str | None) -> None:
        self.calls = calls
        self.tools = Tools(calls, ungated)
        self._adapter = adapter
        self._model = model

    def enlist(self, agent: Agent[Any]) -> None:
        """Gates an agent, and what it has gained since the last time."""
        for tool in agent.tools:
            self.tools.check(tool)
        if not isinstance(agent, _Gated):
            own = type(agent)
            bases = (_Gated,) if own is Agent else (_Gated, own)
            agent.__class__ = type(own.__name__, bases, {"_callgate": self, "__module__": own.__module__})
        if not isinstance(agent.hooks, _Hooks):
            agent.hooks = _Hooks(self, agent.hooks or AgentHooks())
        for handoff in agent.handoffs:
            if isinstance(handoff, Handoff):
                self._follow(handoff)
        for other in _reached_from(agent):
            self.reach(other)

    def reach(self, agent: Agent[Any]) -> None:
        """An agent that is gated already keeps its own gate."""
        if not isinstance(agent, _Gated):
            self.enlist(agent)

    def _follow(self, handoff: Handoff[Any, Any]) -> None:
        if not isinstance(handoff.on_invoke_handoff, _Following):
            handoff.on_invoke_handoff = _Following(self, handoff)

    async def count(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        details = response.usage.input_tokens_details
        tokens = Tokens(
            model=self._model or _model_of(agent),
            input=response.usage.input_tokens,
            output=response.usage.output_tokens,
            cache_read=details.cached_tokens,
            cache_write=getattr(details, "cache_write_tokens", 0),
        )
        await asyncio.to_thread(self._adapter.add_usage, self.calls.session_of(context), tokens)


class _Following:
    """Gates whichever agent a hand-off gives, as that may be chosen only then."""

    def __init__(self, team: _Team, handoff: Handoff[Any, Any]) -> None:
        self._team = team
        self._invoke = handoff.on_invoke_handoff

    async def __call__(self, context: RunContextWrapper[Any], args: str) -> Any:
        agent = await self._invoke(context, args)
        self._team.reach(agent)
        return agent


def _reached_from(agent: Agent[Any]) -> list[Agent[Any]]:
    """The SDK has no public way to the agent behind a hand-off or a tool."""
    behind_handoffs = [
        one._agent_ref and one._agent_ref() if isinstance(one, Handoff) else one for one in agent.handoffs
    ]
    behind_tools = [tool._agent_instance for tool in agent.tools if isinstance(tool, FunctionTool)]
    return [other for other in [*behind_handoffs, *behind_tools] if isinstance(other, Agent)]


def _model_of(agent: Agent[Any]) -> str:
    if agent.model is None:
        return get_default_model()
    return agent.model if isinstance(agent.model, str) else str(getattr(agent.model, "model", "unknown"))


class _Hooks(AgentHooks[Any]):
    """Sees each of the model's answers, and passes every event on to the agent's own hooks."""

    def __init__(self, team: _Team, own: AgentHooks[Any]) -> None:
        self._team = team
        self._own = own

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        await self._team.calls.record_refusals(context, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        self._team.calls.expect(context, response)
        await self._team.count(context, agent, response)
        await self._own.on_llm_end(context, agent, response)

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        await self._own.on_end(context, agent, output)

    async def on_handoff(self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]) -> None:
        await self._own.on_handoff(context, agent, source)

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        await self._own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object) -> None:
        await self._own.on_tool_end(context, agent, tool, result)
