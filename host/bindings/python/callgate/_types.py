"""Calls, decisions and the results of reducers. wit/ documents their fields."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Verdict = Literal["allow", "pass", "ask", "deny"]
Cause = Literal[
    "rule",
    "default",
    "unknown",
    "budget",
    "observe",
    "no_action",
    "module",
    "approved",
    "skipped",
    "denied",
    "unattended",
    "failure",
]
Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Spend:
    usd: float = 0.0
    tokens: int = 0
    calls: int = 0
    unpriced: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Activity:
    """The facts for budgets and `when`, for a `Policy`. A `Gate` counts them itself."""

    session: Spend = Spend()
    day: Spend = Spend()
    open_todos: int | None = 0
    unmeasured: str | None = None


@dataclass(frozen=True)
class Call:
    """A call of a tool.

    With no workspace, a `Gate` takes the session's, or else the repository that holds `cwd`. For a `Policy`, every
    path is then outside. Only a `Gate` reads the last three fields: approvals and budgets belong to the `session`,
    `id` is the agent's own for the call, and budgets read what the `transcript` has gained.
    """

    tool: str
    args: Mapping[str, Any] | str
    workspace: Folder | Sequence[Folder] = ()
    cwd: Folder = ""
    server: str | None = None
    agent: str = ""
    read_only: bool = False
    activity: Activity | None = None
    session: str | None = None
    id: str | None = None
    transcript: Folder | None = None

    @classmethod
    def shell(
        cls, command: str, *, workspace: Folder | Sequence[Folder] = (), cwd: Folder = "", session: str | None = None
    ) -> Self:
        return cls("Bash", {"command": command}, workspace, cwd, session=session)


@dataclass(frozen=True)
class Decision:
    """Branch on `cause`, since the words of a reason can change.

    `observed` is what rules in observe mode would have decided. `request` is the request that holds the call or has
    decided it. `unrecorded` says why the decision is missing from the ledger, if it is.
    """

    verdict: Verdict
    rule: str
    reason: str
    observed: "Decision | None" = None
    cause: Cause = field(default="rule", compare=False)
    request: str | None = field(default=None, compare=False)
    unrecorded: str | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        """Only an allow is true, so that `if policy.decide(call):` does no harm."""
        return self.verdict == "allow"


@dataclass(frozen=True)
class Finding:
    """One action of a call, and how it was judged."""

    summary: str
    ruling: Decision
    source: str
    line: int


@dataclass(frozen=True)
class Usage:
    input: int
    cache_read: int
    cache_write: int
    output: int
    total: int
    turns: int
    cost_usd: float | None
    unpriced: list[str]
    fallback: list[str]


@dataclass(frozen=True)
class Row:
    day: str
    model: str
    usage: Usage


@dataclass(frozen=True)
class Turn:
    sequence: int
    time: int
    model: str
    usage: Usage


@dataclass(frozen=True)
class Todo:
    id: str
    content: str
    status: Literal["pending", "in_progress", "completed", "cancelled", "blocked"]
    created_at: str
    updated_at: str


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    server: str | None
    args: str | None
    cwd: str
    status: Literal["running", "waiting_approval", "completed", "failed", "denied"]
    output: str
    error: str
    approval_message: str | None
    prompted: bool
    started: int
    ended: int | None
    sub_agent: str | None


@dataclass(frozen=True)
class Text:
    thinking: bool
    content: str
    sub_agent: str | None


@dataclass(frozen=True)
class SubAgent:
    id: str
    name: str
    subject: str


@dataclass(frozen=True)
class Session:
    """Times are milliseconds since 1970."""

    id: str
    agent: str
    project: str
    started: int
    updated: int
    usage: Usage
    rows: list[Row]
    todos: list[Todo] | None
    dirty: bool
    call_count: int
    turns: list[Turn]
    calls: list[ToolCall]
    sub_agents: list[SubAgent]
    texts: list[Text]


@dataclass(frozen=True)
class Summary:
    usage: Usage
    sessions: list[Session]


@dataclass(frozen=True)
class Reading:
    known: bool
    empty: bool
    broken: int
    first_broken: int | None
    unfinished: bool
