//! What the ledger knows of a session.

use std::collections::{BTreeMap, BTreeSet};

use callgate_core::answer::Status;
use callgate_core::entry::{Entry, Event};
use callgate_core::ledger::Ledger;
use callgate_core::progress::Session;
use callgate_core::tally::{PromptTally, Tally};
use callgate_core::{Error, Verdict};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Decisions {
    #[serde(flatten)]
    pub tally: Tally,
    /// How often each rule asked or denied.
    pub rules: BTreeMap<String, u64>,
    pub approvals: Vec<Approval>,
    /// How the agent's own prompts ended.
    #[serde(skip_serializing_if = "PromptTally::is_empty")]
    pub prompts: PromptTally,
}

/// An answer of a person. The order of the fields is the order in which they are written.
#[derive(Serialize)]
pub struct Approval {
    pub by: Option<String>,
    note: Option<String>,
    pub request: String,
    rule: String,
    pub status: Status,
    time: Option<String>,
}

impl Decisions {
    /// Absent if the ledger has no decision and no answer in the session.
    pub(super) fn of(ledger: &Ledger, session: &str) -> Result<Option<Self>, Error> {
        let mut decisions = Self::default();
        ledger.find(None, session, |entry| {
            if entry.event.session() == Some(session) {
                decisions.add(entry);
            }
        })?;
        let is_empty = decisions.tally == Tally::default() && decisions.approvals.is_empty();
        Ok(if is_empty { None } else { Some(decisions) })
    }

    fn add(&mut self, entry: Entry) {
        match entry.event {
            Event::Decision(decided) => {
                self.tally.add(decided.verdict);
                if decided.verdict >= Verdict::Ask {
                    *self.rules.entry(decided.rule).or_default() += 1;
                }
            }
            Event::Approval(answered) => self.approvals.push(Approval {
                by: answered.by,
                note: answered.note,
                request: answered.request,
                rule: answered.rule,
                status: answered.status,
                time: entry.time.map(|time| format!("{time:.3}")),
            }),
            Event::Prompt(ended) => self.prompts.add(&ended),
            _ => {}
        }
    }
}

/// The ledger's lines for the calls of these sessions that were denied or held.
pub(super) fn denials(ledger: &Ledger, sessions: &[Session]) -> Result<String, Error> {
    let ids: BTreeSet<&str> = sessions.iter().map(|session| session.id.as_str()).collect();
    let mut lines = String::new();
    ledger.find(None, "", |entry| {
        let is_stopped = entry.event.decision().is_some_and(|decided| decided.verdict >= Verdict::Ask);
        if is_stopped && entry.event.session().is_some_and(|id| ids.contains(id)) {
            lines.push_str(entry.line());
            lines.push('\n');
        }
    })?;
    Ok(lines)
}
