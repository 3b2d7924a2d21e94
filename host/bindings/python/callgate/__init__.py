"""callgate's engine, run in this process: policies that decide tool calls, and reducers of agents' streams.

>>> Policy.preset("balanced").decide(Call.shell("git push -f", workspace="/srv/app")).verdict
'deny'
"""

from ._engine import EngineError
from ._policy import Policy, PolicyError
from ._reducer import Reducer
from ._types import (
    Activity,
    Call,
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
    "Call",
    "Decision",
    "EngineError",
    "Finding",
    "Policy",
    "PolicyError",
    "Reading",
    "Reducer",
    "Row",
    "Session",
    "Spend",
    "SubAgent",
    "Summary",
    "Text",
    "Todo",
    "ToolCall",
    "Turn",
    "Usage",
    "Verdict",
]
