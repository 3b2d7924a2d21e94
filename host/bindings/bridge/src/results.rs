//! Results, as the packages take them.

use callgate::{Cause, Decision, Finding, Request, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::failure::Failure;

pub(crate) fn json(value: &impl Serialize) -> Result<String, Failure> {
    Ok(serde_json::to_string(value)?)
}

#[derive(Serialize)]
struct SentDecision<'a> {
    verdict: Verdict,
    rule: &'a str,
    reason: &'a str,
    cause: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Box<Self>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unrecorded: Option<&'a str>,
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

impl<'a> SentDecision<'a> {
    fn of(decision: &'a Decision) -> Self {
        Self {
            verdict: decision.verdict,
            rule: &decision.rule,
            reason: &decision.reason,
            cause: cause_word(decision.cause),
            observed: decision.observed.as_deref().map(|observed| Box::new(Self::of(observed))),
            request: decision.request.as_deref(),
            unrecorded: decision.unrecorded.as_deref(),
        }
    }
}

pub(crate) fn decision(decision: &Decision) -> Result<String, Failure> {
    json(&SentDecision::of(decision))
}

#[derive(Serialize)]
struct SentFinding<'a> {
    summary: &'a str,
    ruling: SentDecision<'a>,
    source: &'a str,
    line: u32,
}

pub(crate) fn findings(findings: &[Finding]) -> Result<String, Failure> {
    let sent = findings.iter().map(|found| SentFinding {
        summary: &found.action,
        ruling: SentDecision::of(&found.decision),
        source: &found.source,
        line: found.line,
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
