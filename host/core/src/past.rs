//! Calls that were made, from the ledger or from transcripts, and what a policy makes of them now.

use std::ops::ControlFlow;
use std::time::UNIX_EPOCH;

use jiff::{SignedDuration, Timestamp};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::call::Call;
use crate::decision::{Decision, Verdict};
use crate::entry::{Decided, Entry, Event, Settlement};
use crate::error::Error;
use crate::ledger::Ledger;
use crate::policy::Policies;
use crate::progress::{Session, ToolCall, json};
use crate::world::View;
use crate::{wit, workspace};

pub struct Past {
    /// Its entry in the ledger.
    pub seq: Option<u64>,
    pub time: String,
    pub call: Call,
    /// What the policy said, before any person's answer. Absent unless it is from the ledger.
    pub ruled: Option<Ruled>,
    /// The request that held it.
    pub request: Option<String>,
    pub settlement: Settlement,
    /// Something was removed from its arguments, so a verdict on it may differ from one on the real call.
    pub is_masked: bool,
    view: View,
    /// The further roots that the engine was given. Absent unless it is from the ledger.
    related: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Ruled {
    pub verdict: Verdict,
    pub rule: String,
}

impl From<Decision> for Ruled {
    fn from(decision: Decision) -> Self {
        Self { verdict: decision.verdict, rule: decision.rule }
    }
}

impl Past {
    fn new(call: Call, view: View) -> Self {
        let settlement = Settlement::Policy;
        Self {
            seq: None,
            time: String::new(),
            call,
            ruled: None,
            request: None,
            settlement,
            is_masked: false,
            view,
            related: None,
        }
    }

    /// A call that was only made up.
    pub(crate) fn imagined(inner: wit::Call) -> Self {
        Self::new(Call::of_inner(inner), View::blind())
    }

    pub fn streamed(session: &Session, streamed: &ToolCall, home: &str) -> Self {
        let mut call = Call::new(&streamed.name, streamed.args.as_deref().unwrap_or("{}"))
            .agent(&session.agent)
            .session(&session.id)
            .id(&streamed.id);
        call.inner.server.clone_from(&streamed.server);
        call.inner.cwd.clone_from(if streamed.cwd.is_empty() { &session.project } else { &streamed.cwd });
        call.inner.workspace.extend(workspace::around(&session.project, home));
        Self { time: json::time(streamed.started), ..Self::new(call, View::Live) }
    }

    /// Absent unless the entry is of a call that a policy decided.
    fn recorded(entry: Entry) -> Option<Self> {
        let Event::Decision(decided) = entry.event else { return None };
        decided.policy.as_ref()?;
        Some(Self { seq: Some(entry.seq), time: format!("{:.3}", entry.time?), ..Self::decided(*decided)? })
    }

    /// It has no number or time yet. Absent if the call could not be judged.
    pub fn decided(decided: Decided) -> Option<Self> {
        if decided.is_failure() {
            return None;
        }
        let settlement = decided.settlement();
        let view = View::Recorded(decided.observations());
        let described = decided.call?;
        let mut call = Call::of_inner(wit::Call {
            agent: decided.agent,
            tool: described.tool,
            server: described.server,
            args: described.args.as_deref().map_or("null", RawValue::get).into(),
            cwd: described.cwd,
            workspace: described.workspace,
            read_only: described.read_only,
            activity: decided.activity,
        });
        call.session = decided.session;
        call.id = described.id;
        call.transcript = decided.transcript.map(Into::into);
        let verdict = if settlement == Settlement::Policy { decided.verdict } else { Verdict::Ask };
        Some(Self {
            seq: None,
            time: String::new(),
            call,
            ruled: Some(Ruled { verdict, rule: decided.rule }),
            request: decided.request,
            settlement,
            is_masked: decided.masked,
            view,
            related: Some(described.related),
        })
    }

    /// Decides it as the policy stands now. Nothing is recorded or counted.
    ///
    /// A policy that cannot be loaded is an error. A failure on this one call is a deny.
    pub fn replay(&self, policies: &Policies) -> Result<Decision, Error> {
        Ok(self.try_replay(policies)?.unwrap_or_else(|error| Decision::failed(&error)))
    }

    /// The same for a call of another machine, whose paths mean nothing on this one. No project's policy applies.
    pub fn replay_remote(&self, policies: &Policies) -> Result<Decision, Error> {
        let mut call = self.call.inner.clone();
        call.workspace.extend(self.related.iter().flatten().cloned());
        let ruled = policies.current(&[])?.decide(&call, self.view.clone());
        Ok(ruled.map_or_else(|error| Decision::failed(&error), |ruled| ruled.decision))
    }

    /// The same as [`Self::replay`], where the inner error is the failure on this call.
    pub(crate) fn try_replay(&self, policies: &Policies) -> Result<Result<Decision, Error>, Error> {
        let generation = policies.current(&self.call.inner.workspace)?;
        let mut call = self.call.inner.clone();
        generation.workspace.place(&mut call);
        if let Some(related) = &self.related {
            call.workspace = [generation.workspace.roots.as_slice(), related].concat();
        }
        Ok(generation.decide(&call, self.view.clone()).map(|ruled| ruled.decision))
    }
}

/// Visits the calls that a policy decided, oldest first. Gives how many lines are damaged.
pub fn each_recorded(
    ledger: &Ledger,
    since: Option<Timestamp>,
    mut visit: impl FnMut(Past) -> Result<(), Error>,
) -> Result<u64, Error> {
    let mut damaged = 0;
    let mut visited = Ok(());
    let from = since.map(|since| UNIX_EPOCH + since.as_duration().max(SignedDuration::ZERO).unsigned_abs());
    ledger.read(from, |line| {
        match line.entry() {
            Some(entry) if entry.time < since => {}
            Some(entry) => visited = Past::recorded(entry).map_or(Ok(()), &mut visit),
            None => damaged += u64::from(serde_json::from_slice::<IgnoredAny>(line.bytes).is_err()),
        }
        if visited.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    visited?;
    Ok(damaged)
}
