//! Copilot CLI. It has a dialect of its own, and speaks Claude Code's to hooks in Claude's settings.

mod loading;
mod prompts;

use callgate_core::{Call, Error, Verdict};
use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::form::Form;
use crate::jsonc::Syntax;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS, Trust};
use crate::transcripts::Transcripts;
use crate::words::program_and_arguments;

const EVENT: &str = "preToolUse";
const TRUST: Trust = Trust {
    in_project: "Start Copilot here once, and trust the folder. Until then `copilot -p` skips the hook.",
    for_user: None,
};

pub(super) static PROFILE: Profile = Profile {
    name: "copilot",
    has_namesakes: false,
    limits: "It runs the tool if the hook times out. It does not say which server an MCP tool belongs to.",
    allow_skips_prompt: true,
    cannot_confine: None,
    folder: ".copilot",
    moved_by: &[Mover::Folder("COPILOT_HOME")],
    has_service: false,
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls,
        keys: Keys::USUAL,
        session_folder: |_| Ok(None),
    },
    sample,
    settings: Settings {
        in_project: Some(".github/hooks/callgate.json"),
        also_in_project: &[],
        for_user: "hooks/callgate.json",
        is_personal: false,
        form: Form::Json { syntax: Syntax::Json, needs_version: true },
        instead: |_| None,
        for_runs: Owner::User,
        deadline: None,
        hooks,
        fails_closed: |_| true,
        trust: Some(TRUST),
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "policy.d/callgate.json",
        hooks: managed_hooks,
        switch: None,
        limits: "It runs the tool if the hook times out. A user's own hook can rewrite a call after it is judged, unless \
            the admin sets allowManagedHooksOnly.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts {
        by_session: Some(|folder, id| folder.join(id).join("events.jsonl")),
        prompts: Some(prompts::WITNESS),
        ..Transcripts::within("session-state")
    },
    guard: Guard {
        in_folder: &["hooks", "settings.json", "config.json"],
        in_project: &[".github/hooks", ".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        beside_folder: &[],
        file_variables: &[],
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
    let own = Dialect { takes_allow: true, enforces_ask: true, rewrite: Some(rewrite), ..Dialect::denying(write) };
    // Qwen's payload differs from this one only by its ids, and Qwen ignores a rewrite.
    let rewrite = (!payload.has("tool_call_id")).then_some(claude::rewrite as _);
    if is_claude_style(payload) { Dialect { write: claude::write, rewrite, ..own } } else { own }
}

fn rewrite(reply: &mut Value, args: Value) {
    reply["modifiedArgs"] = args;
}

fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"permissionDecision": verdict, "permissionDecisionReason": reason})
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    if is_claude_style(payload) {
        return payload.usual_calls();
    }
    Ok(vec![Call::under_keys(payload, "toolName", "toolArgs")?])
}

fn sample(_event: &str, input: Value) -> Option<Value> {
    Some(json!({"toolName": "bash", "toolArgs": input}))
}

fn hooks(command: &str) -> Vec<Listener> {
    let item = json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS});
    vec![Listener { event: EVENT, item }]
}

/// With `exec` it is started directly. bash would first run the user's `BASH_ENV`.
fn managed_hooks(command: &str) -> Vec<Listener> {
    let (program, args) = program_and_arguments(command);
    let item = json!({"type": "command", "exec": program, "args": args, "timeoutSec": TIMEOUT_SECONDS});
    vec![Listener { event: EVENT, item }]
}
