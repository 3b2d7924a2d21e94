//! Devin. It sends Claude Code's payload with its own tools and no `cwd`, and is stopped by the hook's exit code.

use std::env;
use std::path::PathBuf;

use callgate_core::places::path_in;
use callgate_core::{Error, Verdict};
use serde_json::Value;

use super::claude;
use crate::dialect::Dialect;
use crate::payload::{Keys, Payload};
use crate::profile::{Borrower, Protocol, Sign};

/// It sets this for its hooks.
const PROJECT_VARIABLE: &str = "DEVIN_PROJECT_DIR";
/// Claude Code has none of these.
const TOOLS: [&str; 6] = ["exec", "read", "write", "edit", "grep", "glob"];

pub(super) static BORROWER: Borrower = Borrower {
    name: "devin",
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls: |payload| payload.usual_calls(),
        keys: Keys::USUAL,
        session_folder,
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.event != claude::EVENT {
        return None;
    }
    let has_own_tool = payload.tool().is_some_and(|tool| TOOLS.contains(&tool.as_str()));
    // An agent that Devin has started could inherit the variable, and would send a `cwd`.
    let is_started_by_devin = !payload.has("cwd") && env::var_os(PROJECT_VARIABLE).is_some();
    (has_own_tool || is_started_by_devin).then_some(Sign::Variant)
}

fn dialect(_: &Payload) -> Dialect {
    Dialect { needs_exit_code: true, ..Dialect::denying(write) }
}

/// Its own deny, beside the one that other agents with such tools take.
fn write(verdict: Verdict, reason: &str) -> Value {
    let mut reply = claude::write_with_reason(verdict, reason);
    reply["decision"] = "block".into();
    reply
}

fn session_folder(payload: &Payload) -> Result<Option<PathBuf>, Error> {
    let here = || if payload.has("cwd") { None } else { env::current_dir().ok() };
    Ok(path_in(PROJECT_VARIABLE).or_else(here))
}
