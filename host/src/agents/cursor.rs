//! Cursor. It has one event for every tool, and one each for shell commands, MCP calls and reads.

use serde_json::{Value, json};

use super::profile::{Profile, Settings, TIMEOUT};
use super::{Dialect, Payload};
use crate::{Call, Error, Verdict};

pub(super) const PROFILE: Profile = Profile {
    name: "cursor",
    dialect,
    call,
    sample,
    limits: "It prompts only for shell commands, so other asks go to the queue. callgate is tested on its payloads only.",
    folder: ".cursor",
    moved_by: None,
    sessions: "projects",
    settings: Settings {
        in_project: ".cursor/hooks.json",
        for_user: "hooks.json",
        is_personal: false,
        allows_comments: false,
        needs_version: true,
        hooks,
        fails_closed: |hook| hook["failClosed"] == true,
        trust: None,
    },
};

pub(super) const EVENTS: &[&str] =
    &["preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile", "beforeTabFileRead"];

fn dialect(payload: &Payload) -> Dialect {
    Dialect { takes_allow: true, only_grants: false, enforces_ask: payload.event() == "beforeShellExecution", write }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    match verdict {
        Verdict::Allow => json!({"permission": verdict}),
        _ => json!({"permission": verdict, "user_message": reason, "agent_message": reason}),
    }
}

fn call(payload: &Payload) -> Result<Call, Error> {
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

fn hooks(command: &str) -> Vec<(&'static str, Value)> {
    let hook = json!({"command": command, "timeout": TIMEOUT, "failClosed": true});
    // Only the specific events can prompt, or name an MCP server, so the general one leaves those calls to them.
    let mut general = hook.clone();
    general["matcher"] = "^(?!Shell$|MCP:)".into();
    vec![("preToolUse", general), ("beforeShellExecution", hook.clone()), ("beforeMCPExecution", hook)]
}

fn sample(event: &str, input: Value) -> Value {
    let event = if event == "beforeMCPExecution" { "preToolUse" } else { event };
    json!({"hook_event_name": event, "cursor_version": "sample", "command": input["command"], "tool_name": "Bash", "tool_input": input})
}
