//! Copilot CLI. It has a dialect of its own, and speaks Claude Code's to hooks in Claude's settings.

use std::fs;
use std::path::Path;

use callgate_core::{Call, Error, Verdict};
use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::jsonc::{self, Syntax};
use crate::payload::Payload;
use crate::profile::{
    Guard, Installed, Listener, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS, Transcripts, Trust,
};

pub(super) static PROFILE: Profile = Profile {
    name: "copilot",
    limits: "It runs the tool if the hook times out. It does not say which server an MCP tool belongs to.",
    allow_skips_prompt: true,
    folder: ".copilot",
    moved_by: Some("COPILOT_HOME"),
    protocol: Protocol { events: &[claude::EVENT], recognise, dialect, call, sample },
    settings: Settings {
        in_project: ".github/hooks/callgate.json",
        also_in_project: &[],
        for_user: "hooks/callgate.json",
        is_personal: false,
        syntax: Syntax::Json,
        needs_version: true,
        hooks,
        fails_closed: |_| true,
        trust: Some(Trust {
            in_project: "Start Copilot here once, and trust the folder. Until then `copilot -p` skips the hook.",
            for_user: None,
            is_done: is_trusted,
        }),
    },
    transcripts: Transcripts {
        live: "session-state",
        archived: &[],
        former: &[],
        by_session: Some(|id| Path::new(id).join("events.jsonl")),
    },
    guard: Guard {
        in_folder: &["hooks", "settings.json", "config.json"],
        in_project: &[".github/hooks", ".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        is_known_to_engine: true,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.has("toolName") {
        return Some(Sign::OwnShape);
    }
    let is_imitation = payload.event == claude::EVENT && payload.has("timestamp") && !payload.has("tool_use_id");
    is_imitation.then_some(Sign::Variant)
}

fn is_claude_style(payload: &Payload) -> bool {
    !payload.has("toolName") && payload.has("tool_name")
}

fn dialect(payload: &Payload) -> Dialect {
    let write = if is_claude_style(payload) { claude::write } else { write };
    Dialect { takes_allow: true, enforces_ask: true, only_grants: false, write }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"permissionDecision": verdict, "permissionDecisionReason": reason})
}

fn call(payload: &Payload, _home: &str) -> Result<Call, Error> {
    if is_claude_style(payload) { payload.usual_call() } else { Call::under_keys(payload, "toolName", "toolArgs") }
}

fn sample(_event: &str, input: Value) -> Option<Value> {
    Some(json!({"toolName": "bash", "toolArgs": input}))
}

fn hooks(command: &str) -> Vec<Listener> {
    let item = json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS});
    vec![Listener { event: "preToolUse", item }]
}

fn is_trusted(hook: &Installed) -> Option<bool> {
    let workspace = hook.workspace?;
    let config = fs::read(hook.agent_folder.join("config.json")).unwrap_or_default();
    let config = jsonc::value_of(&config, Syntax::JsonWithComments).unwrap_or_default();
    let mut trusted = config["trustedFolders"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Some(trusted.any(|folder| workspace.starts_with(folder)))
}
