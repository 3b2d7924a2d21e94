"""What a gate keeps, and what it is told of tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

Answer = Literal["approve", "approve-session", "approve-lease", "skip", "deny"]


class Tool(TypedDict, total=False):
    """What a tool does. Each value names the argument, or the arguments, that it does this to."""

    run: str | Sequence[str]
    read: str | Sequence[str]
    write: str | Sequence[str]
    delete: str | Sequence[str]
    fetch: str | Sequence[str]


@dataclass(frozen=True)
class Request:
    """A call that waits for a person. `preview` is the whole call, with no secret masked."""

    id: str
    status: Literal["pending", "approved", "skipped", "denied", "revoked"]
    created_at: datetime
    expires_at: datetime
    agent: str
    session: str | None
    tool: str
    server: str | None
    cwd: str
    preview: str
    rule: str
    reason: str
    decided_by: str | None
    note: str | None


@dataclass(frozen=True)
class Module:
    """`digest` is its file's SHA-256, and `version` is what its signature names.

    `earlier` has the digests that it can be rolled back to, the latest first.
    """

    name: str
    kind: Literal["rule", "engine"]
    digest: str
    signed_by: str | None
    version: int | None
    earlier: list[str]


@dataclass(frozen=True)
class Swap(Module):
    """A module that was added. `trial` is as in `callgate module add --json`, with each verdict that changes."""

    trial: dict[str, Any]
