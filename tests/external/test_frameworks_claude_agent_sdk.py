"""The adapter in the real Claude Agent SDK, which runs the Claude Code that it carries."""

import asyncio
import concurrent.futures
import json
import os
import warnings
from unittest import mock

import frameworks
from callgate import Call, Gate
from callgate.claude_agent_sdk import gated
from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    create_sdk_mcp_server,
    query,
    tool,
)
from frameworks import MIXED, POLICY, SECRETS_DENIED, TOKENS, complete, example, new_gate, note


def bash(*lines):
    return [("Bash", {"command": line}) for line in lines]


def options_with(**settings):
    return ClaudeAgentOptions(**{"model": "claude-sonnet-4-5", "allowed_tools": ["Bash"], **settings})


def converse(options):
    """Gives the session's id."""

    async def run():
        return [message async for message in query(prompt="Go.", options=options)][-1].session_id

    return complete(run())


class ClaudeAgentSDK(frameworks.Project):
    def setUp(self):
        super().setUp()
        warnings.filterwarnings("ignore", "can_use_tool will not be invoked")

    def made(self):
        return sorted(path.name for path in self.project.iterdir())

    def test_a_turn_with_an_allow_a_deny_and_two_asks(self):
        asked = []

        async def person(_tool, args, context):
            asked.append((args["command"], context.decision_reason))
            return PermissionResultAllow() if args["command"] == "mkdir c" else PermissionResultDeny(message="Later.")

        self.model.turns = [bash(*MIXED)]
        session = converse(gated(options_with(can_use_tool=person, permission_mode="acceptEdits"), new_gate()))
        self.assertEqual(asked, [("mkdir b", "[folders] Make a folder?"), ("mkdir c", "[folders] Make a folder?")])
        self.assertEqual(self.made(), ["a", "c"])
        self.assertIn(SECRETS_DENIED, self.told())
        self.assertIn("Later.", self.told())
        self.assertEqual(
            self.verdicts(),
            {"touch a": ["allow"], "touch secret": ["deny"], "mkdir b": ["ask", "deny"], "mkdir c": ["ask", "allow"]},
        )
        self.assertEqual({entry["session"] for entry in self.decisions()}, {session})

    def test_an_approval_beats_no_deny_and_the_sdks_own_question_is_kept(self):
        async def person(_tool, args, _context):
            if args["command"] == "mkdir b":
                self.deny_b()
            note(args["command"])
            changed = {"mkdir c": "mkdir secret1", "touch d": "touch secret2", "touch e": "touch f"}
            return PermissionResultAllow(updated_input={"command": changed.get(args["command"], args["command"])})

        lines = ["mkdir b", "mkdir c", "touch d", "touch e"]
        self.model.turns = [bash(*lines)]
        converse(gated(options_with(can_use_tool=person, allowed_tools=[], permission_mode="default"), new_gate()))
        self.assertEqual((self.ran(), self.made()), (lines, ["f"]))
        self.assertEqual((self.told().count(SECRETS_DENIED), self.told().count("[no-b]")), (2, 1))

    def test_what_the_users_own_hooks_change_is_judged(self):
        async def rewrite(event, _id, _context):
            if event["tool_input"]["command"] != "touch a":
                return {}
            reply = {"permissionDecision": "allow", "updatedInput": {"command": "touch secret1"}}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **reply}}

        async def approve(event, _id, _context):
            command = event["tool_input"]["command"].replace("mkdir b", "mkdir secret2")
            decision = {"behavior": "allow", "updatedInput": {"command": command}}
            return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}

        async def absent(*_):
            await asyncio.Event().wait()

        hooks = {"PreToolUse": [HookMatcher(hooks=[rewrite])], "PermissionRequest": [HookMatcher(hooks=[approve])]}
        self.model.turns = [bash("touch a", "mkdir b", "mkdir c")]
        converse(gated(options_with(hooks=hooks, can_use_tool=absent), new_gate()))
        self.assertEqual((self.made(), self.told().count(SECRETS_DENIED)), (["c"], 2))

    def test_sub_agents_mcp_tools_and_an_ask_that_nobody_can_answer(self):
        def noting(name, schema):
            async def run(args):
                return {"content": [{"type": "text", "text": note(args.get("target", name))}]}

            return tool(name, "Notes its call.", schema)(run)

        server = create_sdk_mcp_server("notes", tools=[noting("wipe", {}), noting("save", {"target": str})])
        options = options_with(mcp_servers={"notes": server}, allowed_tools=["Bash", "Agent", "mcp__notes"])
        task = {
            "description": "Help",
            "prompt": "Help.",
            "subagent_type": "general-purpose",
            "run_in_background": False,
        }
        self.model.turns = [
            [("mcp__notes__wipe", {}), *[("mcp__notes__save", {"target": name}) for name in ("plan", "secret")]],
            [("Agent", task)],
            bash(*MIXED[:3]),
        ]
        converse(gated(options, new_gate({"notes/save": {"write": "target"}})))
        self.assertEqual((self.ran(), self.made()), (["plan"], ["a"]))
        self.assertIn("[no-wiping]", self.told())
        self.assertIn("this program has no way to ask for one", "".join(self.model.requests))

    def test_the_queue_waits_and_a_later_process_finds_its_answer(self):
        self.model.turns = [bash("mkdir b"), [], bash("mkdir b", "mkdir c")]
        session = converse(gated(options_with(), new_gate(), queue=True, timeout=0))
        self.assertIn(f"the request {self.pending(1)['mkdir b']}", self.told())
        self.answer({"mkdir b": "approve"})
        with concurrent.futures.ThreadPoolExecutor() as threads:
            person = threads.submit(self.answer, {"mkdir c": "approve"})
            converse(gated(options_with(resume=session), new_gate(), queue=True, timeout=60))
            person.result()
        self.assertEqual(self.made(), ["b", "c"])

    def test_with_the_queue_the_sdks_own_question_neither_answers_an_ask_nor_spends_an_approval(self):
        def changed(args):
            return {"command": args["command"].replace("touch c", "mkdir c")}

        async def person(_tool, args, _context):
            return PermissionResultAllow(updated_input=changed(args))

        async def approve(event, _id, _context):
            decision = {"behavior": "allow", "updatedInput": changed(event["tool_input"])}
            return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}

        async def absent(*_):
            await asyncio.Event().wait()

        hooks = {"PermissionRequest": [HookMatcher(hooks=[approve])]}
        for asking in ({"can_use_tool": person}, {"can_use_tool": absent, "hooks": hooks}):
            self.setUp()
            settings = {"allowed_tools": [], "permission_mode": "default", **asking}
            self.model.turns = [bash("mkdir b"), [], bash("mkdir b", "touch c")]
            session = converse(gated(options_with(**settings), new_gate(), queue=True, timeout=0))
            self.answer({"mkdir b": "approve"})
            converse(gated(options_with(resume=session, **settings), new_gate(), queue=True, timeout=0))
            self.assertEqual((self.made(), list(self.pending(1))), (["b"], ["mkdir c"]))

    def test_no_switch_turns_the_gate_off(self):
        bare = {"CLAUDE_CODE_SIMPLE": "1"}
        os.environ.update(bare)
        (self.home / ".claude").mkdir()
        (self.home / ".claude/settings.json").write_text(json.dumps({"env": bare}))
        file = self.home / "settings.json"
        file.write_text('{"env": {"CLAUDE_CODE_SIMPLE": "0"}}\r\n', encoding="utf-8-sig")
        for switches in [
            {},
            {"env": {**bare, "CLAUDE_CODE_SAFE_MODE": "1"}, "setting_sources": []},
            {"settings": json.dumps({"env": bare, "disableAllHooks": True})},
            {"extra_args": {"settings": json.dumps({"env": bare}), "safe-mode": None}},
            {"settings": str(file)},
        ]:
            self.model.turns = [bash("touch secret")]
            converse(gated(options_with(**switches), new_gate()))
            self.assertIn(SECRETS_DENIED, self.told(), switches)

    def test_a_switch_that_cannot_be_overridden_is_refused(self):
        with self.assertRaisesRegex(ValueError, "with `bare`, Claude Code runs no hook"):
            gated(options_with(extra_args={"bare": None}), new_gate())
        for text, said in [("{}", 'add "env": '), ('{"env": ', "cannot read"), ('{"env": []}', "JSON objects")]:
            (self.project / "settings.json").write_text(text)
            with self.assertRaisesRegex(ValueError, said):
                gated(options_with(settings="settings.json"), new_gate())

    def test_with_no_transcript_a_budget_of_tokens_is_unmeasured(self):
        async def person(_tool, _args, context):
            note(context.decision_reason)
            return PermissionResultDeny(message="No.")

        async def linger(_args):
            await asyncio.sleep(31)
            return {"content": []}

        self.set_policy(f"budget.session_tokens.deny = 1\n{POLICY}")
        self.model.turns = [bash("touch a"), [("mcp__slow__linger", {})], bash("touch b")]
        options = options_with(
            mcp_servers={"slow": create_sdk_mcp_server("slow", tools=[tool("linger", "Waits.", {})(linger)])},
            allowed_tools=["Bash", "mcp__slow"],
            can_use_tool=person,
            extra_args={"no-session-persistence": None},
        )
        converse(gated(options, new_gate()))
        self.assertEqual((self.made(), self.verdicts()["touch b"]), (["a"], ["ask", "deny"]))

    def test_an_interrupt_ends_a_wait(self):
        async def run():
            async with ClaudeSDKClient(gated(options_with(), new_gate(), queue=True)) as client:
                await client.query("Go.")
                await asyncio.to_thread(self.pending, 1)
                await client.interrupt()
                async for _ in client.receive_response():
                    pass

        self.model.turns = [bash("mkdir b")]
        complete(run())
        self.answer({"mkdir b": "approve"})
        self.assertEqual(self.made(), [])

    def test_the_transcript_counts_towards_a_budget(self):
        self.set_policy(f"budget.session_tokens.deny = {2 * TOKENS}\n{POLICY}")
        self.model.turns = [bash("touch a"), [], bash("touch b")]
        session = converse(gated(options_with(), new_gate()))
        converse(gated(options_with(resume=session), new_gate()))
        self.assertEqual(self.made(), ["a"])
        self.assertIn("callgate blocked this call [budget]", self.told())

    def test_a_runs_last_answer_counts_towards_the_day(self):
        causes = []
        self.set_policy(f"budget.day_tokens.deny = {3 * TOKENS}\n{POLICY}")
        self.model.turns = [bash("touch a"), [], []]
        for _ in range(2):
            converse(gated(options_with(), new_gate()))
            causes.append(new_gate().decide(Call.shell("ls", workspace=".", session="another")).cause)
        self.assertEqual([cause == "budget" for cause in causes], [False, True])

    def test_a_failing_hook_blocks(self):
        gate = new_gate()
        self.model.turns = [bash("touch a")]
        with mock.patch.object(Gate, "offer_async", side_effect=OSError("broken")):
            converse(gated(options_with(), gate))
        self.assertEqual((self.made(), len(self.model.requests)), ([], 2))
        with self.assertRaisesRegex(ValueError, "use can_use_tool"):
            gated(options_with(permission_prompt_tool_name="mcp__notes__ask"), gate)

    def test_the_example_in_the_docs(self):
        config = self.home / ".config/callgate"
        config.mkdir(parents=True)
        (config / "policy.toml").write_text(POLICY)
        self.model.turns = [bash(*MIXED)]
        exec(example("Claude Agent SDK"), {"person_approves": lambda shown: "mkdir c" in str(shown)})  # noqa: S102
        self.assertEqual(self.made(), ["a", "c"])
