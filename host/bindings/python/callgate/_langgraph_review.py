"""Offers the tool calls of one LangGraph turn, and puts all their asks into one interrupt.

LangGraph runs a node again when it resumes. So the offers are a step of a small graph of their own, whose checkpoint
keeps them: no call is counted twice, and an answer goes to the very call that a person was shown.
"""

import asyncio
import dataclasses
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from anyio.from_thread import start_blocking_portal
from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from ._adapter import Adapter, Choice, Origin, Outcome, for_person
from ._types import Call


class Proposal(TypedDict):
    """A call, as plain data for a checkpoint."""

    name: str
    args: dict[str, Any]
    id: str | None
    server: str | None
    session: str | None


class Reviewed(TypedDict):
    proposal: Proposal
    outcome: Outcome
    # One of LangChain's decisions, once a person has made it.
    decision: NotRequired[object]


class _Turn(TypedDict, total=False):
    proposals: list[Proposal]
    reviewed: list[Reviewed]


def call_of(adapter: Adapter, proposal: Proposal) -> Call:
    name, server = proposal["name"], proposal["server"]
    origin = None if server is None else Origin(server, name)
    return adapter.call(name, proposal["args"], id=proposal["id"], session=proposal["session"], origin=origin)


def ask(asks: Sequence[Reviewed]) -> list[object]:
    """Pauses until each ask has a decision. An answer with too few is for the first, and the rest are asked again."""
    decisions: list[object] = []
    while waiting := asks[len(decisions) :]:
        match interrupt(_question(waiting)):
            case {"decisions": [*given]} if 0 < len(given) <= len(waiting):
                decisions += given
            case _:
                decisions += [None] * len(waiting)
    return decisions


def answer_of(decision: object) -> Choice:
    match decision:
        case {"type": "approve"}:
            return Choice(approved=True)
        case {"message": str(note)}:
            return Choice(approved=False, note=note)
        case _:
            return Choice(approved=False)


def _question(asks: Sequence[Reviewed]) -> dict[str, Any]:
    actions, configs = [], []
    for one in asks:
        name = one["proposal"]["name"]
        actions.append({"name": name, "args": one["proposal"]["args"], "description": for_person(one["outcome"])})
        configs.append({"action_name": name, "allowed_decisions": ["approve", "reject"]})
    return {"action_requests": actions, "review_configs": configs}


def _ask_together(state: _Turn) -> _Turn:
    """A lone ask is left to pause in the tools' node, where the turn's other calls run meanwhile."""
    reviewed = [one.copy() for one in state["reviewed"]]
    asks = [one for one in reviewed if one["outcome"]["step"] == "pause"]
    if len(asks) > 1:
        for one, decision in zip(asks, ask(asks), strict=True):
            one["decision"] = decision
    return {"reviewed": reviewed}


def _single(proposal: Proposal, known: Reviewed | None) -> _Turn:
    return {"proposals": [proposal]} if known is None else {"reviewed": [known]}


def _aside() -> RunnableConfig:
    """LangGraph files a node's subgraphs by their order, and a tool's sub-agent must stay where its history is.

    So this one is numbered among the node's tasks, under a name of its own. There is no public way to that.
    """
    settings = dict(ensure_config().get("configurable", {}))
    if scratchpad := settings.get("__pregel_scratchpad"):
        settings["checkpoint_ns"] += "|callgate"
        settings["__pregel_scratchpad"] = dataclasses.replace(scratchpad, subgraph_counter=scratchpad.call_counter)
    return {"configurable": settings}


class Review:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        graph = StateGraph(_Turn)
        graph.add_node("offer", RunnableLambda(self._offer, self._offer_async))
        graph.add_node("ask", _ask_together)
        graph.add_conditional_edges(START, lambda turn: END if "reviewed" in turn else "offer")
        graph.add_edge("offer", "ask")
        self._graph = graph.compile(name="callgate")

    def run(self, proposals: list[Proposal]) -> list[Reviewed]:
        reviewed: list[Reviewed] = self._graph.invoke({"proposals": proposals})["reviewed"]
        return reviewed

    async def run_async(self, proposals: list[Proposal]) -> list[Reviewed]:
        reviewed: list[Reviewed] = (await self._graph.ainvoke({"proposals": proposals}))["reviewed"]
        return reviewed

    def first_pass(self, proposal: Proposal, known: Reviewed | None) -> Reviewed:
        """The call as it was when its tool's node first ran. It is offered, unless it is `known` from its turn."""
        reviewed: Reviewed = self._graph.invoke(_single(proposal, known), _aside())["reviewed"][0]
        return reviewed

    async def first_pass_async(self, proposal: Proposal, known: Reviewed | None) -> Reviewed:
        reviewed: Reviewed = (await self._graph.ainvoke(_single(proposal, known), _aside()))["reviewed"][0]
        return reviewed

    def _offer(self, turn: _Turn) -> _Turn:
        """On an event loop of its own, which an exception such as Ctrl-C's cancels."""
        with start_blocking_portal() as portal:
            offered: _Turn = portal.call(self._offer_async, turn)
        return offered

    async def _offer_async(self, turn: _Turn) -> _Turn:
        """Side by side, so that a turn's requests are in the queue together."""

        async def review(proposal: Proposal) -> Reviewed:
            return {"proposal": proposal, "outcome": await self._adapter.offer_async(call_of(self._adapter, proposal))}

        return {"reviewed": await asyncio.gather(*map(review, turn["proposals"]))}
