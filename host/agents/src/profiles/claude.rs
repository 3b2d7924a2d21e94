//! Claude Code. Other agents imitate its payloads, replies and settings, and their profiles borrow from this one.

mod loading;
mod prompts;

use std::path::PathBuf;

use callgate_core::places::path_in;
use callgate_core::{Call, Error, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::loading::{PERSONAL_FILE, SHARED_FILE};
use crate::dialect::Dialect;
use crate::form::Form;
use crate::found::{OR_BLOCK, command_of};
use crate::loading::Owner;
use crate::payload::{Keys, Payload};
use crate::profile::{Guard, Listener, Managed, Mover, Profile, Protocol, Settings, Sign, TIMEOUT_SECONDS};
use crate::transcripts::Transcripts;
use crate::words::program_and_arguments;

pub(super) const EVENT: &str = "PreToolUse";
/// The agent is about to prompt by itself.
pub(super) const PROMPT_EVENT: &str = "PermissionRequest";

pub(super) static PROFILE: Profile = Profile {
    name: "claude",
    has_namesakes: false,
    limits: "With -p it cannot prompt, so an ask blocks: use `callgate run` or the queue mode. --bare skips all hooks but an admin's.",
    allow_skips_prompt: true,
    cannot_confine: None,
    folder: ".claude",
    moved_by: &[Mover::Folder("CLAUDE_CONFIG_DIR")],
    has_service: false,
    protocol: Protocol { events: &[EVENT], recognise, dialect, calls, keys: Keys::USUAL, session_folder },
    sample,
    settings: Settings {
        in_project: Some(PERSONAL_FILE),
        also_in_project: &[SHARED_FILE],
        for_user: "settings.json",
        is_personal: true,
        form: Form::JSON,
        instead: |_| None,
        for_runs: Owner::Project,
        deadline: None,
        hooks: |command| vec![listener(command)],
        fails_closed,
        trust: None,
    },
    managed: Some(Managed {
        folder: loading::managed_folder,
        name: "managed-settings.d/callgate.json",
        hooks: managed_hooks,
        switch: None,
        limits: "A user's own hook can rewrite a call after it is judged, unless the admin sets allowManagedHooksOnly.",
    }),
    loading: loading::LOADING,
    transcripts: Transcripts {
        former: &[".config/claude/projects"],
        prompts: Some(prompts::WITNESS),
        ..Transcripts::within("projects")
    },
    guard: Guard {
        in_folder: &["settings.json"],
        in_project: &[SHARED_FILE, PERSONAL_FILE],
        beside_folder: &[".claude.json"],
        file_variables: &[],
        is_known_to_engine: true,
    },
};

/// The modes in which a prompt is all that an allow skips. It would lift `plan`, and may lift a new one.
const WORKING_MODES: &[&str] = &["default", "acceptEdits", "auto", "dontAsk", "bypassPermissions"];

const SHELL_TOOLS: [&str; 2] = ["Bash", "Monitor"];

#[derive(Deserialize)]
struct Server {
    name: String,
}

fn recognise(payload: &Payload) -> Option<Sign> {
    (payload.event == EVENT).then_some(Sign::Event)
}

/// For an imitator that sends no `tool_use_id`. The sign is no stronger than Claude Code's own, so it counts only for a
/// hook that names the imitator.
pub(super) fn recognise_imitation(payload: &Payload) -> Option<Sign> {
    recognise(payload).filter(|_| !payload.has("tool_use_id"))
}

fn dialect(payload: &Payload) -> Dialect {
    let is_working = payload.is_in_mode(WORKING_MODES) || matches!(payload.text("permission_mode"), Ok(None));
    // Leaving the agent's sandbox is the user's to approve.
    let leaves_sandbox = payload.raw("tool_input").is_some_and(|input| input.contains("\"dangerouslyDisableSandbox\""));
    let takes_allow = is_working && !leaves_sandbox;
    let tool = payload.tool();
    // Another tool is an imitator's, which may run a call that it is told to ask about.
    let enforces_ask = tool.as_deref().is_some_and(could_be_own);
    // Its imitators send these, and some of them run the call as it was.
    let is_imitator = payload.has("client_type") || payload.has("tool_call_id");
    let is_own_shell = tool.as_deref().is_some_and(|tool| SHELL_TOOLS.contains(&tool)) && !is_imitator;
    let rewrite = is_own_shell.then_some(rewrite as _);
    Dialect {
        takes_allow,
        enforces_ask,
        hides_reason: enforces_ask,
        rewrite,
        rewrites_asks: true,
        ..Dialect::denying(write)
    }
}

pub(super) fn rewrite(reply: &mut Value, args: Value) {
    reply["hookSpecificOutput"]["hookEventName"] = EVENT.into();
    reply["hookSpecificOutput"]["updatedInput"] = args;
}

fn could_be_own(tool: &str) -> bool {
    tool.starts_with(char::is_uppercase) || tool.starts_with("mcp__")
}

pub(super) fn write(verdict: Verdict, reason: &str) -> Value {
    let output = json!({"hookEventName": EVENT, "permissionDecision": verdict, "permissionDecisionReason": reason});
    json!({"hookSpecificOutput": output})
}

/// The same with the reason at the top too, for a dialect that needs an exit code.
pub(super) fn write_with_reason(verdict: Verdict, reason: &str) -> Value {
    let mut reply = write(verdict, reason);
    if verdict == Verdict::Deny {
        reply["reason"] = reason.into();
    }
    reply
}

/// The answer to [`PROMPT_EVENT`].
pub(super) fn write_for_prompt(verdict: Verdict, reason: &str) -> Value {
    let decision = match verdict {
        Verdict::Allow => json!({"behavior": "allow"}),
        _ => json!({"behavior": "deny", "message": reason}),
    };
    json!({"hookSpecificOutput": {"hookEventName": PROMPT_EVENT, "decision": decision}})
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    let mut call = payload.usual_call()?;
    call.inner.server = payload.get::<Server>("mcp_server")?.map(|server| server.name);
    Ok(vec![call])
}

/// `cwd` follows the model's `cd`, and keeps that folder when `/clear` begins a new session.
fn session_folder(_: &Payload) -> Result<Option<PathBuf>, Error> {
    Ok(path_in("CLAUDE_PROJECT_DIR"))
}

pub(super) fn sample(event: &str, input: Value) -> Option<Value> {
    let payload = json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": input});
    // That event repeats a call which has been decided.
    (event != PROMPT_EVENT).then_some(payload)
}

pub(super) fn listener(command: &str) -> Listener {
    let hook = json!({"type": "command", "command": command, "timeout": TIMEOUT_SECONDS, "onFailure": "block"});
    Listener::for_every_tool(EVENT, hook)
}

/// A hook for an imitator that runs the tool after any failure of its hook but exit code 2.
pub(super) fn blocking_hook(command: &str) -> Value {
    json!({"type": "command", "command": format!("{command}{OR_BLOCK}"), "timeout": TIMEOUT_SECONDS})
}

pub(super) fn is_blocking_hook(hook: &Value) -> bool {
    command_of(hook).is_some_and(|command| command.ends_with(OR_BLOCK))
}

/// With `args` it is started directly. A command line would be handed to the user's `CLAUDE_CODE_SHELL_PREFIX`.
fn managed_hooks(command: &str) -> Vec<Listener> {
    let (program, args) = program_and_arguments(command);
    let hook =
        json!({"type": "command", "command": program, "args": args, "timeout": TIMEOUT_SECONDS, "onFailure": "block"});
    vec![Listener::for_every_tool(EVENT, hook)]
}

pub(super) fn fails_closed(hook: &Value) -> bool {
    hook["onFailure"] == "block"
}
