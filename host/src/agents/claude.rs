//! Claude Code.

use serde::Deserialize;
use serde_json::{Value, json};

use super::profile::{Profile, Settings, TIMEOUT, for_every_tool};
use super::{Dialect, Payload};
use crate::{Call, Error, Verdict};

pub(super) const PROFILE: Profile = Profile {
    name: "claude",
    dialect,
    call,
    sample,
    limits: "With -p it cannot prompt, so an ask blocks: use `callgate run` or the queue mode. --bare skips hooks.",
    folder: ".claude",
    moved_by: Some(("CLAUDE_CONFIG_DIR", &["settings.json"])),
    sessions: "projects",
    settings: Settings {
        in_project: ".claude/settings.local.json",
        for_user: "settings.json",
        is_personal: true,
        allows_comments: false,
        needs_version: false,
        hooks: |command| vec![hook(command)],
        fails_closed: |hook| hook["onFailure"] == "block",
        trust: None,
    },
};

/// The modes in which a prompt is all that an allow skips. It would lift `plan`, and may lift a new one.
const WORKING_MODES: &[&str] = &["default", "acceptEdits", "auto", "dontAsk", "bypassPermissions"];

#[derive(Deserialize)]
struct Server {
    name: String,
}

fn dialect(payload: &Payload) -> Dialect {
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

fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    call.inner.server = payload.get::<Server>("mcp_server")?.map(|server| server.name);
    Ok(call)
}

pub(super) fn hook(command: &str) -> (&'static str, Value) {
    (
        "PreToolUse",
        for_every_tool(json!({"type": "command", "command": command, "timeout": TIMEOUT, "onFailure": "block"})),
    )
}

pub(super) fn sample(event: &str, input: Value) -> Value {
    json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": input})
}
