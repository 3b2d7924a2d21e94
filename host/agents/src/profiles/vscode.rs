//! VS Code. Its chat sends Claude Code's payload with a time, and its Agent Host sends a list of calls.

use callgate_core::fields::Fields;
use callgate_core::{Call, Error, Verdict};
use serde_json::Value;
use serde_json::value::RawValue;

use super::claude;
use crate::dialect::Dialect;
use crate::payload::{Keys, Payload};
use crate::profile::{Borrower, Protocol, Sign};

const LIST: &str = "toolCalls";

pub(super) static BORROWER: Borrower = Borrower {
    name: "vscode",
    protocol: Protocol {
        events: &[claude::EVENT],
        recognise,
        dialect,
        calls,
        keys: Keys::USUAL,
        session_folder: |_| Ok(None),
    },
};

fn recognise(payload: &Payload) -> Option<Sign> {
    if payload.has(LIST) {
        return Some(Sign::OwnShape);
    }
    // Qwen Code sends a time too, with that id.
    let is_imitation = payload.event == claude::EVENT && payload.has("timestamp") && !payload.has("tool_call_id");
    is_imitation.then_some(Sign::Variant)
}

fn dialect(payload: &Payload) -> Dialect {
    if payload.has(LIST) {
        return Dialect::denying(write_for_agent_host);
    }
    Dialect { takes_allow: true, enforces_ask: true, ..Dialect::denying(claude::write) }
}

/// The Agent Host runs Claude Code's hooks for Copilot's runtime, so the reply has the keys of both.
fn write_for_agent_host(verdict: Verdict, reason: &str) -> Value {
    let mut reply = claude::write(verdict, reason);
    reply["permissionDecision"] = reply["hookSpecificOutput"]["permissionDecision"].clone();
    reply["permissionDecisionReason"] = reason.into();
    reply
}

fn calls(payload: &Payload) -> Result<Vec<Call>, Error> {
    let Some(items) = payload.get::<Vec<Box<RawValue>>>(LIST)? else { return payload.usual_calls() };
    let mut calls = if payload.has("tool_name") { payload.usual_calls()? } else { Vec::new() };
    for item in items {
        let fields = Fields::parse(item.get().as_bytes(), "an item of `toolCalls`")?;
        let mut call = Call::under_keys(&fields, "name", "args")?;
        call.id = fields.text("id").ok().flatten();
        calls.push(call);
    }
    if calls.is_empty() {
        return Err(Error::Input("`toolCalls` is empty".into()));
    }
    Ok(calls)
}
