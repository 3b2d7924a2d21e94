"""What the tests of the Python frameworks share: a project with a policy, and the cases that hold for each."""

import asyncio
import concurrent.futures
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
import warnings
from pathlib import Path
from unittest import mock

from batch_model import TOKENS, BatchModel
from callgate import Call, CallgateError, Gate

if len(Path("/proc/self/net/route").read_text().splitlines()) > 1:
    raise SystemExit("Real frameworks run on loopback alone: use tests/external/run.")

HERE = Path(__file__).parent
POLICY = """
default = "allow"

[[rule]]
id = "folders"
verdict = "ask"
run = "mkdir"
reason = "Make a folder?"

[[rule]]
id = "secrets"
verdict = "deny"
write = "**/secret*"
reason = "Leave the secrets alone."

[[rule]]
id = "no-wiping"
verdict = "deny"
mcp = "notes/wipe"
reason = "Keep the notes."
"""
NO_B = '[[rule]]\nid = "no-b"\nverdict = "deny"\nwrite = "**/b"\nreason = "Not b."\n'
# The two ways to the queue, each as a policy and an adapter's options.
QUEUES = [(POLICY, {"queue": True}), (POLICY + '[approvals]\nmode = "queue"\n', {})]
DESCRIBED = {"save": {"write": "target"}}
SECRETS_DENIED = "callgate blocked this call [secrets]: Leave the secrets alone."
# An allow, a deny and two asks.
MIXED = ["touch a", "touch secret", "mkdir b", "mkdir c"]


def note(text):
    """What the tests' tools do in place of their job. It goes to a file, as they also run in other processes."""
    with open(Path.home() / "ran", "a") as file:
        print(text, file=file)
    return f"did {text}"


def execute(command: str) -> str:
    """Notes a command. It runs nothing."""
    return note(command)


def save(target: str, mode: str = "text") -> str:
    """Notes a path. It writes nothing there."""
    return note(target)


def commands(*lines):
    return [("execute", {"command": line}) for line in lines]


def complete(coroutine):
    """On the test's event loop, which the frameworks' sync functions use too."""
    return asyncio.get_event_loop().run_until_complete(coroutine)


def new_gate(tools=None):
    return Gate(policy=Path.home() / "policy.toml", tools=tools)


def with_gate(options):
    """An adapter's arguments, from its options and the gate's `tools`."""
    options = dict(options)
    return new_gate(options.pop("tools", None)), options


def example(heading):
    """The first Python example under a heading of the frameworks' page."""
    page = (HERE.parents[1] / "docs/frameworks.md").read_text()
    return re.search(rf"^## {heading}\n.*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1]


class Project(unittest.TestCase):
    """A fresh home, a clean environment, and the project as the current folder."""

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.project = self.home / "project"
        self.project.mkdir()
        self.enterContext(contextlib.chdir(self.project))
        self.model = self.enterContext(BatchModel())
        self.addCleanup(self.model.shutdown)
        variables = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "PYTHONPATH": os.pathsep.join([str(HERE), *sys.path]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "CALLGATE_BELL": "off",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "LANGSMITH_TRACING": "false",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }
        self.enterContext(mock.patch.dict(os.environ, variables, clear=True))
        self.enterContext(warnings.catch_warnings())
        # OpenAI's `run_sync` shuts down the async generators of a loop that it leaves open.
        warnings.filterwarnings("ignore", "asynchronous generator", ResourceWarning)
        self.enterContext(asyncio.Runner())
        self.set_policy(POLICY)
        (self.home / "ran").touch()

    def set_policy(self, text):
        (self.home / "policy.toml").write_text(text)

    def deny_b(self):
        """For a gate that is open, which looks at its files once a second."""
        self.set_policy(POLICY + NO_B)
        time.sleep(1.1)

    def ran(self):
        return sorted((self.home / "ran").read_text().splitlines())

    def told(self):
        """The model's last request, which holds the results of its calls."""
        return self.model.requests[-1]

    def decisions(self):
        return [entry for entry in new_gate().ledger() if "verdict" in entry]

    def verdicts(self):
        """For each command, its verdicts in the ledger."""
        found = {}
        for entry in self.decisions():
            found.setdefault(entry["call"]["args"].get("command"), []).append(entry["verdict"])
        return found

    def pending(self, count):
        """Waits until the queue has so many requests, and gives their ids by command."""
        gate = new_gate()
        for _ in range(1200):
            if len(requests := gate.requests()) == count:
                return {request.preview: request.id for request in requests}
            time.sleep(0.05)
        raise AssertionError(f"the queue has {requests}")

    def answer(self, answers):
        for command, request in self.pending(len(answers)).items():
            new_gate().answer(request, answers[command], by="admin")

    def notes_server(self):
        """The command of a real MCP server, which notes its calls like the other tools."""
        return [sys.executable, str(HERE / "notes_server.py"), str(self.home / "ran")]


class Pausing:
    """The cases for a framework that pauses a run. A class that takes them gives:

    - `step(way, options, paused=None, approve=())`, which starts a run, or resumes the one that was `paused` with the
      commands in `approve` approved and the others rejected. It gives None, or JSON with the commands under `asks`.
    - `step_async`, the same for the ways that are async.
    """

    WAYS = ("sync", "async", "streamed")

    def each_way(self):
        for way in self.WAYS:
            self.setUp()
            yield way

    def test_a_turn_with_an_allow_a_deny_and_two_asks(self):
        for way in self.each_way():
            self.model.turns = [commands(*MIXED)]
            paused = self.step(way, {})
            self.assertEqual(paused["asks"], ["mkdir b", "mkdir c"])
            self.assertLessEqual(set(self.ran()), {"touch a"})
            self.assertIsNone(self.step(way, {}, paused, approve=["mkdir c"]))
            self.assertEqual(self.ran(), ["mkdir c", "touch a"])
            self.assertIn(SECRETS_DENIED, self.told())
            self.assertEqual(
                self.verdicts(),
                {
                    "touch a": ["allow"],
                    "touch secret": ["deny"],
                    "mkdir b": ["ask", "deny"],
                    "mkdir c": ["ask", "allow"],
                },
            )

    def test_a_new_process_resumes_and_an_approval_never_beats_a_deny(self):
        self.model.turns = [commands(*MIXED)]
        paused = self.step("sync", {})
        self.set_policy(POLICY + NO_B)
        kind = type(self)
        program = (
            f"import json, sys, {kind.__module__} as tests\n"
            f"assert tests.{kind.__name__}().step('sync', {{}}, json.load(sys.stdin), ['mkdir b', 'mkdir c']) is None"
        )
        subprocess.run([sys.executable, "-c", program], input=json.dumps(paused), text=True, check=True, timeout=120)
        self.assertEqual(self.ran(), ["mkdir c", "touch a"])
        self.assertIn("callgate blocked this call [no-b]: Not b.", self.told())
        self.assertEqual(self.verdicts()["mkdir c"], ["ask", "allow"])

    def test_a_paused_call_is_counted_once(self):
        for asks in (["mkdir b"], ["mkdir b", "mkdir c"]):
            self.setUp()
            self.set_policy(f"budget.session_calls.deny = {len(asks) + 1}\n{POLICY}")
            self.model.turns = [commands(*asks), commands("touch last"), commands("touch over")]
            self.step("sync", {"session": "s"}, self.step("sync", {"session": "s"}), approve=asks)
            self.assertEqual(self.ran(), [*asks, "touch last"])
            self.assertIn("callgate blocked this call [budget]", self.told())

    def test_every_request_counts_once_towards_a_budget(self):
        # The second run's call comes after three requests, of which one is the first run's last answer.
        for way in self.WAYS:
            for limit, expected in [(3 * TOKENS, ["touch a"]), (3 * TOKENS + 1, ["touch a", "touch z"])]:
                self.setUp()
                self.set_policy(f"budget.session_tokens.deny = {limit}\n{POLICY}")
                self.model.turns = [commands("touch a"), [], commands("touch z")]
                for _ in range(2):
                    self.step(way, {"session": "s"})
                self.assertEqual(self.ran(), expected)

    def test_cached_tokens_have_their_own_prices(self):
        self.set_policy(f"budget.session_usd.deny = 100\n{POLICY}")
        self.model.turns = [commands("touch a")]
        self.step("sync", {})
        gate = new_gate()
        gate.add_usage("twin", model="gpt-5.5", input=300, cache_read=600, cache_write=100, output=50)
        gate.decide(Call("x", {}, self.project, session="twin"))
        counted, expected = (entry["activity"]["session"]["usd"] for entry in self.decisions())
        self.assertEqual(counted, expected)
        self.assertGreater(counted, 0)

    def test_path_rules_bind_a_described_tool(self):
        self.model.turns = [[("save", {"target": "plan.txt"}), ("save", {"target": "secret.txt"})]]
        self.assertIsNone(self.step("sync", {"tools": DESCRIBED}))
        self.assertEqual(self.ran(), ["plan.txt"])
        self.assertIn(SECRETS_DENIED, self.told())

    def test_a_pass_runs_unless_it_is_to_be_asked_about(self):
        self.set_policy('default = "pass"')
        self.model.turns = [commands("touch a"), [], commands("touch b", "touch c")]
        self.assertIsNone(self.step("sync", {}))
        paused = self.step("sync", {"ask_on_pass": True})
        self.step("sync", {"ask_on_pass": True}, paused, approve=["touch c"])
        self.assertEqual(self.ran(), ["touch a", "touch c"])

    def test_a_failure_to_count_ends_the_run(self):
        self.model.turns = [commands("touch a")]
        with mock.patch.object(Gate, "add_usage", side_effect=CallgateError("full")), self.assertRaises(CallgateError):
            self.step("sync", {})
        self.assertEqual(self.ran(), [])

    def test_the_queue_has_a_turns_asks_together(self):
        for way in self.each_way():
            self.model.turns = [commands(*MIXED)]
            with concurrent.futures.ThreadPoolExecutor() as threads:
                person = threads.submit(self.answer, {"mkdir b": "deny", "mkdir c": "approve"})
                self.assertIsNone(self.step(way, {"queue": True, "timeout": 60}))
                person.result()
            self.assertEqual(self.ran(), ["mkdir c", "touch a"])
            self.assertIn("[folders]: Denied by admin.", self.told())

    def test_an_unanswered_request_blocks_until_the_call_is_made_again(self):
        self.model.turns = [commands("mkdir b"), [], commands("mkdir b")]
        options = {"queue": True, "timeout": 0, "session": "s"}
        self.step("sync", options)
        self.assertEqual(self.ran(), [])
        self.assertIn(f"the request {self.pending(1)['mkdir b']}", self.told())
        self.answer({"mkdir b": "approve"})
        self.step("sync", options)
        self.assertEqual(self.ran(), ["mkdir b"])

    def test_a_wait_leaves_the_loop_free_and_can_be_cancelled(self):
        async def cancel_while_waiting():
            run = asyncio.create_task(self.step_async("async", {"queue": True, "session": "s"}))
            await asyncio.to_thread(self.pending, 1)
            run.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await run

        self.model.turns = [commands("mkdir b"), commands("mkdir b")]
        complete(cancel_while_waiting())
        self.answer({"mkdir b": "approve"})
        self.assertEqual(self.ran(), [])
        # The cancelled call has not spent the approval.
        self.step("sync", {"queue": True, "timeout": 0, "session": "s"})
        self.assertEqual(self.ran(), ["mkdir b"])

    def test_the_example_in_the_docs(self):
        config = self.home / ".config/callgate"
        config.mkdir(parents=True)
        (config / "policy.toml").write_text(POLICY)
        self.model.turns = [commands(*MIXED)]
        exec(example(self.HEADING), self.names_for_example())  # noqa: S102
        self.assertEqual(self.ran(), ["mkdir c", "touch a"])
        self.assertIn(SECRETS_DENIED, self.told())

    def names_for_example(self):
        return {"execute": execute, "person_approves": lambda shown: "mkdir c" in str(shown)}
