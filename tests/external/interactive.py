"""A real agent's interactive session. The test plays both the person and the model, one step at a time."""

import queue
import re
import threading

from terminal import Terminal

# The first choice of each dialog in which Claude Code or Codex asks for permission.
PROMPT = r"[❯›] 1\. Yes"
# On the screen while a turn lasts.
BUSY = "esc (to )?(interrupt|cancel)"
# On the screen once the agent takes input.
READY = {"claude": "mode on", "codex": "for shortcuts", "gemini": "Type your message", "copilot": "/ commands"}


def claude(machine):
    machine.env["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "false"
    machine.set(
        "home/.claude.json",
        hasCompletedOnboarding=True,
        customApiKeyResponses={"approved": [machine.env["ANTHROPIC_API_KEY"]]},
        projects={str(machine.project): {"hasTrustDialogAccepted": True}},
    )
    return ["claude", "--model", "claude-sonnet-4-5"]


def codex(machine):
    # Its shell escape starts a login shell, which makes its own PATH.
    machine.write("home/.profile", f"PATH={machine.env['PATH']}\n")
    settings = [
        f'projects={{"{machine.project}" = {{trust_level = "trusted"}}}}',
        # The whole machine is in /tmp.
        "sandbox_workspace_write.exclude_slash_tmp=true",
        "tools.update_plan.enabled=true",
        "disable_paste_burst=true",
        "tui.animations=false",
        # Any bell is then callgate's.
        "tui.notifications=false",
    ]
    # For a model that it knows, it offers a newer one.
    words = ["codex", "--model", "mock", "--sandbox", "workspace-write", "--ask-for-approval", "on-request"]
    return words + [f"--config={setting}" for setting in settings]


def gemini(_machine):
    return ["gemini", "--model", "gemini-2.5-pro"]


def copilot(machine):
    machine.set("home/.copilot/config.json", trustedFolders=[str(machine.project)])
    return ["copilot", "--disable-builtin-mcps", "--disable-client-telemetry"]


# Each answers the agent's first questions ahead of time, and gives its command.
PREPARE = {"claude": claude, "codex": codex, "gemini": gemini, "copilot": copilot}


class Session:
    def __init__(self, test, machine, agent, *options):
        self.agent = agent
        # The names of the steps that have needed the person.
        self.prompts = []
        self.replies = queue.Queue()
        self.is_models_turn = threading.Event()
        machine.model.next_call = self.next_call
        self.terminal = Terminal(test, machine, *PREPARE[agent](machine), *options)
        self.terminal.wait_for(READY[agent])

    def next_call(self):
        self.is_models_turn.set()
        return self.replies.get()

    def reply(self, call):
        self.terminal.wait(self.is_models_turn.is_set)
        self.is_models_turn.clear()
        self.replies.put(call)

    def type(self, line, is_taken):
        shown = re.escape(line)
        before = len(re.findall(shown, self.terminal.text))
        self.terminal.press(line)
        self.terminal.wait(lambda: len(re.findall(shown, self.terminal.text)) > before)
        self.terminal.confirm(is_taken)

    def say(self, message):
        self.type(message, self.is_models_turn.is_set)

    def escape(self, command, output):
        """Runs a command as the person, after a `!`."""
        self.terminal.press("!")
        self.terminal.wait_for(r"(?im)shell mode|^\W*!")
        self.type(command, lambda: self.terminal.shows(output))
        # Codex runs it as a turn, and never sends the model a message that is typed within that.
        if self.agent == "codex":
            self.terminal.wait_for(f"(?s){output}.*Worked for")
        # Gemini CLI stays in that mode.
        if self.agent == "gemini":
            self.terminal.wait_for("! +Type your shell command")
            self.terminal.press("!")
            self.terminal.wait_for(READY[self.agent])

    def call(self, name, call):
        """The model makes a call. The person says yes to a prompt, which is noted. Gives the prompt's screen."""
        self.reply(call)
        self.terminal.wait(lambda: self.is_models_turn.is_set() or self.terminal.shows(PROMPT))
        if self.is_models_turn.is_set():
            return None
        screen = self.terminal.text
        self.prompts.append(name)
        self.terminal.confirm(lambda: self.is_models_turn.is_set() and not self.terminal.shows(PROMPT))
        return screen

    def end_turn(self):
        self.reply(None)
        self.terminal.wait_for(r"Done\.")
        if self.agent == "codex":
            self.terminal.wait_for("Worked for")
        self.terminal.wait(lambda: not self.terminal.shows(BUSY))
