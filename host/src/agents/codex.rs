//! Codex. It takes an allow or an ask for a broken hook, and then runs the tool.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::profile::{Profile, Settings, Trust, for_every_tool};
use super::{Dialect, Payload, claude};
use crate::{Call, Error, Verdict};

pub(super) const PROFILE: Profile = Profile {
    name: "codex",
    dialect,
    call,
    sample: |event, input| json!({"hook_event_name": event, "turn_id": "sample", "tool_name": "Bash", "tool_input": input}),
    limits: "It cannot prompt for a hook, so asks go to the queue. Text typed into a running program fires no hook.",
    folder: ".codex",
    moved_by: Some(("CODEX_HOME", &["hooks.json", "config.toml"])),
    sessions: "sessions",
    settings: Settings {
        in_project: ".codex/hooks.json",
        for_user: "hooks.json",
        is_personal: false,
        allows_comments: false,
        needs_version: false,
        hooks,
        fails_closed: claude::PROFILE.settings.fails_closed,
        trust: Some(Trust {
            in_project: "Start Codex here, trust the folder, and trust the hook in /hooks. Until then Codex skips it without a word.",
            for_user: Some("Start Codex, and trust the hook in /hooks. Until then Codex skips it without a word."),
            is_done: is_trusted,
        }),
    },
};

fn dialect(payload: &Payload) -> Dialect {
    let only_grants = payload.event() == "PermissionRequest";
    Dialect {
        takes_allow: only_grants,
        enforces_ask: false,
        only_grants,
        write: if only_grants { answer_prompt } else { claude::write },
    }
}

fn answer_prompt(verdict: Verdict, reason: &str) -> Value {
    let decision = if verdict == Verdict::Allow {
        json!({"behavior": "allow"})
    } else {
        json!({"behavior": "deny", "message": reason})
    };
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
}

fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    // `cwd` is where the model wants the command to run, and this is where the session began.
    if let Some(start) = payload.text("workspace_cwd")? {
        call.inner.workspace.extend(crate::workspace::around(&start, &crate::store::Places::find().home));
    }
    Ok(call)
}

fn hooks(command: &str) -> Vec<(&'static str, Value)> {
    // If the second fails, Codex only goes on to prompt.
    let second = for_every_tool(json!({"type": "command", "command": command, "timeout": 10}));
    vec![claude::hook(command), ("PermissionRequest", second)]
}

fn is_trusted(folder: &Path, file: &Path, _: Option<&Path>) -> Option<bool> {
    let config = fs::read(folder.join("config.toml")).unwrap_or_default();
    let config = String::from_utf8_lossy(&config);
    Some(config.contains("trusted_hash") && config.contains(&*file.to_string_lossy()))
}
