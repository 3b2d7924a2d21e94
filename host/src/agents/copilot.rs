//! Copilot CLI. It has a dialect of its own, and speaks Claude Code's to hooks in Claude's settings.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::profile::{Profile, Settings, TIMEOUT, Trust};
use super::{Dialect, Payload, claude};
use crate::install::value_of;
use crate::{Call, Error, Verdict};

pub(super) const PROFILE: Profile = Profile {
    name: "copilot",
    dialect,
    call,
    sample: |_, input| json!({"toolName": "bash", "toolArgs": input}),
    limits: "It runs the tool if the hook times out. It does not say which server an MCP tool belongs to.",
    folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", &["hooks", "settings.json", "config.json"])),
    sessions: "session-state",
    settings: Settings {
        in_project: ".github/hooks/callgate.json",
        for_user: "hooks/callgate.json",
        is_personal: false,
        allows_comments: false,
        needs_version: true,
        hooks: |command| vec![("preToolUse", json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT}))],
        fails_closed: |_| true,
        trust: Some(Trust {
            in_project: "Start Copilot here once, and trust the folder. Until then `copilot -p` skips the hook.",
            for_user: None,
            is_done: is_trusted,
        }),
    },
};

fn is_claude_style(payload: &Payload) -> bool {
    !payload.has("toolName") && payload.has("tool_name")
}

fn dialect(payload: &Payload) -> Dialect {
    Dialect {
        takes_allow: true,
        only_grants: false,
        enforces_ask: true,
        write: if is_claude_style(payload) { claude::write } else { write },
    }
}

fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"permissionDecision": verdict, "permissionDecisionReason": reason})
}

fn call(payload: &Payload) -> Result<Call, Error> {
    if is_claude_style(payload) {
        payload.call("tool_name", "tool_input")
    } else {
        payload.call("toolName", "toolArgs")
    }
}

fn is_trusted(folder: &Path, _: &Path, workspace: Option<&Path>) -> Option<bool> {
    let config = value_of(&fs::read(folder.join("config.json")).unwrap_or_default(), true).unwrap_or_default();
    let mut trusted = config["trustedFolders"].as_array().into_iter().flatten().filter_map(Value::as_str);
    workspace.map(|workspace| trusted.any(|folder| workspace.starts_with(folder)))
}
