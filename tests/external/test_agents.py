"""The real agents, behind a real hook, with a mock model. Each test checks the effect on disk."""

import functools
import json
import re
import shutil
import signal
import subprocess
import threading
import time
import unittest

from machine import HEADLESS, NAMES, ROOT, Machine, shell

POLICY = """
extends = ["balanced"]
rule = [{ id = "no", verdict = "deny", write = "denied" }, { id = "maybe", verdict = "ask", write = "asked" }]
"""


class Agents(unittest.TestCase):
    def test_allow_deny_and_ask_approve_retry(self):
        for agent in NAMES:
            with self.subTest(agent):
                machine = Machine(self)
                machine.write("home/.config/callgate/policy.toml", POLICY + 'approvals.mode = "queue"')
                machine.commit()
                machine.run("callgate", "install", agent, *(["--user"] if agent in ("codex", "copilot") else []))
                seen = []

                def approve(machine=machine, seen=seen):
                    seen.extend([machine.made(), machine.approve()])

                asked = shell(agent, "echo once >> asked")
                machine.model.steps = [
                    shell(agent, "touch allowed"),
                    shell(agent, "touch denied"),
                    asked,
                    approve,
                    asked,
                    asked,
                ]
                machine.run(*HEADLESS[agent])
                self.assertEqual(seen[0], ["allowed"])
                self.assertEqual(len(seen[1]["commit"]), 40)
                self.assertEqual(machine.made(), ["allowed", "asked"])
                self.assertEqual((machine.project / "asked").read_text(), "once\n")
                decisions = [(entry["verdict"], entry["agent"]) for entry in machine.ledger() if "verdict" in entry]
                self.assertEqual(decisions, [(verdict, agent) for verdict in ["allow", "deny", "ask", "allow", "ask"]])
                self.assertIn("callgate blocked this call [no]", machine.model.requests[-1])

    def test_a_held_call_runs_when_it_is_approved(self):
        for agent in NAMES:
            with self.subTest(agent):
                machine = Machine(self)
                policy = machine.write("policy.toml", POLICY)
                before = machine.hook_files()
                machine.model.steps = [threading.Thread(target=machine.approve).start, shell(agent, "touch asked")]
                machine.run("callgate", "run", "--policy", policy, "--approvals", "wait", "--", *HEADLESS[agent])
                self.assertEqual(machine.made(), ["asked"])
                self.assertEqual(machine.hook_files(), before)

    def test_a_budget_stops_an_agent_by_its_own_transcript(self):
        for agent in NAMES:
            with self.subTest(agent):
                machine = Machine(self)
                policy = machine.write("policy.toml", POLICY + "budget.session_tokens.deny = 1")
                pause = functools.partial(time.sleep, 1)
                machine.model.steps = [shell(agent, "true"), pause, shell(agent, "touch late")]
                words = ["callgate", "run", "--policy", policy, "--fail-on", "budget", "--", *HEADLESS[agent]]
                self.assertEqual(machine.run(*words, check=False).returncode, 79)
                self.assertEqual((machine.made(), machine.ledger()[-1]["rule"]), ([], "budget"))
                self.assertIn("is used up", machine.ledger()[-1]["reason"])
                (session,) = json.loads(machine.run("callgate", "report", "--json").stdout)["sessions"]
                self.assertEqual((session["agent"], session["call_count"]), (agent, 2))
                self.assertGreaterEqual(session["usage"]["turns"], 3)

    def test_an_allow_does_not_lift_plan_mode(self):
        for agent, words in [("claude", ["--permission-mode", "plan"]), ("copilot", ["--plan"])]:
            with self.subTest(agent):
                machine = Machine(self)
                machine.run("callgate", "install", agent, "--user")
                machine.model.steps = [shell(agent, "touch made")]
                machine.run(*HEADLESS[agent], *words)
                self.assertEqual(([entry["verdict"] for entry in machine.ledger()], machine.made()), (["allow"], []))

    def test_a_run_notices_that_codex_skipped_its_hook(self):
        machine = Machine(self)
        machine.model.steps = [shell("codex", "touch made")]
        untrusted = [word for word in HEADLESS["codex"] if "hook-trust" not in word]
        self.assertEqual(machine.run("callgate", "run", "--", *untrusted, check=False).returncode, 78)
        self.assertEqual(machine.run("callgate", "run", "--", *untrusted).returncode, 0)

    def test_codexs_first_workdir_does_not_choose_the_workspace(self):
        machine = Machine(self)
        machine.write("project/.callgate/policy.toml", 'rule = [{ id = "no", verdict = "deny", write = "**/denied" }]')
        machine.run("git", "init", "--quiet", "../home/other")
        machine.run("callgate", "install", "codex", "--user")
        other = str(machine.home / "other")
        machine.model.steps = [
            ("exec_command", {"cmd": "touch outside", "workdir": other}),
            shell("codex", "touch denied"),
            shell("codex", "touch allowed"),
        ]
        machine.run(*HEADLESS["codex"])
        self.assertEqual([entry["verdict"] for entry in machine.ledger()], ["ask", "deny", "allow"])
        self.assertEqual(machine.made(), ["allowed"])
        self.assertFalse((machine.home / "other/outside").exists())

    def test_claude_codes_cd_does_not_choose_the_workspace_of_a_new_session(self):
        machine = Machine(self)
        machine.write("project/.callgate/policy.toml", 'rule = [{ id = "no", verdict = "deny", write = "**/denied" }]')
        machine.run("git", "init", "--quiet", "nested")
        machine.run("callgate", "install", "claude")
        # As after /clear, which gives the session a new id.
        forget = functools.partial(shutil.rmtree, machine.home / ".local/state/callgate/sessions")
        machine.model.steps = [shell("claude", "cd nested"), forget, shell("claude", "touch denied")]
        machine.run(*HEADLESS["claude"])
        entry = machine.ledger()[-1]
        self.assertEqual((entry["call"]["cwd"], entry["rule"]), (str(machine.project / "nested"), "no"))

    def test_a_run_clones_parks_and_resumes(self):
        machine = Machine(self)
        machine.commit()
        policy, work, asked = (
            machine.write("policy.toml", POLICY),
            machine.root / "work",
            shell("claude", "touch asked"),
        )
        machine.model.steps = [asked, threading.Thread(target=machine.approve).start, None, asked]
        resume = 'claude -p "$CALLGATE_MESSAGE" --resume "$CALLGATE_SESSION" --permission-mode default'
        options = ["--policy", policy, "--repo", machine.project, "--workspace", work, "--resume", resume]
        machine.run("callgate", "run", *options, "--", *HEADLESS["claude"])
        self.assertEqual(sorted(path.name for path in work.iterdir()), [".git", "asked"])
        self.assertIn("was approved", machine.model.requests[-1])

    def test_the_documented_ci_recipe(self):
        recipe = re.search(r"## In CI\n.*?```sh\n(.*?)```", (ROOT / "docs/run.md").read_text(), re.DOTALL)[1]
        for is_stopped in (False, True):
            machine = Machine(self)
            machine.write("project/.ci/agent.toml", POLICY)
            job, started = [], threading.Event()

            def stop(job=job, started=started):
                started.wait()
                job[0].send_signal(signal.SIGTERM)

            calls = [shell("claude", f"touch {name}") for name in ("allowed", "asked")]
            machine.model.steps = calls + ([stop, shell("claude", "sleep 60")] if is_stopped else [])
            job.append(
                subprocess.Popen(
                    ["sh", "-c", f"exec {recipe}"],
                    cwd=machine.project,
                    env=machine.env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                )
            )
            started.set()
            self.assertEqual(job[0].wait(120), 143 if is_stopped else 0)
            exported = [
                json.loads(line)["verdict"] for line in (machine.project / "ledger.jsonl").read_text().splitlines()
            ]
            self.assertEqual((exported[:2], machine.made()), (["allow", "deny"], ["allowed", "ledger.jsonl"]))
            self.assertFalse((machine.project / ".claude").exists())
