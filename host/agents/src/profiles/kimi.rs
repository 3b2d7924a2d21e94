//! Kimi Code. It sends Claude Code's payload, and obeys only a deny.

mod loading;
mod transcripts;

use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::form::Form;
use crate::found::OR_BLOCK;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Mover, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS};

const FILE: &str = "config.toml";

pub(super) static PROFILE: Profile = Profile {
    name: "kimi",
    has_namesakes: false,
    limits: "It cannot prompt for a hook, so asks go to the queue. It runs the tool if the hook times out.",
    allow_skips_prompt: false,
    cannot_confine: Some("it ignores a hook's rewrite of a command"),
    folder: ".kimi-code",
    moved_by: &[Mover::Folder("KIMI_CODE_HOME")],
    has_service: false,
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect: |_| Dialect::denying(claude::write),
        calls: |payload| payload.usual_calls(),
        keys: Keys { call_id: &["tool_call_id"], ..Keys::USUAL },
        session_folder: |_| Ok(None),
    },
    sample,
    settings: Settings {
        in_project: None,
        also_in_project: &[],
        for_user: FILE,
        is_personal: true,
        form: Form::TomlList,
        instead: |_| None,
        for_runs: Owner::User,
        deadline: None,
        hooks,
        fails_closed: claude::is_blocking_hook,
        trust: None,
    },
    managed: None,
    loading: loading::LOADING,
    transcripts: transcripts::TRANSCRIPTS,
    guard: Guard {
        in_folder: &[FILE],
        in_project: &[],
        beside_folder: &[],
        file_variables: &[],
        is_known_to_engine: true,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.text("client_type").is_ok_and(|client| client.is_some_and(|client| client.starts_with("kimi"))) {
        return Some(Sign::Name);
    }
    claude::recognise_imitation(payload)
}

fn sample(event: &str, input: Value) -> Option<Value> {
    let mut payload = claude::sample(event, input)?;
    payload["client_type"] = "kimi_code_cli".into();
    Some(payload)
}

fn hooks(command: &str) -> Vec<Listener> {
    let item = json!({"event": claude::EVENT, "command": format!("{command}{OR_BLOCK}"), "timeout": TIMEOUT_SECONDS});
    vec![Listener { event: claude::EVENT, item }]
}
