//! Gemini CLI. An allow does nothing there, and an ask hangs a headless run and overrides its own denials.

mod loading;
mod prompts;

use callgate_core::{Call, Error, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::loading::{layered_sources, recorded_trust};
use super::claude;
use crate::dialect::Dialect;
use crate::form::Form;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{
    Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, Switch, TIMEOUT_SECONDS, Trust,
};
use crate::transcripts::Transcripts;

const EVENT: &str = "BeforeTool";

pub(super) static PROFILE: Profile = Profile {
    name: "gemini",
    has_namesakes: false,
    limits: "It cannot prompt for a hook, so asks go to the queue. It runs the tool if the hook is killed or times out.",
    allow_skips_prompt: false,
    cannot_confine: None,
    folder: ".gemini",
    moved_by: &[Mover::Home("GEMINI_CLI_HOME")],
    has_service: false,
    protocol: Protocol { events: &[EVENT], recognise, dialect, calls, keys: Keys::USUAL, session_folder: |_| Ok(None) },
    sample: claude::sample,
    settings: Settings {
        in_project: Some(".gemini/settings.json"),
        also_in_project: &[],
        for_user: "settings.json",
        is_personal: false,
        form: Form::JSON_WITH_COMMENTS,
        instead: |_| None,
        for_runs: Owner::User,
        deadline: None,
        hooks: |command| named_hooks("callgate", command),
        fails_closed: |_| true,
        trust: Some(Trust {
            in_project: "Start Gemini here, trust the folder, and accept its notice of a new hook.",
            for_user: None,
        }),
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "settings.json",
        // A user who has disabled their own hook by its name has not disabled this one.
        hooks: |command| named_hooks("callgate-managed", command),
        switch: Some(Switch { table: Some("hooksConfig"), key: "enabled", on: true }),
        limits: "A user can list it in hooksConfig.disabled, set GEMINI_CLI_SYSTEM_SETTINGS_PATH, or decline to trust the \
            folder. It runs the tool if the hook is killed or times out.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts { prompts: Some(prompts::WITNESS), ..Transcripts::within("tmp") },
    guard: Guard {
        in_folder: &["settings.json", "trustedFolders.json", "trusted_hooks.json"],
        in_project: &[".gemini/settings.json"],
        beside_folder: &[],
        file_variables: &[
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
            "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
        ],
        is_known_to_engine: true,
    },
};

#[derive(Deserialize)]
struct Mcp {
    server_name: String,
    tool_name: String,
}

fn recognise(payload: &Payload) -> Option<Sign> {
    (payload.event == EVENT).then_some(Sign::OwnShape)
}

fn dialect(_: &Payload) -> Dialect {
    Dialect { hides_reason: true, rewrite: Some(rewrite), ..Dialect::denying(write) }
}

fn rewrite(reply: &mut Value, args: Value) {
    reply["hookSpecificOutput"] = json!({"hookEventName": EVENT, "tool_input": args});
}

pub(super) fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"decision": verdict, "reason": reason})
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    let mut call = payload.usual_call()?;
    if let Some(mcp) = payload.get::<Mcp>("mcp_context")? {
        call.inner.server = Some(mcp.server_name);
        call.inner.tool = mcp.tool_name;
    }
    Ok(vec![call])
}

fn named_hooks(name: &str, command: &str) -> Vec<Listener> {
    let milliseconds = TIMEOUT_SECONDS * 1_000;
    let hook = json!({"type": "command", "name": name, "command": command, "timeout": milliseconds});
    vec![Listener::for_every_tool(EVENT, hook)]
}
