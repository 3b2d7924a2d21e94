//! Copilot CLI. It has a dialect of its own, and speaks Claude Code's to hooks in Claude's settings.

use serde_json::{Value, json};

use super::{Dialect, Payload, claude};
use crate::{Call, Error, Verdict};

fn is_claude_style(payload: &Payload) -> bool {
    !payload.has("toolName") && payload.has("tool_name")
}

pub(super) fn dialect(payload: &Payload) -> Dialect {
    Dialect {
        takes_allow: true,
        only_grants: false,
        enforces_ask: true,
        write: if is_claude_style(payload) { claude::write } else { write },
    }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"permissionDecision": verdict, "permissionDecisionReason": reason})
}

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    if is_claude_style(payload) {
        payload.call("tool_name", "tool_input")
    } else {
        payload.call("toolName", "toolArgs")
    }
}
