//! Results, as the packages take them.

use callgate::{Cause, Decision, Finding, Request};
use serde::Serialize;
use serde_json::{Value, json};

use crate::failure::Failure;

pub(crate) fn json(value: &impl Serialize) -> Result<String, Failure> {
    Ok(serde_json::to_string(value)?)
}

#[derive(Serialize)]
pub struct SentDecision {
    pub verdict: String,
    pub rule: String,
    pub reason: String,
    pub cause: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Box<Self>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrecorded: Option<String>,
}

fn cause_word(cause: Cause) -> &'static str {
    match cause {
        Cause::Rule => "rule",
        Cause::Default => "default",
        Cause::Unknown => "unknown",
        Cause::Budget => "budget",
        Cause::Observe => "observe",
        Cause::NoAction => "no_action",
        Cause::Module => "module",
        Cause::Approved => "approved",
        Cause::Skipped => "skipped",
        Cause::Denied => "denied",
        Cause::Unattended => "unattended",
        _ => "failure",
    }
}

impl SentDecision {
    pub(crate) fn of(decision: Decision) -> Self {
        Self {
            verdict: decision.verdict.to_string(),
            rule: decision.rule,
            reason: decision.reason,
            cause: cause_word(decision.cause),
            observed: decision.observed.map(|observed| Box::new(Self::of(*observed))),
            request: decision.request,
            unrecorded: decision.unrecorded,
        }
    }

    pub fn to_json(&self) -> Result<String, Failure> {
        json(self)
    }
}

pub(crate) fn findings(findings: Vec<Finding>) -> Result<String, Failure> {
    let sent = findings.into_iter().map(|Finding { action, decision, source, line, .. }| {
        json!({"summary": action, "ruling": SentDecision::of(decision), "source": source, "line": line})
    });
    json(&Vec::from_iter(sent))
}

/// A request has more fields, which only the queue needs.
pub(crate) fn request(request: &Request) -> Value {
    let Request { id, status, created_at, expires_at, agent, session, tool, server, cwd, preview, .. } = request;
    let Request { rule, reason, decided_by, note, .. } = request;
    json!({
        "id": id, "status": status, "created_at": created_at, "expires_at": expires_at,
        "agent": agent, "session": session, "tool": tool, "server": server, "cwd": cwd, "preview": preview,
        "rule": rule, "reason": reason, "decided_by": decided_by, "note": note,
    })
}
