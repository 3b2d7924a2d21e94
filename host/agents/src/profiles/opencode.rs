//! OpenCode, versions 1 and 2. One plug-in serves both, and passes on what each gives to its hook.
//!
//! Version 2 can prompt for a plug-in, but `--auto` answers such a prompt with yes. So asks go to the queue.

mod loading;
mod transcripts;

use callgate_core::{Call, Error};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::form::Form;
use crate::payload::{Keys, Payload};
use crate::plugin::{self, Plugin};
use crate::profile::{Guard, Mover, Profile, Protocol, Settings, Sign};

const FORM: Form = Form::Plugin(Plugin { script: include_str!("opencode/plugin.js") });
const USER_FILE: &str = "plugins/callgate.js";
const PROJECT_FILE: &str = ".opencode/plugins/callgate.js";
/// The value of `hook` in the payloads of version 2. Those of version 1 have no such key.
const BEFORE_TOOL: &str = "tool execute.before";

pub(super) static PROFILE: Profile = Profile {
    name: "opencode",
    has_namesakes: false,
    limits: "Asks go to the queue. An allow skips its prompt only in version 2. It runs without a plug-in that it \
        cannot load, and --pure skips them all.",
    allow_skips_prompt: true,
    cannot_confine: None,
    folder: ".config/opencode",
    moved_by: &[Mover::Folder("OPENCODE_CONFIG_DIR"), Mover::Parent("XDG_CONFIG_HOME")],
    has_service: true,
    protocol: Protocol {
        events: &[],
        recognise,
        dialect,
        calls,
        keys: Keys {
            session: &["input.sessionID", "event.sessionID"],
            call_id: &["input.callID", "event.id"],
            cwd: &["directory"],
            transcript: &[],
        },
        session_folder: |_| Ok(None),
    },
    sample,
    settings: Settings::of_plugin(FORM, PROJECT_FILE, USER_FILE),
    managed: None,
    loading: loading::LOADING,
    transcripts: transcripts::TRANSCRIPTS,
    guard: Guard {
        // Another plug-in could change a call after it is judged.
        in_folder: &["plugins", "plugin", "opencode.json", "opencode.jsonc", "config.json"],
        in_project: &[
            ".opencode/plugins",
            ".opencode/plugin",
            ".opencode/opencode.json",
            ".opencode/opencode.jsonc",
            "opencode.json",
            "opencode.jsonc",
        ],
        beside_folder: &[],
        file_variables: &["OPENCODE_CONFIG"],
        is_known_to_engine: true,
    },
};

fn is_of_version_2(payload: &Payload) -> bool {
    payload.has("hook") && payload.has("event")
}

fn recognise(payload: &Payload) -> Option<Sign> {
    let is_of_version_1 = payload.has("input") && payload.has("output");
    (is_of_version_1 || is_of_version_2(payload)).then_some(Sign::OwnShape)
}

fn dialect(payload: &Payload) -> Dialect {
    Dialect { takes_allow: is_of_version_2(payload), rewrite: Some(plugin::rewrite), ..plugin::dialect() }
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    if !is_of_version_2(payload) {
        let tool =
            payload.first_text(&["input.tool"])?.ok_or_else(|| Error::Input("`input.tool` is missing".into()))?;
        return Ok(vec![Call::new(tool, payload.object("output")?.raw("args").unwrap_or("{}"))]);
    }
    let event = payload.object("event")?;
    let is_about_a_tool = event.has("tool") || payload.text("hook")?.as_deref() == Some(BEFORE_TOOL);
    if is_about_a_tool { Ok(vec![Call::under_keys(&event, "tool", "input")?]) } else { Ok(Vec::new()) }
}

fn sample(_event: &str, input: Value) -> Option<Value> {
    Some(json!({"input": {"tool": "bash"}, "output": {"args": input}}))
}
