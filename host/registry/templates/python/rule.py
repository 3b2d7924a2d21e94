"""Denies writing an unresolved merge conflict, and asks before many paths are deleted at once."""

import json

import wit_world
from wit_world.imports.types import Access, Action, Action_Path, Call

MOST_DELETED = 5


def count(actions: list[Action], access: Access) -> int:
    return sum(isinstance(action, Action_Path) and action.value.access == access for action in actions)


def has_conflict(call: Call) -> bool:
    args = json.loads(call.args)
    content = args.get("content") if isinstance(args, dict) else None
    return isinstance(content, str) and "\n<<<<<<< " in "\n" + content


class WitWorld(wit_world.WitWorld):
    def judge(self, call: Call, actions: list[Action]) -> wit_world.Objection | None:
        if count(actions, Access.WRITE) > 0 and has_conflict(call):
            return wit_world.Objection_Deny("Resolve the merge conflict first.")
        deleted = count(actions, Access.DELETE)
        if deleted > MOST_DELETED:
            return wit_world.Objection_Ask(f"This deletes {deleted} paths.")
        return None
