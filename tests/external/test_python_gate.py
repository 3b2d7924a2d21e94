"""Python's `Gate`, from the installed wheel."""

import asyncio
import contextlib
import fcntl
import json
import os
import pickle
import subprocess
import sys
import textwrap
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from callgate import (
    Call,
    CallgateError,
    FileError,
    Gate,
    InputError,
    ModuleError,
    PolicyError,
    RequestError,
    ServerError,
)
from stores import OnStateFolder
from team import Home, eventually

BUILT = Path(os.environ["BUILT"])
LEAK = Call("Write", {"file_path": "a.txt", "content": "AKIA" + "Q7RT2WX9LM4ZP8KD"}, "/srv/app")


def shell(command, session="s"):
    return Call.shell(command, workspace="/srv/app", session=session)


def outcome(decision):
    return decision.verdict, decision.cause


def live_in(test, home):
    others = {name: value for name, value in os.environ.items() if not name.startswith(("CALLGATE_", "XDG_"))}
    test.enterContext(mock.patch.dict(os.environ, others | home.env, clear=True))
    return home


class InHome(unittest.TestCase):
    def setUp(self):
        self.home = live_in(self, Home(self.enterContext(contextlib.ExitStack())))

    def script(self, text, *words, before_import=""):
        """What a process of its own prints. Only such a one can show that it neither ends nor hangs."""
        start = "import os, sys, threading\nfrom pathlib import Path\nfrom callgate import Call, Gate, Policy\n"
        words = [sys.executable, "-c", before_import + start + textwrap.dedent(text), *words]
        done = subprocess.run(words, capture_output=True, text=True, timeout=240, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()


class Deciding(InHome):
    def test_a_deny_is_recorded_where_the_command_reads_it(self):
        gate = Gate()
        self.assertEqual(gate.check(shell("git push -f")).rule, "git-force-push")
        self.assertEqual(gate.ledger(), [])
        self.assertFalse(gate.decide(Call.shell("git push -f", workspace="/srv/app")))
        self.assertTrue(gate.decide(shell("ls")))
        entries = [json.loads(line) for line in self.home.run("ledger", "show", "--json").splitlines()]
        self.assertEqual([entry["verdict"] for entry in entries], ["deny", "allow"])
        self.assertEqual(
            (gate.ledger(), gate.ledger(after=1), gate.ledger(limit=1)), (entries, entries[1:], entries[:1])
        )

    def test_the_admins_the_users_and_the_projects_policies_apply(self):
        def denying(program):
            return f"\ufeff[[rule]]\r\nid = '{program}'\r\nverdict = 'deny'\r\nrun = '{program}'\r\n"

        os.environ["CALLGATE_ADMIN_POLICY"] = str(self.home.write("admin.toml", denying("one")))
        self.home.write("state/policy.toml", denying("two"))
        (self.home.root / "project/.callgate").mkdir()
        self.home.write("project/.callgate/policy.toml", denying("three"))
        calls = [Call.shell(program, cwd=self.home.root / "project") for program in ("one", "two", "three")]
        self.assertEqual([Gate().check(call).rule for call in calls], ["one", "two", "three"])
        self.assertEqual([Gate(policy="balanced").check(call).verdict for call in calls], ["deny", "pass", "pass"])

    def test_described_tools_are_bound_by_path_rules(self):
        call = Call('my "save"', {"where": ".env"}, "/srv/app")
        self.assertNotEqual(Gate().check(call).verdict, "deny")
        gate = Gate(tools={'my "save"': {"read": ["where"]}})
        self.assertEqual([gate.check(call).rule, gate.check(shell("git push")).rule], ["secrets", "push"])
        self.assertIn("read /srv/app/.env", [finding.summary for finding in gate.explain(call)])

    def test_a_malformed_call_is_denied_by_every_door(self):
        gate, loop = Gate(), {}
        loop["loop"] = loop
        for call in [
            Call("Bash", {"command": object()}),
            Call("Bash", {"command": float("nan")}),
            Call("Bash", loop),
            Call("Bash", "[1]"),
            Call("Bash", None),
            Call("\ud800", {}),
            Call(5, {}),
            Call("x", {}, workspace=5),
            "ls",
        ]:
            for decide in (gate.check, gate.decide, gate.submit, gate.wait, gate.offer):
                self.assertEqual(outcome(decide(call)), ("deny", "failure"), call)
        self.assertIn("`read_only` is malformed", gate.check(Call("x", {}, read_only="no")).reason)
        self.assertEqual(outcome(gate.settle(shell("git push"), approved="no")), ("deny", "failure"))
        self.assertIn("larger than 32 MiB", gate.check(Call("x", "x" * (2**25 + 1))).reason)
        self.assertTrue(gate.decide(shell("ls")))

    def test_errors_are_caught_by_kind_and_cross_processes(self):
        gate = Gate()
        for kind, details, fail in [
            (PolicyError, {"source": "policy", "line": 2}, lambda: Gate(policy_text="\ndefalt = 'ask'")),
            (PolicyError, {"source": "tools"}, lambda: Gate(tools={"save": {"wirte": "path"}})),
            (FileError, {"path": "/no/such.toml"}, lambda: Gate(policy=Path("/no/such.toml"))),
            (InputError, {}, lambda: Gate(tilde="here")),
            (InputError, {}, lambda: gate.answer("0123456789", "maybe", by="ada")),
            (InputError, {}, lambda: gate.add_usage("s", model="gpt-5.5", input=-1)),
            (InputError, {}, lambda: gate.add_usage("s", model="gpt-5.5", input=2**60)),
            (InputError, {}, lambda: gate.add_usage("", model="gpt-5.5", input=1)),
            (InputError, {}, lambda: gate.reducer(snapshot=b"other")),
            (InputError, {}, lambda: gate.reducer().feed("", now=1e30)),
            (RequestError, {"refusal": "unknown"}, lambda: gate.answer("0123456789", "deny", by="ada")),
            (ModuleError, {"module": "m"}, lambda: gate.add_module("m", b"text")),
        ]:
            with self.subTest(kind), self.assertRaises(CallgateError) as caught:
                fail()
            error = pickle.loads(pickle.dumps(caught.exception))
            self.assertEqual((type(error), str(error)), (kind, str(caught.exception)))
            self.assertEqual({name: getattr(error, name) for name in details}, details)

    def test_usage_and_transcripts_count_towards_budgets(self):
        gate = Gate(policy_text="extends = ['balanced']\nbudget.session_usd = { ask = 5, deny = 10 }")
        verdicts = []
        for _ in range(2):
            self.assertEqual(gate.add_usage("s", model="gpt-5.5", input=1_000, output=199_500).cost_usd, 5.99)
            verdicts.append(outcome(gate.decide(shell("ls"))))
        self.assertEqual(verdicts, [("ask", "budget"), ("deny", "budget")])
        self.assertTrue(gate.decide(shell("ls", session="other")))
        line = {"type": "turn-ended", "model": "gpt-5.5", "usage": {"outputTokens": 400_000}}
        file = self.home.write("events.jsonl", json.dumps(line) + "\n")
        call = Call("Bash", {"command": "ls"}, "/srv/app", session="third", transcript=file)
        self.assertEqual(outcome(gate.decide(call)), ("deny", "budget"))

    def test_a_module_swaps_while_threads_decide(self):
        gate, other = Gate(), Gate()
        wasm = (BUILT / "secret-scan.wasm").read_bytes()
        with ThreadPoolExecutor() as threads:
            watchers = [threads.submit(eventually, lambda: other.check(LEAK).verdict == "deny", 200) for _ in range(2)]
            swap = gate.add_module("scan", wasm)
            self.assertEqual([watcher.result() for watcher in watchers], [True, True])
        self.assertEqual((swap.kind, swap.trial["changes"], gate.check(LEAK).rule), ("rule", [], "module:scan"))
        self.assertEqual(gate.add_module("scan", (BUILT / "traps.wasm").read_bytes()).earlier, [swap.digest])
        self.assertTrue(other.check(LEAK))
        self.assertEqual([gate.rollback_module("scan")], other.modules())
        self.assertFalse(other.check(LEAK))
        self.assertEqual((gate.remove_module("scan").digest, gate.modules()), (swap.digest, []))


class Waiting(InHome):
    def test_an_approval_is_spent_once(self):
        gate = Gate()
        held = gate.submit(shell("git push"))
        (request,) = gate.requests()
        self.assertEqual((request.id, request.preview, request.session), (held.request, "git push", "s"))
        self.assertLess(request.created_at, request.expires_at)
        self.assertEqual(gate.answer(request.id, "approve", by="ada", note="Go.").decided_by, "ada")
        self.assertEqual(gate.submit(shell("git push")).reason, "Approved by ada. Their note: Go.")
        self.assertEqual(gate.submit(shell("git push")).verdict, "ask")

    def test_a_wait_ends_with_the_commands_answer(self):
        gate = Gate()
        for answer, expected in [("approve", ("allow", "approved")), ("deny", ("deny", "denied"))]:
            with ThreadPoolExecutor() as threads:
                waiting = threads.submit(gate.wait, shell("git push", answer), timeout=100)
                (request,) = eventually(gate.requests)
                self.home.run("approvals", answer, request.id)
                self.assertEqual(outcome(waiting.result()), expected)
        verdicts = [entry["verdict"] for entry in gate.ledger() if entry["kind"] == "decision"]
        self.assertEqual(verdicts, ["ask", "allow", "ask", "deny"])

    def test_a_timeout_keeps_the_request_and_an_expiry_denies(self):
        gate = Gate()
        late = gate.wait(shell("git push"), timeout=0.05)
        self.assertEqual((late.verdict, [late.request]), ("ask", [request.id for request in gate.requests()]))
        brief = Gate(policy_text="extends = ['balanced']\napprovals.request_seconds = 1")
        self.assertEqual(outcome(brief.wait(shell("git push", "other"))), ("deny", "unattended"))

    def test_more_calls_wait_than_there_are_threads_and_a_cancelled_one_spends_nothing(self):
        gate = Gate()

        async def main():
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
            waits = [asyncio.create_task(gate.wait_async(shell("git push", str(number)))) for number in range(8)]
            while len(requests := gate.requests()) < len(waits):
                await asyncio.sleep(0.05)
            waits[0].cancel()
            for request in requests:
                gate.answer(request.id, "approve", by="ada")
            return await asyncio.gather(*waits, return_exceptions=True)

        cancelled, *others = asyncio.run(asyncio.wait_for(main(), 200))
        self.assertIsInstance(cancelled, asyncio.CancelledError)
        self.assertEqual([decision.verdict for decision in others], ["allow"] * 7)
        self.assertTrue(gate.submit(shell("git push", "0")))

    def test_the_event_loop_runs_while_the_ledger_is_locked(self):
        """Were the GIL kept or the loop blocked, the lock would be held until the gate gave up on the ledger."""
        gate = Gate()
        gate.decide(shell("ls"))
        lock = self.enterContext((self.home.root / "state/ledger/lock").open())
        fcntl.flock(lock, fcntl.LOCK_EX)

        async def main():
            offered = asyncio.create_task(gate.offer_async(shell("git push")))
            await asyncio.sleep(0.3)
            self.assertFalse(offered.done())
            lock.close()
            return await offered, await gate.settle_async(shell("git push"), approved=True, by="ada")

        ask, settled = asyncio.run(main())
        self.assertEqual((ask.verdict, ask.request, ask.unrecorded), ("ask", None, None))
        self.assertEqual((outcome(settled), gate.ledger()[-1]["by"]), (("allow", "approved"), "ada"))


class Process(InHome):
    def test_children_that_are_forked_amid_decisions_decide_and_compile(self):
        printed = self.script(
            """
            gate, call = Gate(), Call.shell("git push -f", workspace="/srv/app")
            wasm = Path(sys.argv[1]).read_bytes()
            gate.add_module("parent", wasm)
            stop, counts = threading.Event(), []

            def decide():
                while not stop.is_set():
                    counts.append(gate.decide(call).unrecorded)

            threads = [threading.Thread(target=decide) for _ in range(2)]
            for thread in threads:
                thread.start()
            codes = []
            for number in range(20):
                if not (child := os.fork()):
                    if number == 0:
                        # A custom section makes it another module, which must be compiled.
                        gate.add_module("child", wasm + b"\\0\\2\\1x")
                    decision = gate.decide(call)
                    os._exit(0 if (decision.rule, decision.unrecorded) == ("git-force-push", None) else 1)
                codes.append(os.waitpid(child, 0)[1])
            stop.set()
            for thread in threads:
                thread.join()
            decisions = [entry for entry in gate.ledger(limit=10**9) if entry["kind"] == "decision"]
            print(set(codes), set(counts), len(decisions) - len(counts), len(gate.modules()))
            """,
            BUILT / "traps.wasm",
        )
        self.assertEqual(printed, ["{0} {None} 20 2"])
        self.home.run("ledger", "verify")

    def test_a_fork_amid_the_first_calls_of_a_process_leaves_nothing_locked(self):
        """Much is set up at its first use. Each trial is a process that has used nothing yet, and forks meanwhile."""
        printed = self.script(
            """
            import contextlib, signal, time
            from callgate import CallgateError

            gate = Gate()
            good = Call.shell("git push -f", workspace="/srv/app")
            malformed = [Call(5, {}), Call("x", {}, cwd=5), Call("x", {}, read_only=5), Call("x", {}, [5])]

            def use():
                causes = [gate.check(call).cause for call in (good, *malformed)]
                with contextlib.suppress(CallgateError):
                    gate.add_module(5, "text")
                with contextlib.suppress(CallgateError):
                    gate.add_module("m", "text")
                gate.reducer().summary()
                return causes == ["rule"] + ["failure"] * len(malformed)

            def in_child(work):
                if not (child := os.fork()):
                    os._exit(0 if work() else 1)
                return child

            def use_in_time():
                signal.alarm(60)
                return use()

            def trial():
                thread = threading.Thread(target=use)
                thread.start()
                children = []
                while thread.is_alive() and len(children) < 6:
                    children.append(in_child(use_in_time))
                    time.sleep(0)
                return all([os.waitpid(child, 0)[1] == 0 for child in children])

            print(all(os.waitpid(in_child(trial), 0)[1] == 0 for _ in range(20)))
            """
        )
        self.assertEqual(printed, ["True"])

    def test_other_hooks_of_a_fork_can_use_a_gate(self):
        """Those that were registered first run while callgate holds other threads back."""
        printed = self.script(
            """
            gate, verdicts = Gate(), []

            def check():
                verdicts.append(gate.check(Call.shell("git push -f", workspace="/srv/app")).verdict)

            if child := os.fork():
                os.waitpid(child, 0)
            print(*verdicts)
            """,
            before_import="import os\nhook = lambda: check()\n"
            "os.register_at_fork(before=hook, after_in_parent=hook, after_in_child=hook)\n",
        )
        self.assertEqual(printed, ["deny deny"] * 2)

    def test_no_trap_ends_the_process(self):
        printed = self.script(
            """
            import faulthandler
            faulthandler.enable()
            gate = Gate()
            gate.add_module("traps", Path(sys.argv[1]).read_bytes())

            def trap():
                decisions = [gate.decide(Call("x" * length, {})) for length in range(101, 105)]
                print({(decision.verdict, decision.cause) for decision in decisions}, gate.decide(Call("x", {})).verdict)

            trap()
            for change in (faulthandler.disable, faulthandler.enable):
                change()
                trap()
            threading.stack_size(64 << 10)
            threading.Thread(target=trap).start()
            """,
            BUILT / "traps.wasm",
        )
        self.assertEqual(printed, ["{('deny', 'failure')} pass"] * 4)


class WithServer(OnStateFolder, unittest.TestCase):
    def test_asks_wait_in_the_servers_queue_through_an_outage(self):
        self.serve()
        live_in(self, self.connected())
        gate = Gate()
        with ThreadPoolExecutor() as threads:
            waiting = threads.submit(gate.wait, shell("git push"), timeout=200)
            (request,) = eventually(lambda: self.get("approvals"))
            with self.assertRaises(ServerError) as caught:
                gate.answer(request["id"], "approve", by="me")
            self.assertEqual((caught.exception.failure, caught.exception.status), ("rejected", 403))

            self.server.kill()
            with self.assertRaises(ServerError) as caught:
                gate.requests()
            self.assertEqual((caught.exception.failure, waiting.done()), ("unavailable", False))
            self.assertEqual(outcome(gate.wait(shell("git push", "other"))), ("deny", "failure"))

            self.server.start()
            self.server.ok(self.approver, "POST", f"/v1/approvals/{request['id']}/answer", {"answer": "approve"})
            self.assertEqual(waiting.result().reason, "Approved by ann.")
