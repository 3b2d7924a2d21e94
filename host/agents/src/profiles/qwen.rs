//! Qwen Code. It keeps its settings as Gemini CLI does, and speaks Claude Code's dialect.
//!
//! It prompts before `PreToolUse`, so an allow can skip the prompt only under `PermissionRequest`.

mod loading;
mod transcripts;

use callgate_core::places::path_in;
use serde_json::{Value, json};

use super::claude::{self, PROMPT_EVENT};
use crate::dialect::Dialect;
use crate::form::Form;
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, Switch};

const PROJECT_FILE: &str = ".qwen/settings.json";
/// It sets this for its hooks.
const PROJECT_VARIABLE: &str = "QWEN_PROJECT_DIR";

pub(super) static PROFILE: Profile = Profile {
    name: "qwen",
    has_namesakes: false,
    limits: "An ask goes to the queue where Qwen would have prompted anyway, and blocks under -p. It runs the tool if \
        the hook times out. --bare and --safe-mode skip all hooks.",
    allow_skips_prompt: true,
    cannot_confine: Some("it ignores a hook's rewrite of a command"),
    folder: ".qwen",
    moved_by: &[Mover::Folder("QWEN_HOME")],
    has_service: false,
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls: |payload| payload.usual_calls(),
        keys: Keys::USUAL,
        session_folder: |_| Ok(path_in(PROJECT_VARIABLE)),
    },
    sample,
    settings: Settings {
        in_project: Some(PROJECT_FILE),
        also_in_project: &[],
        for_user: "settings.json",
        is_personal: false,
        form: Form::JSON_WITH_COMMENTS,
        instead: |_| None,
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
        switch: Some(Switch { table: None, key: "disableAllHooks", on: false }),
        limits: "A user can start it with --bare or --safe-mode, or set QWEN_CODE_SYSTEM_SETTINGS_PATH. It runs the \
            tool if the hook times out.",
    }),
    loading: loading::LOADING,
    transcripts: transcripts::TRANSCRIPTS,
    guard: Guard {
        in_folder: &["settings.json", "trustedFolders.json"],
        in_project: &[PROJECT_FILE],
        beside_folder: &[],
        file_variables: &[
            "QWEN_CODE_SYSTEM_SETTINGS_PATH",
            "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
            "QWEN_CODE_TRUSTED_FOLDERS_PATH",
        ],
        is_known_to_engine: true,
    },
};

/// The modes in which a prompt is all that an allow skips. It would lift `plan`, and may lift a new one.
const WORKING_MODES: [&str; 3] = ["default", "auto_edit", "auto"];
/// The tools whose prompt only asks whether the call may run. Others put a question or a plan to the user.
const PLAIN_TOOLS: [&str; 10] = [
    "edit",
    "glob",
    "grep_search",
    "list_directory",
    "monitor",
    "notebook_edit",
    "read_file",
    "run_shell_command",
    "web_fetch",
    "write_file",
];

fn recognise(payload: &Payload) -> Option<Sign> {
    if !payload.has("timestamp") || ![claude::EVENT, PROMPT_EVENT].contains(&payload.event.as_str()) {
        return None;
    }
    // Either id can be missing, and the rest is as VS Code and Copilot send it.
    let is_own = payload.has("tool_call_id") || payload.has("prompt_id") || path_in(PROJECT_VARIABLE).is_some();
    is_own.then_some(Sign::Name)
}

fn dialect(payload: &Payload) -> Dialect {
    if payload.event != PROMPT_EVENT {
        return Dialect { enforces_ask: true, ..Dialect::denying(claude::write) };
    }
    let is_plain = payload.tool().is_some_and(|tool| PLAIN_TOOLS.contains(&tool.as_str()) || tool.starts_with("mcp__"));
    // An ask is not left to this prompt, since `PreToolUse` would then ask a second time.
    let takes_allow = is_plain && payload.is_in_mode(&WORKING_MODES);
    Dialect { takes_allow, precedes_call: true, ..Dialect::denying(claude::write_for_prompt) }
}

fn sample(event: &str, input: Value) -> Option<Value> {
    Some(json!({
        "hook_event_name": event,
        "timestamp": "2026-01-01T00:00:00Z",
        "prompt_id": "sample",
        "tool_name": "run_shell_command",
        "tool_input": input,
    }))
}

fn hooks(command: &str) -> Vec<Listener> {
    let listener = |event| Listener::for_every_tool(event, claude::blocking_hook(command));
    vec![listener(claude::EVENT), listener(PROMPT_EVENT)]
}
