//! Codex. It takes an allow or an ask for a broken hook, and then runs the tool.

use serde_json::{Value, json};

use super::{Dialect, Payload, claude};
use crate::{Call, Error, Verdict};

pub(super) fn dialect(payload: &Payload) -> Dialect {
    let only_grants = payload.event() == "PermissionRequest";
    Dialect {
        takes_allow: only_grants,
        enforces_ask: false,
        only_grants,
        write: if only_grants { answer_prompt } else { claude::write },
    }
}

fn answer_prompt(verdict: Verdict, reason: &str) -> Value {
    let decision = if verdict == Verdict::Allow {
        json!({"behavior": "allow"})
    } else {
        json!({"behavior": "deny", "message": reason})
    };
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
}

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    // `cwd` is where the model wants the command to run, and this is where the session began.
    if let Some(start) = payload.text("workspace_cwd")? {
        call.inner.workspace.extend(crate::workspace::around(&start, &crate::store::Places::find().home));
    }
    Ok(call)
}
