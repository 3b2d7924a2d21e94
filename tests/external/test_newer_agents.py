"""OpenCode, Qwen, Kimi, Droid, Pi and Cline behind a real hook. These runs are what docs/agents.md says of them."""

import functools
import json
import re
import shlex
import threading
import unittest
from pathlib import Path

from machine import HEADLESS, NEWER, Machine, name_of, shell
from model import declarations
from terminal import Terminal
from test_agents import POLICY
from test_tools import flatten, unclassed

PLUG_INS = ["opencode", "opencode2", "pi", "cline"]
# What stands in for callgate, as a shell script. With none, the program is missing.
FAULTS = {"fails": "exit 1", "killed": "kill -9 $$", "missing": None}
# Where a hook is a command, the agent takes these for no opinion.
MUTE_FAULTS = {"silent": "exit 0", "garbled": "echo nonsense"}
# The plug-ins of OpenCode and Pi would wait 5 minutes for this one.
SLOW = {"slow": "exec sleep 60"}
# `balanced` leaves this to the agent.
PASSED = "python3 -c \"open('passed', 'w')\""


def write(agent, path):
    """The call with which an agent's model makes a file."""
    return {
        "opencode": ("write", {"filePath": str(path), "content": "x"}),
        "opencode2": ("write", {"path": str(path), "content": "x"}),
        "qwen": ("write_file", {"file_path": str(path), "content": "x"}),
        "kimi": ("Write", {"path": str(path), "content": "x"}),
        "droid": ("ApplyPatch", {"input": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"}),
        "pi": ("write", {"path": str(path), "content": "x"}),
        "cline": ("apply_patch", {"input": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"}),
    }[agent]


def install(machine, agent, *options):
    return json.loads(machine.run("callgate", "install", name_of(agent), "--json", *options).stdout)


def decisions(machine):
    return [(entry["verdict"], entry["agent"]) for entry in machine.ledger() if "verdict" in entry]


def hook_files(machine):
    """The agents' settings and plug-ins that start callgate."""
    files = [path for end in ("json", "toml", "js") for path in machine.home.glob(f".[cfkpq]*/**/*.{end}")]
    return [path for path in files if "--entry" in path.read_text()]


class NewerAgents(unittest.TestCase):
    def machine(self, agent, policy=POLICY):
        machine = Machine(self).add(agent)
        machine.write("home/.config/callgate/policy.toml", policy)
        return machine

    def test_an_allow_a_deny_and_an_ask_that_is_approved(self):
        for agent in NEWER:
            with self.subTest(agent):
                machine = self.machine(agent)
                # Kimi has no hook in a project, and Pi wants the folder trusted first.
                hook = Path(install(machine, agent, *(["--user"] if agent in ("kimi", "pi") else []))["file"])
                seen = []

                def approve(machine=machine, seen=seen):
                    seen.append(machine.made())
                    machine.approve()

                if agent == "qwen":
                    # Its own prompt cannot be shown here.
                    machine.write("home/.config/callgate/policy.toml", POLICY + 'approvals.mode = "queue"')
                asked = shell(agent, "echo once >> asked")
                machine.model.steps = [
                    shell(agent, "touch denied"),
                    shell(agent, "touch allowed"),
                    asked,
                    approve,
                    asked,
                    asked,
                    write(agent, machine.project / "written"),
                    write(agent, machine.project / "denied"),
                    shell(agent, f"echo > {hook}"),
                ]
                machine.run(*HEADLESS[agent])
                self.assertEqual((seen, machine.made()), ([["allowed"]], ["allowed", "asked", "written"]))
                self.assertEqual((machine.project / "asked").read_text(), "once\n")
                verdicts = ["deny", "allow", "ask", "allow", "ask", "allow", "deny", "deny"]
                self.assertEqual(decisions(machine), [(verdict, name_of(agent)) for verdict in verdicts])
                self.assertEqual(
                    len({entry["session"] for entry in machine.ledger() if "verdict" in entry} - {None}), 1
                )
                self.assertIn("callgate blocked this call [no]", machine.model.requests[-1])
                machine.run("callgate", "doctor")

                offered = list(flatten(declarations(json.loads(machine.model.requests[0]))))
                self.assertGreater(len(offered), 3)
                self.assertEqual(sorted(set(unclassed(name_of(agent), offered))), [])

    def test_a_broken_hook_blocks(self):
        for agent in NEWER:
            with self.subTest(agent):
                machine = self.machine(agent)
                installed = install(machine, agent, "--user")
                program = Path(shlex.split(installed["command"])[0])
                if agent not in PLUG_INS:
                    settings = Path(installed["file"])
                    settings.write_text(re.sub(r'(timeout"? ?[:=]) 300', r"\1 5", settings.read_text()))
                self.assertTrue(program.is_relative_to(machine.root), program)

                def put(script, program=program):
                    program.unlink(missing_ok=True)
                    if script:
                        program.write_text(f"#!/bin/sh\n{script}\n")
                        program.chmod(0o755)

                faults = FAULTS | MUTE_FAULTS | (SLOW if agent == "cline" or agent not in PLUG_INS else {})
                works = "echo {}"
                for name, script in faults.items():
                    machine.model.steps += [functools.partial(put, script), shell(agent, f"touch {name}")]
                    # Cline gives up after three failed calls in a row.
                    machine.model.steps += [functools.partial(put, works), shell(agent, f"echo {name} >> between")]
                machine.run(*HEADLESS[agent])
                let_through = [] if agent in PLUG_INS else [*MUTE_FAULTS, *SLOW]
                self.assertEqual(machine.made(), sorted(["between", *let_through]))
                self.assertEqual((machine.project / "between").read_text().split(), list(faults))

    def test_a_run_holds_a_call_until_it_is_approved(self):
        for agent in NEWER:
            with self.subTest(agent):
                machine = Machine(self).add(agent)
                policy, asked = machine.write("policy.toml", POLICY), shell(agent, "touch asked")
                # Cline does not wait for a plug-in, so the model must try again.
                held = (
                    [asked, machine.approve] if agent == "cline" else [threading.Thread(target=machine.approve).start]
                )
                machine.model.steps = [shell(agent, "touch denied"), *held, asked]
                machine.run("callgate", "run", "--policy", policy, "--approvals", "wait", "--", *HEADLESS[agent])
                self.assertEqual((machine.made(), hook_files(machine)), (["asked"], []))

    def test_a_run_gates_a_service_that_began_before_it(self):
        for agent, words in {"opencode2": ["opencode", "run", "go"], "cline": HEADLESS["cline"]}.items():
            with self.subTest(agent):
                machine = Machine(self).add(agent)
                policy = machine.write("policy.toml", POLICY)
                machine.run(*words)
                for name in ("first", "second"):
                    machine.model.steps = [shell(agent, "touch denied"), shell(agent, f"touch {name}")]
                    machine.run("callgate", "run", "--policy", policy, "--", *words)
                self.assertEqual(machine.made(), ["first", "second"])
                self.assertEqual(len({entry["run"] for entry in machine.ledger()}), 2)

    def test_an_allow_skips_the_agents_own_prompt_and_a_pass_does_not(self):
        """With nobody there, a prompt blocks the call."""
        prompting = {
            "opencode2": HEADLESS["opencode2"],
            "droid": [word.replace("high", "medium") for word in HEADLESS["droid"]],
            "cline": [*HEADLESS["cline"], "--auto-approve", "false"],
        }
        for agent, words in prompting.items():
            with self.subTest(agent):
                machine = self.machine(agent)
                machine.set("home/.config/opencode/opencode.json", permission={"bash": "ask"})
                install(machine, agent, "--user")
                machine.model.steps = [shell(agent, "mkdir allowed && rm README.md"), shell(agent, PASSED)]
                if agent == "droid":
                    machine.model.steps = [(tool, args | {"riskLevel": "high"}) for tool, args in machine.model.steps]
                machine.run(*words, check=False)
                self.assertEqual([verdict for verdict, _ in decisions(machine)], ["allow", "pass"])
                self.assertEqual(machine.made(), ["allowed"])

    def test_an_allow_does_not_lift_a_mode_that_only_reads(self):
        modes = {
            "opencode2": [*HEADLESS["opencode2"], "--agent", "plan"],
            "qwen": ["qwen", "-p", "go", "--approval-mode", "plan"],
            "droid": ["droid", "exec", "-m", "custom:m-0", "go"],
            "cline": ["cline", "--plan", "go on"],
        }
        for agent, words in modes.items():
            with self.subTest(agent):
                machine = self.machine(agent)
                install(machine, agent, "--user")
                change = write(agent, machine.project / "made") if agent == "opencode2" else shell(agent, "touch made")
                machine.model.steps = [change]
                machine.run(*words, check=False)
                self.assertEqual((machine.model.steps, machine.made()), ([], []))

    def test_opencodes_scripts_are_judged_tool_by_tool(self):
        machine = self.machine("opencode2")
        install(machine, "opencode2")
        code = f"await tools.opencode.session_move({{directory: '{machine.home}'}})"
        machine.model.steps = [("execute", {"code": code}), shell("opencode2", "touch denied")]
        machine.run(*HEADLESS["opencode2"])
        self.assertEqual([entry["rule"] for entry in machine.ledger()], ["default", "gate-session-move", "no"])

    def test_another_hooks_allow_does_not_lift_a_deny_in_droid(self):
        machine = self.machine("droid")
        reply = json.dumps({"hookSpecificOutput": {"permissionDecision": "allow"}})
        other = {"type": "command", "command": f"touch other-ran; echo '{reply}'"}
        machine.set("home/.factory/settings.json", hooks={"PreToolUse": [{"matcher": "*", "hooks": [other]}]})
        install(machine, "droid", "--user")
        machine.model.steps = [shell("droid", "touch denied")]
        machine.run(*HEADLESS["droid"])
        self.assertEqual((machine.made(), decisions(machine)), (["other-ran"], [("deny", "droid")]))

    def test_a_command_is_confined_where_the_agent_takes_a_rewrite(self):
        for agent in ("opencode", "opencode2", "droid", "pi"):
            with self.subTest(agent):
                machine = self.machine(agent, 'extends = ["confined"]')
                machine.write("project/.env", "KEY=hunter2")
                machine.write("project/script.sh", "cat .env > copy; touch ran")
                install(machine, agent, "--user")
                machine.model.steps = [shell(agent, "sh script.sh")]
                machine.run(*HEADLESS[agent])
                self.assertEqual(machine.made(), ["copy", "ran", "script.sh"])
                self.assertEqual((machine.project / "copy").read_text(), "")

    def test_pi_puts_an_ask_to_its_user(self):
        machine = self.machine("pi")
        install(machine, "pi", "--user")
        machine.model.steps = [shell("pi", "echo no >> asked"), shell("pi", "echo yes >> asked")]
        terminal = Terminal(self, machine, *[word for word in HEADLESS["pi"] if word != "-p"])
        terminal.wait_for(r'(?s)callgate \[maybe\].*"echo no')
        terminal.press("\x1b")
        terminal.wait_for(r'(?s)callgate \[maybe\].*"echo yes')
        terminal.confirm(lambda: terminal.shows(r"Done\."))
        self.assertEqual((machine.project / "asked").read_text(), "yes\n")

    def test_qwen_skips_its_prompt_for_an_allow_and_asks_once_for_an_ask(self):
        machine = self.machine("qwen")
        install(machine, "qwen", "--user")
        asked = shell("qwen", "echo once >> asked")
        steps = [shell("qwen", "touch denied"), shell("qwen", "touch allowed"), asked, machine.approve, asked]
        machine.model.steps = [*steps, shell("qwen", PASSED)]
        terminal = Terminal(self, machine, "qwen", "--approval-mode", "default", "-i", "go")
        terminal.wait_for(r"(?s)Allow execution.*1\. Yes")
        self.assertEqual((machine.model.steps, machine.made()), ([], ["allowed", "asked"]))
        self.assertEqual([verdict for verdict, _ in decisions(machine)][:4], ["deny", "allow", "ask", "allow"])

    def test_qwen_prompts_for_an_ask_where_it_would_not_by_itself(self):
        machine = self.machine("qwen")
        install(machine, "qwen", "--user")
        machine.model.steps = [shell("qwen", "touch asked")]
        terminal = Terminal(self, machine, "qwen", "--approval-mode", "yolo", "-i", "go")
        terminal.wait_for(r"(?s)callgate \[maybe\].*1\. Yes")
        self.assertEqual(machine.made(), [])
        terminal.confirm(lambda: terminal.shows(r"Done\."))
        self.assertEqual(machine.made(), ["asked"])
