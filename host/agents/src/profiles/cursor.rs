//! Cursor. It has one event for every tool, and one each for shell commands, MCP calls and reads.

mod loading;

use std::path::PathBuf;

use callgate_core::{Call, Error, Verdict};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::form::Form;
use crate::jsonc::Syntax;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS};
use crate::transcripts::Transcripts;

const ANY_TOOL: &str = "preToolUse";
const SHELL: &str = "beforeShellExecution";
const MCP: &str = "beforeMCPExecution";
const READ: &str = "beforeReadFile";
const TAB_READ: &str = "beforeTabFileRead";
const EVENTS: &[&str] = &[ANY_TOOL, SHELL, MCP, READ, TAB_READ];

pub(super) static PROFILE: Profile = Profile {
    name: "cursor",
    has_namesakes: false,
    limits: "It may run a call that a hook asks about, so asks go to the queue. callgate is tested on its payloads only.",
    allow_skips_prompt: false,
    cannot_confine: Some("its hook for commands cannot rewrite them"),
    folder: ".cursor",
    moved_by: &[],
    has_service: false,
    protocol: Protocol { events: EVENTS, recognise, dialect, calls, keys: Keys::USUAL, session_folder },
    sample,
    settings: Settings {
        in_project: Some(".cursor/hooks.json"),
        also_in_project: &[],
        for_user: "hooks.json",
        is_personal: false,
        form: Form::Json { syntax: Syntax::Json, needs_version: true },
        instead: |_| None,
        for_runs: Owner::Project,
        deadline: None,
        hooks,
        fails_closed: |hook| hook["failClosed"] == true,
        trust: None,
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "hooks.json",
        hooks,
        switch: None,
        limits: "It has not been tried with Cursor itself.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts::within("projects"),
    guard: Guard {
        in_folder: &["hooks.json"],
        in_project: &[".cursor/hooks.json"],
        beside_folder: &[],
        file_variables: &[],
        is_known_to_engine: true,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.has("cursor_version") {
        return Some(Sign::Name);
    }
    EVENTS.contains(&payload.event.as_str()).then_some(Sign::Event)
}

/// It prompts on one event alone, and not in Auto-review mode or under `--yolo`. No payload shows the mode.
fn dialect(_: &Payload) -> Dialect {
    Dialect { takes_allow: true, ..Dialect::denying(write) }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    match verdict {
        Verdict::Allow => json!({"permission": verdict}),
        _ => json!({"permission": verdict, "user_message": reason, "agent_message": reason}),
    }
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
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
    Ok(vec![call])
}

/// A window with no folder open has no workspace, whatever `cwd` the model chooses.
fn session_folder(payload: &Payload) -> Result<Option<PathBuf>, Error> {
    let roots = payload.get::<Vec<String>>("workspace_roots")?;
    Ok(roots.filter(Vec::is_empty).map(|_| "/".into()))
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
    // Commands and MCP calls fire the specific events too, and only those name the server.
    let mut general = hook.clone();
    general["matcher"] = "^(?!Shell$|MCP:)".into();
    vec![
        Listener { event: ANY_TOOL, item: general },
        Listener { event: SHELL, item: hook.clone() },
        Listener { event: MCP, item: hook },
    ]
}
