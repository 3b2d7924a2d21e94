//! Past calls, from the ledger or from transcripts, and what a policy makes of them now.

use std::ops::ControlFlow;
use std::time::UNIX_EPOCH;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::decision::Tally;
use crate::progress::{Session, ToolCall, json};
use crate::runtime::{Answers, wit};
use crate::store::Store;
use crate::store::ledger::Described;
use crate::{Call, Decision, Error, Gate, Verdict, workspace};

/// A call that was made.
pub(crate) struct Past {
    /// Its entry in the ledger.
    pub(crate) seq: Option<u64>,
    pub(crate) time: String,
    pub(crate) call: Call,
    /// The policy's verdict and rule, before any person's answer.
    pub(crate) ruled: Option<(Verdict, String)>,
    /// The request that held it, and whether a person let it through.
    pub(crate) request: Option<(String, Option<bool>)>,
    /// Something was removed from its arguments, so a verdict on it may differ from one on the real call.
    pub(crate) is_masked: bool,
    paths: Option<Answers>,
}

#[derive(Deserialize)]
struct Entry {
    seq: u64,
    time: Timestamp,
    verdict: Verdict,
    rule: String,
    reason: String,
    session: Option<String>,
    agent: String,
    request: Option<String>,
    by: Option<String>,
    call: Described,
    transcript: Option<std::path::PathBuf>,
    activity: Option<wit::Activity>,
    #[serde(default)]
    paths: Answers,
    #[serde(default)]
    masked: bool,
    policy: Option<String>,
}

impl From<Entry> for Past {
    fn from(entry: Entry) -> Self {
        let Described { id, tool, server, args, cwd, workspace, read_only } = entry.call;
        let inner = wit::Call {
            agent: entry.agent,
            tool,
            server,
            args: args.as_deref().map_or("null", RawValue::get).into(),
            cwd,
            workspace,
            read_only,
            activity: entry.activity,
        };
        let was_asked =
            entry.by.is_some() || entry.verdict == Verdict::Deny && entry.reason.contains(crate::approvals::NOBODY);
        Self {
            seq: Some(entry.seq),
            time: format!("{:.3}", entry.time),
            call: Call { inner, session: entry.session, id, transcript: entry.transcript, ..Call::new("", "") },
            ruled: Some((if was_asked { Verdict::Ask } else { entry.verdict }, entry.rule)),
            request: entry.request.map(|id| (id, entry.by.map(|_| entry.verdict == Verdict::Allow))),
            is_masked: entry.masked,
            paths: Some(entry.paths),
        }
    }
}

impl Past {
    /// A call that was only made up.
    pub(crate) fn imagined(inner: wit::Call) -> Self {
        let call = Call { inner, ..Call::new("", "") };
        Self {
            seq: None,
            time: String::new(),
            call,
            ruled: None,
            request: None,
            is_masked: false,
            paths: Some(Vec::new()),
        }
    }

    pub(crate) fn streamed(session: &Session, streamed: &ToolCall, home: &str) -> Self {
        let cwd = [&streamed.cwd, &session.project].into_iter().find(|folder| !folder.is_empty());
        let mut call = Call::new(&streamed.name, streamed.args.as_deref().unwrap_or("{}"))
            .agent(&session.agent)
            .session(&session.id)
            .id(&streamed.id);
        call.inner.server.clone_from(&streamed.server);
        call.inner.cwd = cwd.cloned().unwrap_or_default();
        call.inner.workspace.extend(workspace::around(&session.project, home));
        Self {
            seq: None,
            time: json::time(streamed.started),
            call,
            ruled: None,
            request: None,
            is_masked: false,
            paths: None,
        }
    }
}

impl Store {
    /// Visits the calls that a policy decided, oldest first. Gives how many lines are damaged.
    pub(crate) fn past_calls(
        &self,
        since: Option<Timestamp>,
        mut visit: impl FnMut(Past) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let (mut damaged, mut visited) = (0, Ok(()));
        self.read_ledger(
            since.map(|since| UNIX_EPOCH + since.as_duration().max(SignedDuration::ZERO).unsigned_abs()),
            |line| {
                match serde_json::from_slice::<Entry>(line.bytes) {
                    Ok(entry) if entry.policy.is_none() || entry.rule == "error" || Some(entry.time) < since => {}
                    Ok(entry) => visited = visit(entry.into()),
                    Err(_) => damaged += u64::from(serde_json::from_slice::<&RawValue>(line.bytes).is_err()),
                }
                if visited.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        )?;
        visited.map(|()| damaged)
    }
}

impl Gate {
    /// Decides a past call as the policy stands now. Nothing is recorded or counted.
    pub(crate) fn replay(&self, past: &Past) -> Result<Decision, Error> {
        let (call, generation) = (&past.call.inner, self.generation(&past.call.inner.workspace)?);
        Ok(generation
            .decide(call, past.paths.as_ref(), false)
            .map_or_else(|error| Decision::failed(&error), |ruled| ruled.decision))
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Counts {
    #[serde(flatten)]
    pub(crate) tally: Tally,
    pub(crate) prompt_rate: f64,
}

impl Counts {
    fn add(&mut self, verdict: Verdict) {
        self.tally.add(verdict);
        self.prompt_rate = self.tally.prompt_rate();
    }
}

/// How the verdicts on past calls change.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Comparison {
    pub(crate) calls: u64,
    pub(crate) before: Counts,
    pub(crate) after: Counts,
    pub(crate) masked: u64,
    pub(crate) changes: Vec<Value>,
}

impl Comparison {
    pub(crate) fn add(&mut self, past: &Past, (verdict, rule): (Verdict, String), now: &Decision) {
        self.calls += 1;
        self.masked += u64::from(past.is_masked);
        self.before.add(verdict);
        self.after.add(now.verdict);
        if verdict != now.verdict {
            let call = &past.call.inner;
            self.changes.push(json!({
                "seq": past.seq, "time": past.time, "session": past.call.session, "agent": call.agent, "tool": call.tool, "server": call.server,
                "args": serde_json::from_str::<Value>(&call.args).ok(), "masked": past.is_masked,
                "before": {"verdict": verdict, "rule": rule}, "after": now,
            }));
        }
    }
}
