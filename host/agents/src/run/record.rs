//! What the ledger says of one run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use callgate_core::Error;
use callgate_core::answer::Status;
use callgate_core::entry::{Decided, Event, Settlement};
use callgate_core::ledger::Ledger;
use callgate_core::tally::Tally;

/// The sessions that called, each with its transcript.
pub(super) type Sessions = BTreeMap<String, Option<PathBuf>>;

#[derive(Default)]
pub(super) struct Record {
    /// The run's entries, as they were written.
    pub(super) lines: String,
    pub(super) tally: Tally,
    /// A person denied a call.
    pub(super) is_rejected: bool,
    pub(super) sessions: Sessions,
}

impl Record {
    pub(super) fn read(ledger: &Ledger, run: &str, since: SystemTime) -> Result<Self, Error> {
        let mut record = Self::default();
        ledger.find(Some(since), run, |entry| {
            if entry.event.run() != Some(run) {
                return;
            }
            record.lines.push_str(entry.line());
            record.lines.push('\n');
            match &entry.event {
                Event::Decision(decided) => record.count(decided),
                Event::Approval(answered) => record.is_rejected |= answered.status == Status::Denied,
                _ => {}
            }
        })?;
        Ok(record)
    }

    fn count(&mut self, decided: &Decided) {
        self.tally.add(decided.verdict);
        self.is_rejected |= decided.settlement() == Settlement::Denied;
        let Some(session) = &decided.session else { return };
        let transcript = self.sessions.entry(session.clone()).or_default();
        if transcript.is_none() {
            *transcript = decided.transcript.as_ref().map(PathBuf::from);
        }
    }
}
