"""One sandboxed policy for every AI coding agent, in this process.

>>> Gate().decide(Call.shell("git push -f", workspace="/srv/app")).verdict
'deny'
"""

from ._errors import (
    CallgateError,
    EngineError,
    FileError,
    InputError,
    ModuleError,
    PolicyError,
    RequestError,
    ServerError,
)
from ._gate import Gate
from ._policy import Policy
from ._records import Answer, Module, Request, Swap, Tool
from ._reducer import Reducer
from ._types import (
    Activity,
    Call,
    Cause,
    Decision,
    Finding,
    Reading,
    Row,
    Session,
    Spend,
    SubAgent,
    Summary,
    Text,
    Todo,
    ToolCall,
    Turn,
    Usage,
    Verdict,
)

__all__ = [
    "Activity",
    "Answer",
    "Call",
    "CallgateError",
    "Cause",
    "Decision",
    "EngineError",
    "FileError",
    "Finding",
    "Gate",
    "InputError",
    "Module",
    "ModuleError",
    "Policy",
    "PolicyError",
    "Reading",
    "Reducer",
    "Request",
    "RequestError",
    "Row",
    "ServerError",
    "Session",
    "Spend",
    "SubAgent",
    "Summary",
    "Swap",
    "Text",
    "Todo",
    "Tool",
    "ToolCall",
    "Turn",
    "Usage",
    "Verdict",
]
