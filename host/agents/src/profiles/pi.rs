//! Pi. It has no prompts of its own. The plug-in puts an ask to the user, where there is one.

mod loading;
mod transcripts;

use callgate_core::{Call, Error};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::form::Form;
use crate::payload::{Keys, Payload};
use crate::plugin::{self, Plugin};
use crate::profile::{Guard, Mover, Profile, Protocol, Settings, Sign, Trust};

const FORM: Form = Form::Plugin(Plugin { script: include_str!("pi/plugin.js") });
const USER_FILE: &str = "extensions/callgate.js";
const PROJECT_FILE: &str = ".pi/extensions/callgate.js";
const TRUST: Trust = Trust {
    in_project: "Start Pi here, and trust the folder. Until then `pi -p` skips the hook without a word.",
    for_user: None,
};

pub(super) static PROFILE: Profile = Profile {
    name: "pi",
    has_namesakes: true,
    limits: "It has no prompts of its own, so it runs every call that callgate passes. With -p, asks go to the queue. \
        --no-extensions skips the hook.",
    allow_skips_prompt: false,
    cannot_confine: None,
    folder: ".pi/agent",
    moved_by: &[Mover::Folder("PI_CODING_AGENT_DIR")],
    has_service: false,
    protocol: Protocol {
        events: &[],
        recognise: |payload| (payload.has("event") && payload.has("ctx")).then_some(Sign::OwnShape),
        dialect,
        calls,
        keys: Keys {
            session: &["ctx.sessionId"],
            call_id: &["event.toolCallId"],
            cwd: &["ctx.cwd"],
            transcript: &["ctx.sessionFile"],
        },
        session_folder: |_| Ok(None),
    },
    sample,
    settings: Settings { trust: Some(TRUST), ..Settings::of_plugin(FORM, PROJECT_FILE, USER_FILE) },
    managed: None,
    loading: loading::LOADING,
    transcripts: transcripts::TRANSCRIPTS,
    guard: Guard {
        // Another extension could change a call after it is judged.
        in_folder: &["extensions", "settings.json", "trust.json"],
        in_project: &[".pi/extensions", ".pi/settings.json"],
        beside_folder: &[],
        file_variables: &[],
        is_known_to_engine: true,
    },
};

fn dialect(payload: &Payload) -> Dialect {
    let has_user = payload.object("ctx").is_ok_and(|context| context.raw("hasUI") == Some("true"));
    Dialect { enforces_ask: has_user, rewrite: Some(plugin::rewrite), rewrites_asks: true, ..plugin::dialect() }
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    Ok(vec![Call::under_keys(&payload.object("event")?, "toolName", "input")?])
}

fn sample(_event: &str, input: Value) -> Option<Value> {
    Some(json!({"event": {"toolName": "bash", "input": input}, "ctx": {}}))
}
