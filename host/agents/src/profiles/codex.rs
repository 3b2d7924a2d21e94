//! Codex. It takes an allow or an ask for a broken hook, and then runs the tool.

mod answers;
mod loading;
mod prompt;

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::Error;
use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::form::Form;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, Switch, Trust};
use crate::transcripts::Transcripts;

const HOME_VARIABLE: &str = "CODEX_HOME";
const TRUST: Trust = Trust {
    in_project: "Start Codex here, trust the folder, and trust the hook in /hooks. Until then Codex skips it without \
        a word.",
    for_user: Some("Start Codex, and trust the hook in /hooks. Until then Codex skips it without a word."),
};

pub(super) static PROFILE: Profile = Profile {
    name: "codex",
    has_namesakes: false,
    limits: "It cannot prompt for a hook, so asks go to the queue. Text typed into a running program fires no hook.",
    allow_skips_prompt: false,
    cannot_confine: Some("no other sandbox starts in its usual one, and the hook is not told which is on"),
    folder: ".codex",
    moved_by: &[Mover::Folder(HOME_VARIABLE)],
    has_service: false,
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls: |payload| payload.usual_calls(),
        keys: Keys::USUAL,
        session_folder,
    },
    sample,
    settings: Settings {
        in_project: Some(".codex/hooks.json"),
        also_in_project: &[],
        for_user: "hooks.json",
        is_personal: false,
        form: Form::JSON,
        instead: |_| None,
        for_runs: Owner::User,
        deadline: None,
        hooks,
        fails_closed: claude::fails_closed,
        trust: Some(TRUST),
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "requirements.toml",
        hooks,
        switch: Some(Switch { table: Some("features"), key: "hooks", on: true }),
        limits: "It starts the hook through the user's shell, whose start-up files, such as BASH_ENV, can skip it.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts {
        archived: &["archived_sessions"],
        prompts: Some(answers::WITNESS),
        ..Transcripts::within("sessions")
    },
    guard: Guard {
        in_folder: &["hooks.json", "config.toml"],
        in_project: &[".codex/hooks.json", ".codex/config.toml"],
        beside_folder: &[],
        file_variables: &[],
        is_known_to_engine: true,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    payload.has("turn_id").then_some(Sign::Variant)
}

fn dialect(payload: &Payload) -> Dialect {
    if payload.event == claude::PROMPT_EVENT { prompt::dialect(payload) } else { Dialect::denying(claude::write) }
}

/// `cwd` is where the model wants the command to run. The hook itself is started in the session's folder.
fn session_folder(payload: &Payload) -> Result<Option<PathBuf>, Error> {
    if let Some(named) = payload.text("workspace_cwd")? {
        return Ok(Some(named.into()));
    }
    if is_from_another_machine(payload)? {
        return Ok(None);
    }
    let unknown = |error| Error::Input(format!("the session's folder cannot be found: {error}. Start Codex again"));
    env::current_dir().map(Some).map_err(unknown)
}

/// This process's folder says nothing of a recorded payload. The model cannot choose the transcript's path.
fn is_from_another_machine(payload: &Payload) -> Result<bool, Error> {
    let is_missing = |key| payload.text(key).map(|path| path.is_some_and(|path| !Path::new(&path).exists()));
    Ok(is_missing("cwd")? && is_missing("transcript_path")?)
}

fn sample(event: &str, input: Value) -> Option<Value> {
    let mut payload = claude::sample(event, input)?;
    payload["turn_id"] = "sample".into();
    Some(payload)
}

fn hooks(command: &str) -> Vec<Listener> {
    // If this one fails, Codex only goes on to prompt.
    let before_prompt = json!({"type": "command", "command": command, "timeout": 10});
    vec![claude::listener(command), Listener::for_every_tool(claude::PROMPT_EVENT, before_prompt)]
}
