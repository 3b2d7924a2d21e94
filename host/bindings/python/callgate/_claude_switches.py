"""Keeps Claude Code out of its bare mode, in which it calls none of the SDK's hooks.

Its other switches, such as safe mode and `disableAllHooks`, leave those hooks on.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

_VARIABLE = "CLAUDE_CODE_SIMPLE"
_OFF = {_VARIABLE: "0"}


def with_hooks_on(options: ClaudeAgentOptions) -> ClaudeAgentOptions:
    """The user's settings win over the environment, and those of the options win over both."""
    if "bare" in options.extra_args:
        raise ValueError(
            "with `bare`, Claude Code runs no hook, so callgate would see no call: take it out of extra_args"
        )
    folder = Path(options.cwd or ".")
    flags = dict(options.extra_args)
    settings = options.settings
    if flagged := flags.get("settings"):
        flags["settings"] = _switched_off(str(flagged), folder)
    if settings or not flagged:
        settings = _switched_off(str(settings or "{}"), folder)
    return dataclasses.replace(options, env={**options.env, **_OFF}, settings=settings, extra_args=flags)


def _switched_off(settings: str, folder: Path) -> str:
    """A file stays a file: its paths start from its folder, and its secrets must not get into a command line."""
    if settings.lstrip().startswith("{"):
        parsed = _parsed(settings, "the options' settings")
        return json.dumps({**parsed, "env": {**parsed.get("env", {}), **_OFF}})
    file = folder / settings
    if _parsed(file.read_bytes(), str(file)).get("env", {}).get(_VARIABLE) != _OFF[_VARIABLE]:
        raise ValueError(f'add "env": {json.dumps(_OFF)} to {file}, so that no other settings can turn callgate off')
    return settings


def _parsed(text: str | bytes, name: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except ValueError as error:
        raise ValueError(f"callgate cannot read {name}: {error}") from None
    if isinstance(settings, dict) and isinstance(settings.get("env", {}), dict):
        return settings
    raise ValueError(f"callgate cannot read {name}: the settings and their `env` must be JSON objects")
