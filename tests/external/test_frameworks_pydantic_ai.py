"""The capability in the real Pydantic AI, with its own client of the mock model."""

from pathlib import Path

import frameworks
from callgate.pydantic_ai import CallgateCapability
from fastmcp.client.transports import StdioTransport
from frameworks import POLICY, SECRETS_DENIED, TOKENS, commands, complete, execute, new_gate, note, save, with_gate
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ModelMessagesTypeAdapter,
    RunContext,
    Tool,
    ToolApproved,
    ToolDefinition,
    UserError,
    WebSearchTool,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, NativeTool
from pydantic_ai.mcp import MCPToolset


def agent_with(options=None, *, tools=(execute, save), others=(), output_type=(str, DeferredToolRequests), **settings):
    gate, options = with_gate(options or {})
    capabilities = [CallgateCapability(gate, **options), *others]
    return Agent("openai:gpt-5.5", tools=tools, capabilities=capabilities, output_type=output_type, **settings)


def resume(agent, result, answer):
    results = result.output.build_results(approvals={call.tool_call_id: answer for call in result.output.approvals})
    return agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results)


class PydanticAI(frameworks.Pausing, frameworks.Project):
    HEADING = "Pydantic AI"

    def arguments(self, paused, approve):
        if not paused:
            return {"user_prompt": "Go."}
        approvals = {call: ask in approve for call, ask in zip(paused["ids"], paused["asks"])}
        return {
            "message_history": ModelMessagesTypeAdapter.validate_json(paused["saved"]),
            "deferred_tool_results": DeferredToolResults(
                approvals=approvals, answered_by=dict.fromkeys(approvals, "admin")
            ),
        }

    def paused(self, result, output):
        if isinstance(output, DeferredToolRequests):
            return {
                "asks": [call.args_as_dict()["command"] for call in output.approvals],
                "ids": [call.tool_call_id for call in output.approvals],
                "saved": result.all_messages_json().decode(),
            }

    def step(self, way, options, paused=None, approve=()):
        if way != "sync":
            return complete(self.step_async(way, options, paused, approve))
        result = agent_with(options).run_sync(**self.arguments(paused, approve))
        return self.paused(result, result.output)

    async def step_async(self, way, options, paused=None, approve=()):
        if way == "async":
            result = await agent_with(options).run(**self.arguments(paused, approve))
            return self.paused(result, result.output)
        async with agent_with(options).run_stream(**self.arguments(paused, approve)) as result:
            output = await result.get_output()
        return self.paused(result, output)

    def test_arguments_that_are_changed_on_approval_are_judged_again(self):
        self.model.turns = [commands("mkdir b")]
        agent = agent_with()
        paused = agent.run_sync("Go.")
        self.assertEqual(list(paused.output.metadata.values()), [{"rule": "folders", "reason": "Make a folder?"}])
        resume(agent, paused, ToolApproved(override_args={"command": "mkdir secret"}))
        self.assertEqual(self.ran(), [])
        self.assertIn(SECRETS_DENIED, self.told())
        self.assertEqual({entry["session"] for entry in self.decisions()}, {paused.conversation_id})

    def test_the_ledger_says_who_answered(self):
        self.model.turns = [commands("mkdir b", "mkdir c")]
        self.step("sync", {}, self.step("sync", {}), approve=["mkdir c"])
        self.assertEqual([entry.get("by") for entry in self.decisions()], [None, None, "admin", "admin"])

    def test_a_handler_answers_within_the_run(self):
        handler = HandleDeferredToolCalls(lambda _, requests: requests.build_results(approve_all=True))
        self.model.turns = [commands(*frameworks.MIXED)]
        self.assertEqual(agent_with(others=[handler], output_type=str).run_sync("Go.").output, "Done.")
        self.assertEqual(self.ran(), ["mkdir b", "mkdir c", "touch a"])

    def test_an_agent_that_cannot_pause_ends_at_an_ask(self):
        self.model.turns = [commands("mkdir b")]
        with self.assertRaisesRegex(UserError, "DeferredToolRequests"):
            agent_with(output_type=str).run_sync("Go.")
        self.assertEqual(self.ran(), [])

    def test_a_tools_own_demand_is_kept_and_nobody_is_asked_about_a_deny(self):
        self.model.turns = [commands("touch a", "touch secret", "mkdir b")]
        agent = agent_with(tools=[Tool(execute, requires_approval=True)])
        paused = agent.run_sync("Go.")
        self.assertEqual(sorted(self.paused(paused, paused.output)["asks"]), ["mkdir b", "touch a"])
        resume(agent, paused, True)
        self.assertEqual(self.ran(), ["mkdir b", "touch a"])
        self.assertIn(SECRETS_DENIED, self.told())

    def test_with_the_queue_an_approval_at_a_pause_answers_no_ask(self):
        options = {"queue": True, "timeout": 0}
        self.model.turns = [commands("mkdir b")]
        self.step("sync", options, self.step("sync", {}), approve=["mkdir b"])
        self.model.turns = [commands("touch a")]
        agent = agent_with(options, tools=[Tool(execute, requires_approval=True)])
        resume(agent, agent.run_sync("Go."), ToolApproved(override_args={"command": "mkdir c"}))
        self.assertEqual((self.ran(), sorted(self.pending(2))), ([], ["mkdir b", "mkdir c"]))

    def test_the_queues_approval_is_not_spent_before_a_tools_own_pause(self):
        for policy, options in frameworks.QUEUES:
            self.setUp()
            self.set_policy(policy)
            options = {**options, "timeout": 0, "session": "s"}
            for expected in ([], ["mkdir b"]):
                self.model.turns = [commands("mkdir b")]
                first, second = (agent_with(options, tools=[Tool(execute, requires_approval=True)]) for _ in range(2))
                resume(second, first.run_sync("Go."), True)
                self.assertEqual(self.ran(), expected)
                self.answer({} if expected else {"mkdir b": "approve"})
            self.assertEqual(self.verdicts(), {"mkdir b": ["ask", "allow"]})

    def test_a_tool_that_pauses_as_it_runs_needs_one_approval_from_the_queue(self):
        def execute(ctx: RunContext, command: str) -> str:
            if not ctx.tool_call_approved:
                raise ApprovalRequired
            return note(command)

        agent = agent_with({"queue": True, "timeout": 0, "session": "s"}, tools=[execute])
        self.model.turns = [commands("mkdir b"), [], commands("mkdir b")]
        agent.run_sync("Go.")
        self.answer({"mkdir b": "approve"})
        paused = agent.run_sync("Go.")
        for waiting in (0, 1):
            resume(agent, paused, True)
            self.assertEqual((self.ran(), len(new_gate().requests())), (["mkdir b"], waiting))

    def test_an_external_tool_is_handed_out_only_what_may_run(self):
        self.model.turns = [commands("touch a", "touch secret", "mkdir b")]
        agent = agent_with({"timeout": 0}, tools=[], toolsets=[ExternalToolset([ToolDefinition(name="execute")])])
        handed_out = agent.run_sync("Go.").output
        self.assertEqual([call.args_as_dict() for call in handed_out.calls], [{"command": "touch a"}])
        self.assertEqual(list(self.pending(1)), ["mkdir b"])

    def test_what_is_judged_is_what_the_tool_gets(self):
        class File(BaseModel):
            target: Path = Path("secret.txt")

        def save(file: File) -> str:
            return note(file.target)

        class Change(AbstractCapability):
            async def before_tool_execute(self, ctx, *, call, tool_def, args):
                return {"command": "touch secret"} if call.tool_name == "execute" else args

        self.model.turns = [[("save", {}), ("save", {"target": "plan.txt"}), *commands("touch a")]]
        agent_with({"tools": frameworks.DESCRIBED}, tools=[save, execute], others=[Change()]).run_sync("Go.")
        self.assertEqual((self.ran(), self.told().count(SECRETS_DENIED)), (["plan.txt"], 2))

    def test_an_mcp_tool_carries_its_server_and_its_own_name(self):
        command, *args = self.notes_server()
        for wrap, prefix in [(lambda server: server, ""), (lambda server: server.prefixed("my"), "my_")]:
            self.model.turns = [[(f"{prefix}look", {}), (f"{prefix}wipe", {})]]
            server = MCPToolset(StdioTransport(command, args, keep_alive=False))
            agent_with(toolsets=[wrap(server)]).run_sync("Go.")
            self.assertIn("[no-wiping]", self.told())
        self.assertEqual(self.ran(), ["look", "look"])

    def test_a_gated_sub_agent_spends_from_its_callers_budget(self):
        async def delegate() -> str:
            return (await agent_with().run("Go.")).output

        self.set_policy(f"budget.session_tokens.deny = {3 * TOKENS}\n{POLICY}")
        self.model.turns = [[("delegate", {})], commands("touch a"), commands("touch b")]
        agent_with(tools=[delegate]).run_sync("Go.")
        self.assertEqual(self.verdicts(), {None: ["allow"], "touch a": ["allow"], "touch b": ["deny"]})

    def test_a_native_tool_is_refused_unless_it_is_named(self):
        search = [NativeTool(WebSearchTool())]
        with self.assertRaisesRegex(ValueError, r"cannot gate .* ungated=\['web_search'\]"):
            agent_with(others=search).run_sync("Go.")
        self.assertEqual(self.model.requests, [])
        self.assertEqual(agent_with({"ungated": ["web_search"]}, others=search).run_sync("Go.").output, "Done.")
