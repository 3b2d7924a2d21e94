"""Every tool that a real agent offers its model has a class in tests/cases/tools.toml."""

import json
import re
import sys
import tomllib
import unittest
from pathlib import Path

from machine import HEADLESS, ROOT, Machine
from model import declarations

CLASSES = tomllib.loads((ROOT / "tests/cases/tools.toml").read_text())
# The names of arguments that could hold a path, a URL or a command.
SUSPECT = re.compile("path|file|dir|folder|cwd|glob|include|ur[il]|command|cmd", re.IGNORECASE)
# With a server, the agents offer their tools for its resources.
SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("notes_server.py"))]}

ALL_OF_CLAUDE = {
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
    "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
    "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1",
}
CLAUDE_PROMPTS = ["--permission-prompt-tool", "stdio", "--mcp-config", json.dumps({"mcpServers": {"notes": SERVER}})]
ALL_OF_CODEX = [
    *("-c", "tools.update_plan.enabled=true"),
    *("--enable", "request_permissions_tool"),
    *("--enable", "default_mode_request_user_input"),
]
# The options and variables that change an agent's list. Codex gives a model that it does not know every tool up front.
MODES = {
    "claude": [
        (["claude", "-p", "go"], {}),
        ([*HEADLESS["claude"], "--allowedTools", "Grep,Glob", *CLAUDE_PROMPTS], ALL_OF_CLAUDE),
        (HEADLESS["claude"], ALL_OF_CLAUDE | {"CLAUDE_CODE_ENABLE_TASKS": "0"}),
    ],
    "codex": [
        (HEADLESS["codex"], {}),
        ([*HEADLESS["codex"], "-m", "gpt-6.3-astra"], {}),
        ([*HEADLESS["codex"], "-m", "unknown", *ALL_OF_CODEX], {}),
    ],
    "gemini": [
        (HEADLESS["gemini"], {}),
        (["gemini", "-p", "go", "-m", "gemini-3.1-pro-preview", "--approval-mode", "plan"], {}),
    ],
    "copilot": [
        ([*HEADLESS["copilot"], "--experimental", "--allow-all", "--autopilot", "--max-autopilot-continues", "1"], {}),
        (
            HEADLESS["copilot"],
            {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "responses", "COPILOT_OFFLINE": "false"},
        ),
    ],
}


def flatten(tools, namespace=""):
    """Each tool's name, as the model sees it, and the names of its arguments."""
    for tool in tools:
        if "functionDeclarations" in tool:
            yield from flatten(tool["functionDeclarations"])
        elif tool.get("type") == "namespace":
            yield from flatten(tool["tools"], "" if tool["name"] == "functions" else f"{tool['name']}.")
        else:
            tool = tool.get("function", tool)
            schema = tool.get("input_schema") or tool.get("parameters") or tool.get("parametersJsonSchema") or {}
            yield namespace + (tool.get("name") or tool["type"]), list(schema.get("properties", {}))
            # Codex's code mode declares its tools in the description of the one that runs JavaScript.
            for inner in re.findall(r"declare const tools: \{ (\w+)", tool.get("description", "")):
                yield inner.replace("__", "."), []


def name_at_hook(agent, name):
    return CLASSES[agent].get("renamed", {}).get(name, name.replace(".", ""))


def unclassed(agent, offered):
    """The tools and the suspect arguments that have no class."""
    classes = CLASSES[agent]
    for name, arguments in offered:
        tool = name_at_hook(agent, name)
        if tool in classes.get("unhooked", []) or re.match("mcp_+notes_", tool):
            continue
        if tool not in classes["tools"] and tool not in classes["others"]:
            yield tool
        classed = {re.split(r"[.\[]", key)[0] for key in classes["tools"].get(tool, {})}
        yield from (f"{tool}.{key}" for key in arguments if SUSPECT.search(key) and key not in classed)


class Tools(unittest.TestCase):
    def test_every_offered_tool_has_a_class(self):
        for agent, modes in MODES.items():
            machine = Machine(self)
            machine.set("home/.gemini/settings.json", experimental={"taskTracker": True})
            usual = machine.env
            for words, variables in modes:
                with self.subTest(" ".join(words)):
                    machine.env = usual | variables
                    machine.model.requests.clear()
                    machine.run(*words)
                    tools = [tool for request in machine.model.requests for tool in declarations(json.loads(request))]
                    offered = list(flatten(tools))
                    self.assertGreater(len(offered), 5)
                    self.assertEqual(sorted(set(unclassed(agent, offered))), [])

    def test_a_new_tool_or_argument_is_noticed(self):
        offered = [("Read", ["file_path", "limit"]), ("Shred", []), ("Skill", ["skill", "from_file"])]
        self.assertEqual(list(unclassed("claude", offered)), ["Shred", "Skill.from_file"])

    def test_codexs_tools_reach_the_hook_under_the_listed_names(self):
        machine = Machine(self)
        machine.write("home/.config/callgate/policy.toml", 'default = "deny"')
        machine.run("callgate", "install", "codex", "--user")
        names = [*CLASSES["codex"]["renamed"], "multi_agent_v1.close_agent"]
        machine.model.steps = [(name, {"cmd": "true"}) for name in [*names, "write_stdin"]]
        machine.run(*HEADLESS["codex"], "-m", "unknown", *ALL_OF_CODEX)
        reached = [entry["call"]["tool"] for entry in machine.ledger()]
        self.assertEqual(reached, [name_at_hook("codex", name) for name in names])
