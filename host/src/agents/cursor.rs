//! Cursor. It has one event for every tool, and one each for shell commands, MCP calls and reads.

use serde_json::{Value, json};

use super::{Dialect, Payload};
use crate::{Call, Error, Verdict};

pub(super) const EVENTS: &[&str] =
    &["preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile", "beforeTabFileRead"];

pub(super) fn dialect(payload: &Payload) -> Dialect {
    Dialect { takes_allow: true, only_grants: false, enforces_ask: payload.event() == "beforeShellExecution", write }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    match verdict {
        Verdict::Allow => json!({"permission": verdict}),
        _ => json!({"permission": verdict, "user_message": reason, "agent_message": reason}),
    }
}

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    let required = |key: &str| payload.get::<String>(key)?.ok_or_else(|| Error::Input(format!("`{key}` is missing")));
    let call = match payload.event().as_str() {
        "beforeShellExecution" => Call::new("Shell", json!({"command": required("command")?})),
        "beforeReadFile" | "beforeTabFileRead" => Call::new("Read", json!({"file_path": required("file_path")?})),
        // A `command` beside the arguments is how the server is started, and no part of the call.
        "beforeMCPExecution" => {
            let mut call = payload.call("tool_name", "tool_input")?;
            call.inner.server = payload.text("mcp_server_name")?;
            if call.inner.server.is_none() && !call.inner.tool.starts_with("MCP:") {
                call.inner.tool.insert_str(0, "MCP:");
            }
            call
        }
        _ => payload.call("tool_name", "tool_input")?,
    };
    Ok(payload.get::<Vec<String>>("workspace_roots")?.into_iter().flatten().fold(call, Call::workspace))
}
