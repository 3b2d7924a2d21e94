//! Gemini CLI. An allow does nothing there, and an ask hangs a headless run and overrides its own denials.

use serde::Deserialize;
use serde_json::json;

use super::profile::{Profile, Settings, TIMEOUT, Trust, for_every_tool};
use super::{Dialect, Payload, claude};
use crate::{Call, Error};

pub(super) const PROFILE: Profile = Profile {
    name: "gemini",
    dialect: |_| DIALECT,
    call,
    sample: claude::sample,
    limits: "It cannot prompt for a hook, so asks go to the queue. It runs the tool if the hook is killed or times out.",
    folder: ".gemini",
    moved_by: None,
    sessions: "tmp",
    settings: Settings {
        in_project: ".gemini/settings.json",
        for_user: "settings.json",
        is_personal: false,
        allows_comments: true,
        needs_version: false,
        hooks: |command| {
            let hook = json!({"type": "command", "name": "callgate", "command": command, "timeout": TIMEOUT * 1_000});
            vec![("BeforeTool", for_every_tool(hook))]
        },
        fails_closed: |_| true,
        trust: Some(Trust {
            in_project: "Start Gemini here, trust the folder, and accept its notice of a new hook.",
            for_user: None,
            is_done: |_, _, _| None,
        }),
    },
};

const DIALECT: Dialect = Dialect {
    takes_allow: false,
    only_grants: false,
    enforces_ask: false,
    write: |verdict, reason| json!({"decision": verdict, "reason": reason}),
};

#[derive(Deserialize)]
struct Mcp {
    server_name: String,
    tool_name: String,
}

fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    if let Some(mcp) = payload.get::<Mcp>("mcp_context")? {
        (call.inner.server, call.inner.tool) = (Some(mcp.server_name), mcp.tool_name);
    }
    Ok(call)
}
