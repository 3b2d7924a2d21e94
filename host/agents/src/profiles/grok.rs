//! Grok Build. It spells Claude Code's payload in camel case, and some versions send both spellings.

use std::path::PathBuf;

use callgate_core::{Call, Error};

use super::{claude, gemini};
use crate::dialect::Dialect;
use crate::payload::{Keys, Payload};
use crate::profile::{Borrower, Protocol, Sign};

const EVENT: &str = "pre_tool_use";

pub(super) static BORROWER: Borrower = Borrower {
    name: "grok",
    protocol: Protocol {
        events: &[EVENT, claude::EVENT],
        recognise,
        dialect,
        calls,
        keys: Keys::USUAL,
        session_folder,
    },
};

/// It shares `toolName` with Copilot, so its sign must be the stronger.
fn recognise(payload: &Payload) -> Option<Sign> {
    (payload.has("toolInput") || payload.event == EVENT).then_some(Sign::Name)
}

fn dialect(_: &Payload) -> Dialect {
    Dialect::denying(gemini::write)
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    if payload.get("toolInputTruncated")? == Some(true) {
        return Err(Error::Input("Grok Build has cut the call's arguments short. Make a smaller call".into()));
    }
    if payload.has("tool_name") && !payload.has("toolName") {
        return payload.usual_calls();
    }
    Ok(vec![Call::under_keys(payload, "toolName", "toolInput")?])
}

fn session_folder(payload: &Payload) -> Result<Option<PathBuf>, Error> {
    Ok(payload.text("workspaceRoot")?.map(PathBuf::from))
}
