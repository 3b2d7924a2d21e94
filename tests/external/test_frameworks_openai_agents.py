"""The adapter in the real OpenAI Agents SDK, with its own client of the mock model."""

import itertools
import json
import types

import frameworks
from agents import (
    Agent,
    AgentHooks,
    ApplyPatchTool,
    CustomTool,
    Handoff,
    RunConfig,
    Runner,
    RunState,
    ShellTool,
    ToolExecutionConfig,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient
from callgate.openai_agents import gated
from frameworks import MIXED, POLICY, SECRETS_DENIED, commands, complete, execute, new_gate, note, save, with_gate

set_tracing_disabled(True)


def agent_with(*tools, name="main", **settings):
    return Agent(name, model="gpt-5.5", tools=list(tools or map(function_tool, [execute, save])), **settings)


def shown(item):
    """The command of an interruption, or its patch's path."""
    raw = item.raw_item if isinstance(item.raw_item, dict) else item.raw_item.model_dump()
    match raw:
        case {"action": {"commands": lines}}:
            return "; ".join(lines)
        case {"operation": {"path": text}} | {"input": text}:
            return text
    return json.loads(raw["arguments"])["command"]


def answered(state, approve):
    for item in state.get_interruptions():
        (state.approve if shown(item) in approve else state.reject)(item)
    return state


def shell(*lines):
    return {"type": "shell_call", "action": {"commands": list(lines)}}


def patch(kind, path, **more):
    return {"type": "apply_patch_call", "operation": {"type": kind, "path": path, "diff": "+x\n", **more}}


class OpenAIAgents(frameworks.Pausing, frameworks.Project):
    HEADING = "OpenAI Agents"

    def converse(self, agent, approve=(), **settings):
        """Runs to the end, through JSON at each pause, and gives what was asked about."""

        async def run():
            asks = []
            result = await Runner.run(agent, "Go.", **settings)
            while result.interruptions:
                asks += map(shown, result.interruptions)
                state = await RunState.from_string(agent, result.to_state().to_string())
                result = await Runner.run(agent, answered(state, approve), **settings)
            return asks

        return complete(run())

    def paused(self, result):
        if result.interruptions:
            return {"asks": list(map(shown, result.interruptions)), "saved": result.to_state().to_string()}

    async def prepare(self, options, paused, approve):
        gate, options = with_gate(options)
        agent = gated(agent_with(), gate, **options)
        return agent, answered(await RunState.from_string(agent, paused["saved"]), approve) if paused else "Go."

    def step(self, way, options, paused=None, approve=()):
        if way != "sync":
            return complete(self.step_async(way, options, paused, approve))
        return self.paused(Runner.run_sync(*complete(self.prepare(options, paused, approve))))

    async def step_async(self, way, options, paused=None, approve=()):
        arguments = await self.prepare(options, paused, approve)
        if way == "async":
            return self.paused(await Runner.run(*arguments))
        result = Runner.run_streamed(*arguments)
        async for _ in result.stream_events():
            pass
        return self.paused(result)

    def test_shell_patch_and_custom_tools(self):
        edit = lambda operation: note(f"{operation.type} {operation.path}")
        agent = agent_with(
            ShellTool(lambda request: note("; ".join(request.data.action.commands))),
            ApplyPatchTool(types.SimpleNamespace(create_file=edit, update_file=edit, delete_file=edit)),
            CustomTool("query", "Queries.", lambda _, text: note(text)),
        )
        query = {"type": "custom_tool_call", "name": "query"}
        self.set_policy(POLICY + '[[rule]]\nid = "mind"\nverdict = "ask"\ndelete = "**/old*"\n')
        self.set_policy(
            (self.home / "policy.toml").read_text() + '[[rule]]\nid = "q"\nverdict = "ask"\ntool = "query"\n'
        )
        self.model.turns = [
            [shell("touch a"), shell("ls", "touch secret"), shell("mkdir b"), shell("mkdir c")],
            [patch("create_file", "new"), patch("update_file", "secret"), patch("delete_file", "old1")],
            [
                patch("delete_file", "old2"),
                patch("update_file", "new", move_to="secret"),
                patch("create_file", "a\n/secret"),
            ],
            [{**query, "input": "yes"}, {**query, "input": "no"}],
        ]
        asks = self.converse(gated(agent, new_gate()), approve=["mkdir c", "old1", "yes"])
        self.assertEqual(asks, ["mkdir b", "mkdir c", "old1", "old2", "yes", "no"])
        self.assertEqual(self.ran(), ["create_file new", "delete_file old1", "mkdir c", "touch a", "yes"])
        self.assertEqual(self.told().count(SECRETS_DENIED), 3)
        self.assertEqual(sum(entry["reason"].startswith("Denied by") for entry in self.decisions()), 3)

    def test_commands_are_also_judged_as_if_they_shared_a_shell(self):
        self.set_policy(POLICY.replace("**/secret*", "**/vault/**"))
        self.model.turns = [[shell("cd vault", "touch x"), shell("cd open", "touch x")]]
        self.converse(gated(agent_with(ShellTool(lambda request: note(request.data.action.commands[0]))), new_gate()))
        self.assertEqual(self.ran(), ["cd open"])
        self.assertIn(SECRETS_DENIED, self.told())

    def test_a_path_that_a_patch_cannot_spell_is_denied(self):
        edit = lambda operation: note(operation.path)
        agent = agent_with(ApplyPatchTool(types.SimpleNamespace(create_file=edit, update_file=edit, delete_file=edit)))
        paths = ["x ", " x", "x\ny", "x\ry", "x\N{NO-BREAK SPACE}"]
        self.model.turns = [
            [patch("create_file", path) for path in [*paths, "a b"]],
            [patch("update_file", "new", move_to=path) for path in paths],
        ]
        self.assertEqual((self.converse(gated(agent, new_gate())), self.ran()), ([], ["a b"]))
        self.assertEqual(sorted(entry["verdict"] for entry in self.decisions()), ["allow"] + ["deny"] * 10)

    def test_with_the_queue_an_approval_at_a_pause_answers_no_ask(self):
        self.model.turns = [commands("mkdir b")]
        self.step("sync", {"queue": True, "timeout": 0}, self.step("sync", {}), approve=["mkdir b"])
        self.assertEqual((self.ran(), list(self.pending(1))), ([], ["mkdir b"]))

    def test_the_queues_approval_is_not_spent_before_a_tools_own_pause(self):
        kinds = [
            (function_tool(execute, needs_approval=True), commands("mkdir b")),
            (ShellTool(lambda _: note("mkdir b"), needs_approval=True), [shell("mkdir b")]),
        ]

        async def resume_with_a_new_adapter(tool, options):
            config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
            first, second = (gated(agent_with(tool), new_gate(), session="s", timeout=0, **options) for _ in range(2))
            paused = await Runner.run(first, "Go.", run_config=config)
            state = await RunState.from_string(second, paused.to_state().to_string())
            await Runner.run(second, answered(state, ["mkdir b"]), run_config=config)

        for (policy, options), (tool, turn) in itertools.product(frameworks.QUEUES, kinds):
            self.setUp()
            self.set_policy(policy)
            for expected in ([], ["mkdir b"]):
                self.model.turns = [turn]
                complete(resume_with_a_new_adapter(tool, options))
                self.assertEqual(self.ran(), expected)
                for request in new_gate().requests():
                    new_gate().answer(request.id, "approve", by="admin")
            self.assertEqual([entry["verdict"] for entry in self.decisions()], ["ask", "allow"])

    def test_hand_offs_and_agents_as_tools_are_gated(self):
        async def choose(_context, _args):
            return agent_with(name="late")

        ways = {
            "transfer_to_plain": lambda: agent_with(handoffs=[agent_with(name="plain")]),
            "transfer_to_made": lambda: agent_with(handoffs=[handoff(agent_with(name="made"))]),
            "delegate": lambda: agent_with(agent_with(name="helper").as_tool("delegate", "Helps.")),
        }
        for tool, make in ways.items():
            with self.subTest(tool):
                self.setUp()
                self.model.turns = [[(tool, {"input": "Help."})], commands(*MIXED)]
                self.assertEqual(self.converse(gated(make(), new_gate()), ["mkdir c"]), ["mkdir b", "mkdir c"])
                self.assertEqual(self.ran(), ["mkdir c", "touch a"])
                self.assertEqual(len({entry["session"] for entry in self.decisions()}), 1)
                self.assertEqual(self.verdicts().get(None), ["allow"] if tool == "delegate" else None)
        self.model.turns = [[("choose", {})], commands("touch secret")]
        self.converse(gated(agent_with(handoffs=[Handoff("choose", "Chooses.", {}, choose, "late")]), new_gate()))
        self.assertIn(SECRETS_DENIED, self.told())

    def test_a_sandboxs_tools_are_gated(self):
        secret = "*** Begin Patch\n*** Add File: secret\n+x\n*** End Patch"
        self.model.turns = [
            [("exec_command", {"cmd": line, "login": False}) for line in ("expr 6000 + 543", "touch secret")],
            [{"type": "custom_tool_call", "name": "apply_patch", "input": secret}],
        ]
        config = RunConfig(sandbox=SandboxRunConfig(client=UnixLocalSandboxClient()))
        self.converse(gated(SandboxAgent(name="main", model="gpt-5.5"), new_gate()), run_config=config)
        self.assertIn("6543", self.told())
        self.assertEqual(self.told().count(SECRETS_DENIED), 2)

    def test_clones_later_tools_and_own_hooks(self):
        class Hooks(AgentHooks):
            async def on_tool_end(self, context, agent, tool, result):
                note(f"hook {result}")

        agent = gated(agent_with(function_tool(save)), new_gate(), session=lambda context: context.context["ticket"])
        clone = agent.clone(hooks=Hooks())
        clone.tools = tool_namespace(name="box", description="Tools.", tools=[function_tool(execute)])
        calls = [{"type": "function_call", "name": "execute", "namespace": "box"} for _ in MIXED]
        self.model.turns = [[{**call, "arguments": json.dumps({"command": line})} for call, line in zip(calls, MIXED)]]
        self.converse(clone, ["mkdir c"], context={"ticket": "ticket-7"})
        self.assertEqual(self.ran(), ["hook did mkdir c", "hook did touch a", "mkdir c", "touch a"])
        self.assertEqual({entry["session"] for entry in self.decisions()}, {"ticket-7"})
        with self.assertRaisesRegex(ValueError, "gated already"):
            gated(clone, new_gate())

    def test_an_mcp_tool_carries_its_server_and_its_own_name(self):
        async def converse():
            command, *args = self.notes_server()
            async with MCPServerStdio(
                {"command": command, "args": args}, name="notes", client_session_timeout_seconds=60
            ) as server:
                for named, prefix in [(False, ""), (True, "mcp_notes__")]:
                    self.model.turns = [[(f"{prefix}look", {}), (f"{prefix}wipe", {})]]
                    agent = agent_with(mcp_servers=[server], mcp_config={"include_server_in_tool_names": named})
                    await Runner.run(gated(agent, new_gate()), "Go.")
                    self.assertIn("[no-wiping]", self.told())

        complete(converse())
        self.assertEqual(self.ran(), ["look", "look"])

    def test_a_tools_own_demand_is_kept_and_a_later_deny_beats_it(self):
        async def demands(_context, args, _id):
            return args["command"] != "touch free"

        self.model.turns = [commands("touch free", "touch a", "touch b", "touch secret")]
        agent = gated(agent_with(function_tool(execute, needs_approval=demands)), new_gate())
        paused = Runner.run_sync(agent, "Go.")
        self.assertEqual(list(map(shown, paused.interruptions)), ["touch a", "touch b"])
        self.deny_b()
        Runner.run_sync(agent, answered(paused.to_state(), ["touch a", "touch b"]))
        self.assertEqual(self.ran(), ["touch a", "touch free"])
        self.assertIn("[no-b]", self.told())

    def test_always_approve_answers_no_later_ask(self):
        self.model.turns = [commands("mkdir b"), commands("touch a", "touch secret", "mkdir c")]
        agent = gated(agent_with(), new_gate())
        state = Runner.run_sync(agent, "Go.").to_state()
        state.approve(*state.get_interruptions(), always_approve=True)
        Runner.run_sync(agent, state)
        self.assertEqual(self.ran(), ["mkdir b", "touch a"])
        self.assertIn("the run does not pause for this tool any more", self.told())

    def test_guardrails_that_run_before_the_pause_approve_nothing(self):
        self.model.turns = [commands(*MIXED)]
        config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
        self.converse(gated(agent_with(), new_gate()), ["mkdir c"], run_config=config)
        self.assertEqual((self.ran(), self.verdicts()["mkdir b"]), (["mkdir c", "touch a"], ["ask", "deny"]))

    def test_arguments_that_are_not_json_never_run(self):
        self.model.turns = [[("execute", '{"command": "touch a"')]]
        agent = gated(agent_with(), new_gate())
        state = Runner.run_sync(agent, "Go.").to_state()
        state.approve(*state.get_interruptions())
        Runner.run_sync(agent, state)
        self.assertEqual(self.ran(), [])
        self.assertIn("callgate blocked this call", self.told())

    def test_a_hosted_tool_is_refused_unless_it_is_named(self):
        for tool in (WebSearchTool(), ShellTool(environment={"type": "container_auto"})):
            with self.assertRaisesRegex(ValueError, rf"cannot gate .* ungated=\['{tool.name}'\]"):
                gated(agent_with(handoffs=[agent_with(tool)]), new_gate())
            self.assertEqual(self.converse(gated(agent_with(tool), new_gate(), ungated=[tool.name])), [])
