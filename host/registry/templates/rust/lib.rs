//! Denies writing an unresolved merge conflict, and asks before many paths are deleted at once.

use callgate::policy::types::Access;
use serde_json::Value;

wit_bindgen::generate!({ path: "wit", world: "rule" });

const MOST_DELETED: usize = 5;

fn count(actions: &[Action], access: Access) -> usize {
    let is_match = |action: &&Action| matches!(action, Action::Path(used) if used.access == access);
    actions.iter().filter(is_match).count()
}

fn has_conflict(call: &Call) -> bool {
    let args: Value = serde_json::from_str(&call.args).unwrap_or_default();
    let content = args["content"].as_str().unwrap_or_default();
    content.lines().any(|line| line.starts_with("<<<<<<< "))
}

struct Rule;

impl Guest for Rule {
    fn judge(call: Call, actions: Vec<Action>) -> Option<Objection> {
        if count(&actions, Access::Write) > 0 && has_conflict(&call) {
            return Some(Objection::Deny("Resolve the merge conflict first.".into()));
        }
        let deleted = count(&actions, Access::Delete);
        if deleted > MOST_DELETED {
            return Some(Objection::Ask(format!("This deletes {deleted} paths.")));
        }
        None
    }
}

export!(Rule);
