//! Cline. callgate installs a plug-in, since a deny from a hook's executable would end the whole run.
//!
//! The payload of such an executable is understood too, for those who set one up by hand.

mod loading;
mod transcripts;

use std::env;
use std::path::PathBuf;

use callgate_core::{Call, Error, Verdict};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::form::Form;
use crate::payload::{Keys, Payload};
use crate::plugin::{self, Plugin};
use crate::profile::{Guard, Mover, Profile, Protocol, Settings, Sign};

const FORM: Form = Form::Plugin(Plugin { script: include_str!("cline/plugin.js") });
const USER_FILE: &str = "plugins/callgate.js";
const PROJECT_FILE: &str = ".cline/plugins/callgate.js";
const GLOBAL_SETTINGS: &str = "data/settings/global-settings.json";

pub(super) static PROFILE: Profile = Profile {
    name: "cline",
    has_namesakes: false,
    limits: "Asks go to the queue. It gives a plug-in 3 seconds, so a slower decision blocks and no call waits for its \
        approval. It runs without a plug-in that it cannot load.",
    allow_skips_prompt: true,
    cannot_confine: Some("it takes a list of commands, which callgate does not rewrite"),
    folder: ".cline",
    moved_by: &[Mover::Folder("CLINE_DIR")],
    has_service: true,
    protocol: Protocol {
        events: &[],
        recognise,
        dialect,
        calls,
        keys: Keys {
            session: &["sessionContext.rootSessionId", "taskId"],
            call_id: &["toolCall.toolCallId", "tool_call.id"],
            ..Keys::USUAL
        },
        session_folder,
    },
    sample,
    settings: Settings { deadline: Some(2), ..Settings::of_plugin(FORM, PROJECT_FILE, USER_FILE) },
    managed: None,
    loading: loading::LOADING,
    transcripts: transcripts::TRANSCRIPTS,
    guard: Guard {
        // Another plug-in or hook could change a call after it is judged.
        in_folder: &["plugins", "hooks", GLOBAL_SETTINGS],
        in_project: &[".cline/plugins", ".cline/hooks", ".clinerules/hooks"],
        beside_folder: &[],
        file_variables: &["CLINE_GLOBAL_SETTINGS_PATH"],
        is_known_to_engine: true,
    },
};

fn is_from_plugin(payload: &Payload) -> bool {
    payload.object("toolCall").is_ok_and(|call| call.has("toolName"))
}

fn recognise(payload: &Payload) -> Option<Sign> {
    (is_from_plugin(payload) || payload.has("hookName")).then_some(Sign::OwnShape)
}

fn dialect(payload: &Payload) -> Dialect {
    if is_from_plugin(payload) { Dialect { takes_allow: true, ..plugin::dialect() } } else { Dialect::denying(cancel) }
}

fn cancel(_: Verdict, reason: &str) -> Value {
    json!({"cancel": true, "errorMessage": reason})
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    if is_from_plugin(payload) {
        let tool = payload.object("toolCall")?.text("toolName")?;
        let tool = tool.ok_or_else(|| Error::Input("`toolCall.toolName` is empty".into()))?;
        return Ok(vec![Call::new(tool, payload.raw("input").unwrap_or("{}"))]);
    }
    let is_other_event = payload.text("hookName")?.is_some_and(|name| name != "tool_call");
    if is_other_event && !payload.has("preToolUse") {
        return Ok(Vec::new());
    }
    Ok(vec![Call::under_keys(&payload.object("tool_call")?, "name", "input")?])
}

/// An executable is told only the workspace, and is started in the session's folder.
fn session_folder(payload: &Payload) -> Result<Option<PathBuf>, Error> {
    let Some(root) = payload.get::<Vec<PathBuf>>("workspaceRoots")?.and_then(|roots| roots.into_iter().next()) else {
        return Ok(None);
    };
    Ok(Some(env::current_dir().ok().filter(|here| here.starts_with(&root)).unwrap_or(root)))
}

fn sample(_event: &str, input: Value) -> Option<Value> {
    Some(json!({"toolCall": {"toolName": "run_commands"}, "input": input}))
}
