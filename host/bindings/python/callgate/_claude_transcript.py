"""Claude Code writes its transcript in batches, so the last answer may be missing when it says that it has stopped."""

import asyncio
import json
from pathlib import Path

_TRIES = 20
_PAUSE = 0.1


async def last_answer_written(transcript: Path) -> None:
    """Waits until a transcript ends in an answer with no tool call, or for two seconds."""
    for _ in range(_TRIES):
        if await asyncio.to_thread(_ends_in_answer, transcript):
            return
        await asyncio.sleep(_PAUSE)


def _ends_in_answer(transcript: Path) -> bool:
    try:
        for line in reversed(transcript.read_bytes().splitlines()):
            match json.loads(line):
                case {"type": "user"}:
                    return False
                case {"type": "assistant", "message": dict(message)}:
                    return message.get("stop_reason") != "tool_use"
    except (OSError, ValueError):
        # The file is not there yet, or its last line is half written.
        return False
    return False
