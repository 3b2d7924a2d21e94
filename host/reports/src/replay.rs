//! Tries a draft policy on calls that were made.

use std::path::PathBuf;

use callgate_core::Error;
use callgate_core::comparison::Comparison;
use callgate_core::ledger::Ledger;
use callgate_core::past::{self, Past, Ruled};
use callgate_core::policy::Policies;
use callgate_core::wit::Needs;
use jiff::Timestamp;

use crate::reading::CallReader;
use crate::time;

pub struct Replay<'a> {
    pub draft: &'a Policies,
    pub since: Option<Timestamp>,
}

/// Calls that the ledger may not hold.
pub struct Transcripts<'a> {
    pub paths: &'a [PathBuf],
    /// They hold no verdicts, so the draft is compared with these policies.
    pub present: &'a Policies,
    /// For the formats that do not say where the agent was.
    pub workspace: &'a str,
}

#[derive(Default)]
pub struct Replayed {
    pub comparison: Comparison,
    /// How many lines of the ledger were left out.
    pub damaged_lines: u64,
    /// The draft looks at spend or todos, and some call has none recorded.
    pub lacks_activity: bool,
}

/// Puts a call in this workspace, if its transcript does not say where it was made.
pub(crate) fn place(mut past: Past, workspace: &str) -> Past {
    if past.call.inner.cwd.is_empty() {
        past.call = past.call.workspace(workspace);
    }
    past
}

impl Replay<'_> {
    pub fn of_ledger(&self, ledger: &Ledger) -> Result<Replayed, Error> {
        let mut replayed = Replayed::default();
        replayed.damaged_lines = past::each_recorded(ledger, self.since, |past| match past.ruled.clone() {
            Some(before) => self.compare(&past, before, &mut replayed),
            None => Ok(()),
        })?;
        Ok(replayed)
    }

    pub fn of_transcripts(&self, transcripts: &Transcripts, reader: &mut CallReader) -> Result<Replayed, Error> {
        let mut replayed = Replayed::default();
        reader.each(transcripts.paths, |past, streamed| {
            if !time::is_since(streamed.started, self.since) {
                return Ok(());
            }
            let past = place(past, transcripts.workspace);
            let before = past.replay(transcripts.present)?;
            self.compare(&past, before.into(), &mut replayed)
        })?;
        Ok(replayed)
    }

    fn compare(&self, past: &Past, before: Ruled, replayed: &mut Replayed) -> Result<(), Error> {
        let call = &past.call.inner;
        if call.activity.is_none() && self.draft.current(&call.workspace)?.needs != Needs::Nothing {
            replayed.lacks_activity = true;
        }
        let after = past.replay(self.draft)?;
        replayed.comparison.add(past, before, after);
        Ok(())
    }
}
