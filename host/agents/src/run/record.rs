//! What the ledger says of one run, and what it should have said.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use callgate_core::Verdict;
use callgate_core::answer::Status;
use callgate_core::entry::{Decided, Entry, Event, PromptEnded, PromptStatus, Settlement};
use callgate_core::ledger::Ledger;
use callgate_core::losses::Loss;
use callgate_core::tally::{PromptTally, Tally};
use serde::Serialize;

/// The sessions that called, each with its transcript.
pub(super) type Sessions = BTreeMap<String, Option<PathBuf>>;

#[derive(Default)]
pub(super) struct Record {
    /// The run's entries, as they were written.
    lines: String,
    pub(super) losses: Vec<Loss>,
    pub(super) tally: Tally,
    pub(super) prompts: PromptTally,
    /// A person denied a request.
    pub(super) is_rejected: bool,
    pub(super) sessions: Sessions,
    /// Calls that were stopped for good, or may have been.
    stopped: u64,
    /// The asks that are not known to have been let through.
    unanswered: BTreeSet<Ask>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Ask {
    /// By its request.
    Held(String),
    /// By the number of its entry.
    AtPrompt(u64),
}

/// A line of the export that stands for a missing entry.
#[derive(Serialize)]
struct Unrecorded<'a> {
    v: u32,
    kind: &'a str,
    run: &'a str,
    #[serde(flatten)]
    loss: &'a Loss,
}

impl Record {
    /// `after` is the number of the last entry before the run. A ledger that cannot be read is one more loss.
    pub(super) fn read(ledger: &Ledger, run: &str, after: u64, losses: Vec<Loss>) -> Self {
        let mut record = Self::default();
        let read = ledger.find_after(after, run, |entry| {
            if entry.event.run() == Some(run) {
                record.add(&entry);
            }
        });
        let unread = read.err().map(|error| Loss::unknown(&format!("the ledger cannot be read: {error}")));
        for loss in losses.into_iter().chain(unread) {
            record.add_loss(loss);
        }
        record
    }

    pub(super) fn has_hook_fired(&self) -> bool {
        !self.lines.is_empty() || self.losses.iter().any(|loss| loss.entry.is_some())
    }

    pub(super) fn blocked(&self) -> u64 {
        self.stopped + self.unanswered.len() as u64
    }

    /// The entries, and then a line for each that is missing.
    pub(super) fn export(&self, run: &str) -> serde_json::Result<String> {
        let mut lines = self.lines.clone();
        for loss in &self.losses {
            lines += &serde_json::to_string(&Unrecorded { v: 1, kind: "unrecorded", run, loss })?;
            lines.push('\n');
        }
        Ok(lines)
    }

    fn add(&mut self, entry: &Entry) {
        self.lines.push_str(entry.line());
        self.lines.push('\n');
        match &entry.event {
            Event::Decision(decided) => self.add_decision(decided, entry.seq),
            Event::Approval(answered) => self.is_rejected |= answered.status == Status::Denied,
            Event::Prompt(ended) => self.add_prompt(ended),
            _ => {}
        }
    }

    fn add_decision(&mut self, decided: &Decided, seq: u64) {
        self.count(decided.verdict, decided.request.clone().map(Ask::Held).or(Some(Ask::AtPrompt(seq))));
        self.is_rejected |= decided.settlement() == Settlement::Denied;
        let Some(session) = &decided.session else { return };
        let transcript = self.sessions.entry(session.clone()).or_default();
        if transcript.is_none() {
            *transcript = decided.transcript.as_ref().map(PathBuf::from);
        }
    }

    fn add_prompt(&mut self, ended: &PromptEnded) {
        self.prompts.add(ended);
        for seq in &ended.decisions {
            self.unanswered.remove(&Ask::AtPrompt(*seq));
        }
        self.stopped += u64::from(ended.status != PromptStatus::Approved);
    }

    fn add_loss(&mut self, loss: Loss) {
        match loss.verdict {
            Some(verdict) => self.count(verdict, loss.request.clone().map(Ask::Held)),
            None => self.stopped += u64::from(loss.entry.is_none()),
        }
        self.losses.push(loss);
    }

    /// `ask` is that by which the call's answer would be known.
    fn count(&mut self, verdict: Verdict, ask: Option<Ask>) {
        self.tally.add(verdict);
        if let Some(ask) = ask {
            if verdict == Verdict::Ask {
                self.unanswered.insert(ask);
                return;
            }
            self.unanswered.remove(&ask);
        }
        self.stopped += u64::from(verdict >= Verdict::Ask);
    }
}
