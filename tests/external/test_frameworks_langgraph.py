"""The middleware in the real LangGraph."""

import base64
import json
import os
import pickle
import urllib.request

import frameworks
from callgate import Policy
from callgate.langgraph import CallgateMiddleware
from frameworks import MIXED, NO_B, POLICY, SECRETS_DENIED, commands, complete, execute, new_gate, note, save, with_gate
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, wrap_tool_call
from langchain.mcp import MCPAdapter
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

CONFIG = {"configurable": {"thread_id": "1"}}
GO = {"messages": ["Go."]}
APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}


class Model(BaseChatModel):
    """A client of the mock model."""

    @property
    def _llm_type(self):
        return "mock"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        body = json.dumps({"tools": True, "input": [message.content for message in messages]}).encode()
        with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", body) as reply:
            response = json.load(reply)
        calls = [
            {"name": item["name"], "args": json.loads(item["arguments"]), "id": item["call_id"]}
            for item in response["output"]
            if item["type"] == "function_call"
        ]
        usage = {key: response["usage"][key] for key in ("input_tokens", "output_tokens", "total_tokens")}
        usage["input_token_details"] = {"cache_read": 600, "cache_creation": 100}
        metadata = {"model_name": response["model"]}
        message = AIMessage("Done.", tool_calls=calls, usage_metadata=usage, response_metadata=metadata)
        return ChatResult(generations=[ChatGeneration(message=message)])


def agent_with(*middleware, tools=(execute, save), saver=None):
    return create_agent(Model(), list(tools), middleware=middleware, checkpointer=saver or InMemorySaver())


def asks_of(state):
    (pause,) = state["__interrupt__"]
    return [action["args"]["command"] for action in pause.value["action_requests"]]


def resume(*decisions):
    return Command(resume={"decisions": list(decisions)})


class WithGate(frameworks.Pausing, frameworks.Project):
    HEADING = "LangGraph"

    def names_for_example(self):
        return {**super().names_for_example(), "model": Model()}

    def prepare(self, options, paused, approve):
        saver, message = InMemorySaver(), GO
        if paused:
            storage, writes, blobs = pickle.loads(base64.b64decode(paused["saved"]))
            saver.storage["1"].update(storage)
            saver.writes.update(writes)
            saver.blobs.update(blobs)
            message = resume(*(APPROVE if ask in approve else REJECT for ask in paused["asks"]))
        gate, options = with_gate(options)
        return agent_with(CallgateMiddleware(gate, **options), saver=saver), message

    def paused(self, agent):
        if interrupts := agent.get_state(CONFIG).interrupts:
            saver = agent.checkpointer
            saved = pickle.dumps((dict(saver.storage["1"]), dict(saver.writes), dict(saver.blobs)))
            return {"asks": asks_of({"__interrupt__": interrupts}), "saved": base64.b64encode(saved).decode()}

    def step(self, way, options, paused=None, approve=()):
        if way != "sync":
            return complete(self.step_async(way, options, paused, approve))
        agent, message = self.prepare(options, paused, approve)
        agent.invoke(message, CONFIG)
        return self.paused(agent)

    async def step_async(self, way, options, paused=None, approve=()):
        agent, message = self.prepare(options, paused, approve)
        if way == "async":
            await agent.ainvoke(message, CONFIG)
        else:
            async for _ in agent.astream(message, CONFIG | {"max_concurrency": 1}, stream_mode=["messages", "updates"]):
                pass
        return self.paused(agent)

    def test_the_docs_describe_tools(self):
        names = {}
        exec(frameworks.example("What all adapters do"), names)  # noqa: S102
        self.assertEqual(names["decision"].rule, "secrets")

    def test_asks_that_a_budget_causes_come_together(self):
        self.set_policy(f"budget.session_tokens.ask = 1\n{POLICY}")
        self.model.turns = [commands("touch a", "touch b")]
        agent = agent_with(CallgateMiddleware(new_gate()))
        self.assertEqual(asks_of(agent.invoke(GO, CONFIG)), ["touch a", "touch b"])
        agent.invoke(resume(REJECT, APPROVE), CONFIG)
        self.assertEqual((self.ran(), {entry["session"] for entry in self.decisions()}), (["touch b"], {"1"}))

    def test_an_answer_goes_to_the_call_that_was_shown_though_the_policy_has_changed(self):
        self.model.turns = [commands("touch b", "mkdir c", "mkdir d")]
        paused = self.step("sync", {})
        self.set_policy(f'default = "allow"\n{NO_B}')
        self.step("sync", {}, paused, approve=["mkdir c"])
        self.assertEqual(self.ran(), ["mkdir c"])
        self.assertIn("[no-b]", self.told())

    def test_a_call_that_other_middleware_changes_is_judged_again_once(self):
        @wrap_tool_call
        def change(request, handler):
            command = {"touch a": "mkdir a", "touch b": "touch secret"}[request.tool_call["args"]["command"]]
            return handler(request.override(tool_call={**request.tool_call, "args": {"command": command}}))

        self.model.turns = [commands("touch a", "touch b")]
        agent = agent_with(change, CallgateMiddleware(new_gate()))
        self.assertEqual(asks_of(agent.invoke(GO, CONFIG)), ["mkdir a"])
        agent.invoke(resume(APPROVE), CONFIG)
        self.assertEqual((self.ran(), self.verdicts()["mkdir a"]), (["mkdir a"], ["ask", "allow"]))
        self.assertIn(SECRETS_DENIED, self.told())

    def test_a_call_that_differs_on_resuming_is_a_new_one(self):
        lines = iter(["touch first", "mkdir second"])

        @wrap_tool_call
        def change(request, handler):
            return handler(request.override(tool_call={**request.tool_call, "args": {"command": next(lines)}}))

        def execute(command: str) -> str:
            """Asks whether to go on."""
            interrupt("Go on?")
            return note(command)

        self.model.turns = [commands("touch a")]
        agent = agent_with(change, CallgateMiddleware(new_gate()), tools=[execute])
        agent.invoke(GO, CONFIG)
        agent.invoke(Command(resume="yes"), CONFIG)
        self.assertEqual((self.ran(), self.verdicts()["mkdir second"]), ([], ["ask"]))
        self.assertIn("it changed while the run was paused", self.told())

    def test_an_approval_runs_no_call_but_the_one_that_was_shown(self):
        class Change(AgentMiddleware):
            def __init__(self, lines):
                self.lines = iter(lines)

            def wrap_tool_call(self, request, handler):
                return handler(request.override(tool_call={**request.tool_call, "args": {"command": next(self.lines)}}))

            async def awrap_tool_call(self, request, handler):
                return await self.wrap_tool_call(request, handler)

        for shown, later in [("mkdir x", "mkdir y"), ("mkdir a", "mkdir y"), ("mkdir x", "mkdir a")]:
            for invoke in (
                lambda agent, *args: agent.invoke(*args),
                lambda agent, *args: complete(agent.ainvoke(*args)),
            ):
                self.model.turns = [commands("mkdir a")]
                agent = agent_with(Change([shown, later]), CallgateMiddleware(new_gate()))
                self.assertEqual(asks_of(invoke(agent, GO, CONFIG)), [shown])
                self.assertEqual(list(invoke(agent, resume(APPROVE), CONFIG)), ["messages"])
                self.assertEqual(self.ran(), [])
                self.assertIn("has changed since a person was shown it", self.told())

    def test_each_of_two_middlewares_keeps_its_own_verdicts(self):
        class Strict(CallgateMiddleware):
            pass

        both = [CallgateMiddleware(Policy.from_text('default = "allow"')), Strict(Policy.from_text(POLICY))]
        for middleware in (both, both[::-1]):
            self.setUp()
            self.model.turns = [commands("mkdir b")]
            agent = agent_with(*middleware)
            self.assertEqual((asks_of(agent.invoke(GO, CONFIG)), self.ran()), (["mkdir b"], []))
            agent.invoke(resume(APPROVE), CONFIG)
            self.assertEqual(self.ran(), ["mkdir b"])

    def test_a_turn_takes_three_steps(self):
        self.model.turns = [commands("ls")] * 10
        agent_with(CallgateMiddleware(new_gate())).invoke(GO, CONFIG | {"recursion_limit": 33})
        self.assertEqual(self.ran(), ["ls"] * 10)

    def test_an_edit_in_langchains_own_review_is_judged(self):
        self.model.turns = [commands("touch a")]
        agent = agent_with(HumanInTheLoopMiddleware({"execute": True}), CallgateMiddleware(new_gate()))
        self.assertEqual(asks_of(agent.invoke(GO, CONFIG)), ["touch a"])
        edit = {"type": "edit", "edited_action": {"name": "execute", "args": {"command": "touch secret"}}}
        agent.invoke(resume(edit), CONFIG)
        self.assertEqual(self.ran(), [])
        self.assertIn(SECRETS_DENIED, self.told())

    def test_a_tools_own_interrupt_gets_its_own_answer(self):
        def execute(command: str) -> str:
            """Asks for a name."""
            return note(f"{command} {interrupt('Which?')}")

        self.model.turns = [commands("mkdir")]
        agent = agent_with(CallgateMiddleware(new_gate()), tools=[execute])
        agent.invoke(GO, CONFIG)
        self.assertEqual(agent.invoke(resume(APPROVE), CONFIG)["__interrupt__"][0].value, "Which?")
        agent.invoke(Command(resume="b"), CONFIG)
        self.assertEqual(self.ran(), ["mkdir b"])

    def test_a_sub_agents_asks_reach_the_caller(self):
        middleware = CallgateMiddleware(new_gate())
        helper = create_agent(Model(), [execute], middleware=[middleware])

        def delegate() -> str:
            """Starts the helper."""
            return helper.invoke(GO)["messages"][-1].content

        self.model.turns = [[("delegate", {})], commands(*MIXED)]
        agent = agent_with(middleware, tools=[delegate])
        self.assertEqual(asks_of(agent.invoke(GO, CONFIG)), ["mkdir b", "mkdir c"])
        agent.invoke(resume(APPROVE, REJECT), CONFIG)
        self.assertEqual(self.ran(), ["mkdir b", "touch a"])
        self.assertEqual([entry["session"] for entry in self.decisions()], ["1"] * 7)

    def test_a_sub_agent_keeps_the_history_that_it_had_without_the_middleware(self):
        helper = create_agent(Model(), [], checkpointer=True)

        def delegate() -> str:
            """Notes how long the helper's history is."""
            return note(len(helper.invoke(GO)["messages"]))

        saver = InMemorySaver()
        for middleware in ([], [CallgateMiddleware(new_gate())]):
            self.model.turns = [[("delegate", {})]]
            agent_with(*middleware, tools=[delegate], saver=saver).invoke(GO, CONFIG)
        self.assertEqual(self.ran(), ["2", "4"])

    def test_an_mcp_tool_carries_its_server(self):
        async def converse():
            command, *args = self.notes_server()
            async with MCPAdapter({"mcpServers": {"notes": {"command": command, "args": args}}}) as server:
                await agent_with(CallgateMiddleware(new_gate()), tools=await server.list_tools()).ainvoke(GO, CONFIG)

        self.model.turns = [[("look", {}), ("wipe", {})]]
        complete(converse())
        self.assertEqual(self.ran(), ["look"])
        self.assertIn("[no-wiping]", self.told())


class WithPolicy(frameworks.Project):
    def start(self, lines, is_async=False):
        self.setUp()
        self.model.turns = [commands(*lines)]
        agent = agent_with(CallgateMiddleware(Policy.from_text(POLICY), workspace="/srv/app"))

        def step(message):
            return complete(agent.ainvoke(message, CONFIG)) if is_async else agent.invoke(message, CONFIG)

        return step, step(GO)

    def test_a_lone_ask_pauses_after_the_other_calls_and_only_an_approval_runs_it(self):
        for is_async in (False, True):
            for answer, ran, said in [
                ({"decisions": [APPROVE]}, ["mkdir b", "touch a"], "did mkdir b"),
                ({"decisions": [{"type": "reject", "message": "Later."}]}, ["touch a"], "Their note: Later."),
                ({"decisions": [APPROVE, APPROVE]}, ["touch a"], "[folders]: A person denied it."),
                ("yes", ["touch a"], "[folders]: A person denied it."),
            ]:
                step, paused = self.start(MIXED[:3], is_async)
                action = {"name": "execute", "args": {"command": "mkdir b"}, "description": "[folders] Make a folder?"}
                review = {"action_name": "execute", "allowed_decisions": ["approve", "reject"]}
                self.assertEqual(
                    ([pause.value for pause in paused["__interrupt__"]], self.ran()),
                    ([{"action_requests": [action], "review_configs": [review]}], ["touch a"]),
                )
                self.assertEqual(list(step(Command(resume=answer))), ["messages"])
                self.assertEqual(self.ran(), ran)
                self.assertIn(said, self.told())
                self.assertIn(SECRETS_DENIED, self.told())

    def test_two_asks_take_one_answer(self):
        for is_async in (False, True):
            step, paused = self.start(MIXED, is_async)
            self.assertEqual(asks_of(paused), ["mkdir b", "mkdir c"])
            step(resume(APPROVE, APPROVE))
            self.assertEqual(self.ran(), ["mkdir b", "mkdir c", "touch a"])

    def test_asks_that_an_answer_leaves_out_are_asked_again(self):
        for by_id in (False, True):
            step, paused = self.start(["mkdir b", "mkdir c", "mkdir d"])
            for decision, left in [(APPROVE, "bcd"), (REJECT, "cd"), (APPROVE, "d")]:
                self.assertEqual(asks_of(paused), [f"mkdir {name}" for name in left])
                answer = {"decisions": [decision]}
                paused = step(Command(resume={paused["__interrupt__"][0].id: answer} if by_id else answer))
            self.assertEqual(self.ran(), ["mkdir b", "mkdir d"])

    def test_it_needs_no_checkpointer_until_it_pauses(self):
        self.model.turns = [commands(*MIXED[:2])]
        middleware = CallgateMiddleware(policy=Policy.from_text(POLICY), workspace=".", servers={}, ask_on_pass=False)
        create_agent(Model(), [execute], middleware=[middleware]).invoke(GO)
        self.assertEqual(self.ran(), ["touch a"])

    def test_options_that_cannot_work_are_refused(self):
        with self.assertRaisesRegex(ValueError, "a Policy has no queue"):
            CallgateMiddleware(Policy.preset(), queue=True)
        with self.assertRaisesRegex(ValueError, "the queue takes no pass"):
            CallgateMiddleware(new_gate(), queue=True, ask_on_pass=True)
        with self.assertRaisesRegex(TypeError, "was given a str"):
            CallgateMiddleware("balanced")
