//! Cursor. It has one event for every tool, and one each for shell commands, MCP calls and reads.

use callgate_core::{Call, Error, Verdict};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::jsonc::Syntax;
use crate::payload::Payload;
use crate::profile::{Guard, Listener, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS, Transcripts};

const ANY_TOOL: &str = "preToolUse";
const SHELL: &str = "beforeShellExecution";
const MCP: &str = "beforeMCPExecution";
const READ: &str = "beforeReadFile";
const TAB_READ: &str = "beforeTabFileRead";
const EVENTS: &[&str] = &[ANY_TOOL, SHELL, MCP, READ, TAB_READ];

pub(super) static PROFILE: Profile = Profile {
    name: "cursor",
    limits: "It prompts only for shell commands, so other asks go to the queue. callgate is tested on its payloads only.",
    allow_skips_prompt: false,
    folder: ".cursor",
    moved_by: None,
    protocol: Protocol { events: EVENTS, recognise, dialect, call, sample },
    settings: Settings {
        in_project: ".cursor/hooks.json",
        also_in_project: &[],
        for_user: "hooks.json",
        is_personal: false,
        syntax: Syntax::Json,
        needs_version: true,
        hooks,
        fails_closed: |hook| hook["failClosed"] == true,
        trust: None,
    },
    transcripts: Transcripts { live: "projects", archived: &[], former: &[], by_session: None },
    guard: Guard { in_folder: &["hooks.json"], in_project: &[".cursor/hooks.json"], is_known_to_engine: true },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.has("cursor_version") {
        return Some(Sign::Name);
    }
    EVENTS.contains(&payload.event.as_str()).then_some(Sign::Event)
}

fn dialect(payload: &Payload) -> Dialect {
    Dialect { takes_allow: true, enforces_ask: payload.event == SHELL, only_grants: false, write }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    match verdict {
        Verdict::Allow => json!({"permission": verdict}),
        _ => json!({"permission": verdict, "user_message": reason, "agent_message": reason}),
    }
}

fn call(payload: &Payload, _home: &str) -> Result<Call, Error> {
    let required = |key: &str| payload.get::<String>(key)?.ok_or_else(|| Error::Input(format!("`{key}` is missing")));
    let mut call = match payload.event.as_str() {
        SHELL => Call::new("Shell", json!({"command": required("command")?})),
        READ | TAB_READ => Call::new("Read", json!({"file_path": required("file_path")?})),
        MCP => mcp_call(payload)?,
        _ => payload.usual_call()?,
    };
    for root in payload.get::<Vec<String>>("workspace_roots")?.unwrap_or_default() {
        call = call.workspace(root);
    }
    Ok(call)
}

/// A `command` beside the arguments is how the server is started, and no part of the call.
fn mcp_call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.usual_call()?;
    call.inner.server = payload.text("mcp_server_name")?;
    if call.inner.server.is_none() && !call.inner.tool.starts_with("MCP:") {
        call.inner.tool.insert_str(0, "MCP:");
    }
    Ok(call)
}

fn sample(event: &str, input: Value) -> Option<Value> {
    Some(json!({
        "hook_event_name": if event == MCP { ANY_TOOL } else { event },
        "cursor_version": "sample",
        "command": input["command"],
        "tool_name": "Bash",
        "tool_input": input,
    }))
}

fn hooks(command: &str) -> Vec<Listener> {
    let hook = json!({"command": command, "timeout": TIMEOUT_SECONDS, "failClosed": true});
    // Only the specific events can prompt, or name an MCP server, so the general one leaves those calls to them.
    let mut general = hook.clone();
    general["matcher"] = "^(?!Shell$|MCP:)".into();
    vec![
        Listener { event: ANY_TOOL, item: general },
        Listener { event: SHELL, item: hook.clone() },
        Listener { event: MCP, item: hook },
    ]
}
