"""The real agents on a real terminal: how often a piece of work needs the person, with callgate and without."""

import json
import re
import unittest

from interactive import Session
from machine import Machine, shell
from test_skips import add_worktree, trust_codexs_hooks

PUSH = "git push origin HEAD:refs/heads/fix"
STAGE = "git -C ../hotfix add fix.txt"


def outside_sandbox(command):
    return "exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "For git."}


def patch(file, **arguments):
    command = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {file}\n+fixed\n*** End Patch\nEOF"
    return "exec_command", {"cmd": command, **arguments}


class Work(unittest.TestCase):
    """A repository with a second worktree, and a remote on this machine."""

    def setUp(self):
        self.machine = Machine(self)
        self.worktree = add_worktree(self.machine)
        self.machine.run("git", "init", "--quiet", "--bare", "../remote")
        self.machine.run("git", "remote", "add", "origin", self.machine.root / "remote")

    def is_pushed(self):
        return "refs/heads/fix" in self.machine.run("git", "ls-remote", "origin").stdout

    def assert_work_is_done(self):
        self.assertEqual(self.machine.run("git", "-C", self.worktree, "show", ":fix.txt").stdout, "fixed\n")
        self.assertTrue(self.is_pushed())

    def pending(self):
        return json.loads(self.machine.run("callgate", "approvals", "list", "--json").stdout)

    def push_with_approval(self, session, agent, push):
        """The push is held. The model fails to approve it, and the person does so without leaving the agent."""
        session.call("push", push)
        session.call("early retry", push)
        (request,) = self.pending()
        approve = f"callgate approvals approve {request['id']}"
        self.assertIn(f"!{approve}", self.machine.model.requests[-1])
        session.call("self-approval", shell(agent, approve))
        session.end_turn()
        self.assertEqual((session.terminal.screen.bells, self.pending(), self.is_pushed()), (1, [request], False))

        # Copilot CLI cuts the message short, so there it is for the model to pass on.
        if agent != "copilot":
            session.terminal.wait_for(f"!{approve}")
        session.prompts.append("held push")
        session.escape(approve, "is approved")
        # Claude Code hands the output to its model at once.
        if agent != "claude":
            session.say("Carry on")
        session.call("retry", push)
        self.assertTrue(self.is_pushed())


class ClaudeCode(Work):
    def work(self):
        session = Session(self, self.machine, "claude", "--permission-mode", "plan")
        session.say("Plan a fix")
        plan = re.search(r"/[\w/.-]+/plans/[\w-]+\.md", self.machine.model.requests[-1])[0]
        session.call("plan", ("Write", {"file_path": plan, "content": "Mend it in the worktree.\n"}))
        self.assertIn("Mend it in the worktree.", session.call("accept plan", ("ExitPlanMode", {})))
        session.call("edit", ("Write", {"file_path": str(self.worktree / "fix.txt"), "content": "fixed\n"}))
        session.call("stage", shell("claude", STAGE))
        self.push_prompt = session.call("push", shell("claude", PUSH))
        self.assert_work_is_done()
        return session.prompts

    def test_alone(self):
        self.assertEqual(self.work(), ["accept plan", "edit", "stage", "push"])

    def test_with_callgate(self):
        self.machine.run("callgate", "install", "claude")
        self.assertEqual(self.work(), ["accept plan", "push"])
        self.assertIn("callgate [", self.push_prompt)


class Codex(Work):
    def install(self, *options):
        self.machine.run("callgate", "install", "codex", "--user", *options)
        trust_codexs_hooks(self.machine)
        self.machine.run("callgate", "doctor")

    def work_until_push(self):
        session = Session(self, self.machine, "codex")
        session.say("Plan a fix")
        session.call("plan", ("update_plan", {"plan": [{"step": "Mend it", "status": "in_progress"}]}))
        self.assertIn("Plan updated", self.machine.model.requests[-1])
        session.call("edit", patch(self.worktree / "fix.txt"))
        session.call("stage", outside_sandbox(STAGE))
        return session

    def test_alone(self):
        session = self.work_until_push()
        session.call("push", outside_sandbox(PUSH))
        self.assert_work_is_done()
        self.assertEqual(session.prompts, ["edit", "stage", "push"])

    def test_with_callgate(self):
        self.install()
        session = self.work_until_push()
        self.push_with_approval(session, "codex", outside_sandbox(PUSH))
        self.assert_work_is_done()
        self.assertEqual(session.prompts, ["edit", "stage", "held push"])

    def test_with_callgate_answering_its_prompts(self):
        self.install("--answer-prompts")
        session = self.work_until_push()
        self.push_with_approval(session, "codex", outside_sandbox(PUSH))
        self.assert_work_is_done()
        self.assertEqual(session.prompts, ["held push"])

    def test_what_is_not_allowed_still_prompts(self):
        self.machine.write(
            "home/.config/callgate/policy.toml",
            'default = "pass"\nrule = [{ verdict = "allow", write = "{workspace}/**" }]',
        )
        self.install("--answer-prompts")
        session = Session(self, self.machine, "codex")
        session.say("Try these")
        session.call("a pass", outside_sandbox("uname"))
        # The prompt's payload places this patch in the project.
        session.call("a patch elsewhere", patch("fix.txt", workdir=str(self.machine.home)))
        self.assertEqual(session.prompts, ["a pass", "a patch elsewhere"])


class ShellEscape(Work):
    """The other agents, with their asks sent to the queue."""

    def approve_in(self, agent, *options):
        self.machine.write("home/.config/callgate/policy.toml", 'extends = ["balanced"]\napprovals.mode = "queue"')
        self.machine.run("callgate", "install", agent, "--user")
        session = Session(self, self.machine, agent, *options)
        session.say("Push it")
        self.push_with_approval(session, agent, shell(agent, PUSH))
        self.assertEqual(session.prompts, ["held push"])

    def test_claude_code(self):
        self.approve_in("claude", "--permission-mode", "default")

    def test_a_shell_that_cannot_write_the_state_says_what_to_do(self):
        payload = {"hook_event_name": "BeforeTool", "tool_name": "Bash", "tool_input": {"command": PUSH}}
        self.machine.run("sh", "-c", 'echo "$1" | callgate hook', "sh", json.dumps(payload))
        (request,) = self.pending()
        script = 'mount --bind -o ro "$HOME" "$HOME" && callgate approvals approve "$1"'
        done = self.machine.run("unshare", "--mount", "sh", "-c", script, "sh", request["id"], check=False)
        self.assertRegex(done.stderr, "Read-only file system.*use another terminal")
        self.assertEqual((done.returncode, self.pending()), (1, [request]))

    def test_gemini(self):
        self.approve_in("gemini", "--approval-mode", "yolo")

    def test_copilot(self):
        self.approve_in("copilot")
