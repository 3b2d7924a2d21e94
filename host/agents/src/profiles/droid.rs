//! Factory's Droid. It sends Claude Code's payload with its own tools, and runs a call that a hook asks about.

mod loading;

use std::env;

use callgate_core::places::path_in;
use callgate_core::{Call, Error};
use serde::Deserialize;
use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::form::Form;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, Switch};
use crate::transcripts::Transcripts;

const SHELL_TOOL: &str = "Execute";

pub(super) static PROFILE: Profile = Profile {
    name: "droid",
    has_namesakes: true,
    limits: "It cannot prompt for a hook, so asks go to the queue. It runs the tool if the hook times out.",
    allow_skips_prompt: true,
    cannot_confine: None,
    folder: ".factory",
    moved_by: &[Mover::Home("FACTORY_HOME_OVERRIDE")],
    has_service: true,
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls,
        keys: Keys::USUAL,
        session_folder: |_| Ok(path_in("FACTORY_PROJECT_DIR")),
    },
    sample,
    settings: Settings {
        in_project: Some(".factory/hooks.json"),
        also_in_project: &[],
        for_user: "hooks.json",
        is_personal: false,
        form: Form::BareJson,
        instead: loading::file_in_use,
        for_runs: Owner::User,
        deadline: None,
        hooks,
        fails_closed: claude::is_blocking_hook,
        trust: None,
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "settings.json",
        hooks,
        switch: Some(Switch { table: Some("hooks"), key: "hooksDisabled", on: false }),
        limits: "A user's own hook can rewrite a call after it is judged, unless the admin sets allowManagedHooksOnly. \
            It runs the tool if the hook times out.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts::within("sessions"),
    guard: Guard {
        in_folder: &["hooks.json", "hooks/hooks.json", "settings.json", "settings.local.json"],
        in_project: &[
            ".factory/hooks.json",
            ".factory/hooks/hooks.json",
            ".factory/settings.json",
            ".factory/settings.local.json",
        ],
        beside_folder: &[],
        file_variables: &["FACTORY_ORG_MANAGED_SETTINGS_LOCAL_PATH", "FACTORY_RUNTIME_SETTINGS_PATH"],
        is_known_to_engine: true,
    },
};

/// The modes in which a prompt is all that an allow skips. It would lift `spec`, and may lift a new one.
const WORKING_MODES: [&str; 4] = ["off", "auto-low", "auto-medium", "auto-high"];
/// The tools whose prompt only asks whether the call may run. Others put a question or a plan to the user.
const PLAIN_TOOLS: [&str; 9] = ["ApplyPatch", "Create", "Edit", SHELL_TOOL, "FetchUrl", "Glob", "Grep", "LS", "Read"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    input: String,
}

fn recognise(payload: &Payload) -> Option<Sign> {
    let has_own_mode = payload.is_in_mode(&WORKING_MODES) || payload.is_in_mode(&["spec"]);
    let is_own = has_own_mode || payload.tool().as_deref() == Some(SHELL_TOOL);
    if is_own && payload.event == claude::EVENT { Some(Sign::Name) } else { claude::recognise_imitation(payload) }
}

fn dialect(payload: &Payload) -> Dialect {
    let tool = payload.tool().unwrap_or_default();
    let is_plain = PLAIN_TOOLS.contains(&tool.as_str()) || tool.contains("___");
    // `droid exec` with no `--auto` may only read, and reports the same mode as with `--auto low`.
    let may_only_read = payload.is_in_mode(&["auto-low"]) && env::var_os("FACTORY_EXEC_TARGET_AUTONOMY").is_some();
    Dialect {
        takes_allow: is_plain && payload.is_in_mode(&WORKING_MODES) && !may_only_read,
        // Of the hooks' replies it obeys the first, which could be another's allow. An exit code wins over them all.
        needs_exit_code: true,
        rewrite: (tool == SHELL_TOOL).then_some(claude::rewrite as _),
        ..Dialect::denying(claude::write_with_reason)
    }
}

/// Droid wraps what the model wrote for a patch as `input`, also if that was already so wrapped.
fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    let mut call = payload.usual_call()?;
    if call.inner.tool == "ApplyPatch"
        && let Ok(Patch { input }) = serde_json::from_str(&call.inner.args)
        && serde_json::from_str::<Patch>(&input).is_ok()
    {
        call.inner.args = input;
    }
    Ok(vec![call])
}

fn sample(event: &str, input: Value) -> Option<Value> {
    let mut payload = claude::sample(event, input)?;
    payload["tool_name"] = json!(SHELL_TOOL);
    Some(payload)
}

fn hooks(command: &str) -> Vec<Listener> {
    vec![Listener::for_every_tool(claude::EVENT, claude::blocking_hook(command))]
}
