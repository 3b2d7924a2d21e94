"""The Python package, and its middleware in the real LangGraph with a fake model."""

import asyncio
import os
import tempfile
import unittest
from unittest import mock

from callgate import Activity, Call, Policy, PolicyError, Reducer, Spend
from callgate.langgraph import CallgateMiddleware
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command


def setUpModule():
    home = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    folders = {name: home for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
    unittest.enterModuleContext(mock.patch.dict(os.environ, folders))


class Model(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


class Package(unittest.TestCase):
    def test_failures_deny_and_the_next_call_is_served(self):
        policy = Policy.preset()
        for call in [
            Call("Bash", {"command": object()}),
            Call("Bash", "[1]"),
            Call("\ud800", {}),
            Call("x", "x" * 2**26),
        ]:
            self.assertEqual((policy.decide(call).verdict, bool(policy.decide(call))), ("deny", False))
        self.assertTrue(policy.decide(Call.shell("ls", workspace="/w")))
        self.assertEqual([found.summary for found in policy.explain(Call.shell("cat /a"))], ["run cat /a", "read /a"])
        with self.assertRaisesRegex(PolicyError, "policy:2: unknown key"):
            Policy.from_text("\ndefalt = 'ask'")
        with self.assertRaisesRegex(ValueError, "prices no model"):
            Reducer(prices="{}")

    def test_a_budget_takes_the_callers_facts(self):
        policy = Policy.from_text("default = 'allow'\nbudget.session_usd.deny = 5")
        verdicts = [policy.decide(Call("x", {}, activity=Activity(Spend(usd=usd)))).verdict for usd in (4.5, 5)]
        self.assertEqual(verdicts, ["allow", "deny"])


class Middleware(unittest.TestCase):
    def converse(self, answer, is_async):
        ran = []

        @tool
        def execute(command: str) -> str:
            """Notes a command. It runs nothing."""
            ran.append(command)
            return "done"

        commands = ["ls", "git push", "cat .env"]
        calls = [{"name": "execute", "args": {"command": line}, "id": line} for line in commands]
        model = Model(responses=[AIMessage("", tool_calls=calls), AIMessage("Finished.")])
        gate = CallgateMiddleware(Policy.preset("balanced"), workspace="/srv/app")
        agent = create_agent(model, [execute], middleware=[gate], checkpointer=InMemorySaver())

        def step(message):
            config = {"configurable": {"thread_id": "1"}}
            return asyncio.run(agent.ainvoke(message, config)) if is_async else agent.invoke(message, config)

        (pause,) = step({"messages": ["Go."]})["__interrupt__"]
        self.assertEqual((ran, pause.value["action_requests"][0]["args"]), (["ls"], {"command": "git push"}))
        messages = step(Command(resume=answer))["messages"]
        results = {message.tool_call_id: message.content for message in messages if isinstance(message, ToolMessage)}
        self.assertIn("callgate blocked this call [secrets]", results["cat .env"])
        self.assertEqual(messages[-1].content, "Finished.")
        return ran, results["git push"]

    def test_only_an_approval_runs_a_paused_call(self):
        for is_async in (False, True):
            self.assertEqual(
                self.converse({"decisions": [{"type": "approve"}]}, is_async), (["ls", "git push"], "done")
            )
            for answer, said in [
                ({"decisions": [{"type": "reject", "message": "Later."}]}, "Later."),
                ("yes", "denied"),
            ]:
                ran, result = self.converse(answer, is_async)
                self.assertEqual(ran, ["ls"])
                self.assertIn(said, result)
