//! Claude Code.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dialect, Payload};
use crate::{Call, Error, Verdict};

/// The modes in which a prompt is all that an allow skips. It would lift `plan`, and may lift a new one.
const WORKING_MODES: &[&str] = &["default", "acceptEdits", "auto", "dontAsk", "bypassPermissions"];

#[derive(Deserialize)]
struct Server {
    name: String,
}

pub(super) fn dialect(payload: &Payload) -> Dialect {
    let is_working = payload
        .text("permission_mode")
        .is_ok_and(|mode| mode.is_none_or(|mode| WORKING_MODES.contains(&mode.as_str())));
    // Leaving the agent's sandbox is the user's to approve.
    let leaves_sandbox = payload.raw("tool_input").is_some_and(|input| input.contains("\"dangerouslyDisableSandbox\""));
    Dialect { takes_allow: is_working && !leaves_sandbox, only_grants: false, enforces_ask: true, write }
}

pub(super) fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}})
}

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    call.inner.server = payload.get::<Server>("mcp_server")?.map(|server| server.name);
    Ok(call)
}
