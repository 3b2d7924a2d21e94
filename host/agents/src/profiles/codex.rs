//! Codex. It takes an allow or an ask for a broken hook, and then runs the tool.

use std::fs;

use callgate_core::{Call, Error, Verdict, workspace};
use serde_json::{Value, json};

use super::claude;
use crate::dialect::Dialect;
use crate::jsonc::Syntax;
use crate::payload::Payload;
use crate::profile::{Guard, Installed, Listener, Profile, Protocol, Settings, Sign, Transcripts, Trust};

/// It comes just before Codex would prompt.
const PROMPT_EVENT: &str = "PermissionRequest";

pub(super) static PROFILE: Profile = Profile {
    name: "codex",
    limits: "It cannot prompt for a hook, so asks go to the queue. Text typed into a running program fires no hook.",
    allow_skips_prompt: false,
    folder: ".codex",
    moved_by: Some("CODEX_HOME"),
    protocol: Protocol { events: &[claude::EVENT], recognise, dialect, call, sample },
    settings: Settings {
        in_project: ".codex/hooks.json",
        also_in_project: &[],
        for_user: "hooks.json",
        is_personal: false,
        syntax: Syntax::Json,
        needs_version: false,
        hooks,
        fails_closed: claude::fails_closed,
        trust: Some(Trust {
            in_project: "Start Codex here, trust the folder, and trust the hook in /hooks. Until then Codex skips it \
                without a word.",
            for_user: Some("Start Codex, and trust the hook in /hooks. Until then Codex skips it without a word."),
            is_done: is_trusted,
        }),
    },
    transcripts: Transcripts { live: "sessions", archived: &["archived_sessions"], former: &[], by_session: None },
    guard: Guard {
        in_folder: &["hooks.json", "config.toml"],
        in_project: &[".codex/hooks.json", ".codex/config.toml"],
        is_known_to_engine: true,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    payload.has("turn_id").then_some(Sign::Variant)
}

fn dialect(payload: &Payload) -> Dialect {
    if payload.event == PROMPT_EVENT {
        Dialect { takes_allow: true, enforces_ask: false, only_grants: true, write: answer_prompt }
    } else {
        Dialect { takes_allow: false, enforces_ask: false, only_grants: false, write: claude::write }
    }
}

fn answer_prompt(verdict: Verdict, reason: &str) -> Value {
    let decision = match verdict {
        Verdict::Allow => json!({"behavior": "allow"}),
        _ => json!({"behavior": "deny", "message": reason}),
    };
    json!({"hookSpecificOutput": {"hookEventName": PROMPT_EVENT, "decision": decision}})
}

fn call(payload: &Payload, home: &str) -> Result<Call, Error> {
    let mut call = payload.usual_call()?;
    // `cwd` is where the model wants the command to run, and this is where the session began.
    if let Some(start) = payload.text("workspace_cwd")? {
        call.inner.workspace.extend(workspace::around(&start, home));
    }
    Ok(call)
}

fn sample(event: &str, input: Value) -> Option<Value> {
    let mut payload = claude::sample(event, input)?;
    payload["turn_id"] = "sample".into();
    Some(payload)
}

fn hooks(command: &str) -> Vec<Listener> {
    // If this one fails, Codex only goes on to prompt.
    let before_prompt = json!({"type": "command", "command": command, "timeout": 10});
    vec![claude::listener(command), Listener::for_every_tool(PROMPT_EVENT, before_prompt)]
}

fn is_trusted(hook: &Installed) -> Option<bool> {
    let config = fs::read(hook.agent_folder.join("config.toml")).unwrap_or_default();
    let config = String::from_utf8_lossy(&config);
    Some(config.contains("trusted_hash") && config.contains(&*hook.file.to_string_lossy()))
}
