//! Finds in the ledger what was noted of sessions before they were followed, as when an old one is taken up again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use callgate_core::Error;
use callgate_core::entry::Event;
use callgate_core::ledger::Ledger;

use super::noted::Noted;

/// A text that every entry of usage holds.
const USAGE_MARK: &str = "cache_read";

/// It serves one look at the sessions, and reads the ledger twice at most, however many they are.
#[derive(Default)]
pub(super) struct History {
    /// How far back the ledger has been read.
    since: Option<SystemTime>,
    found: BTreeMap<String, Noted>,
}

impl History {
    /// Makes sure that what these sessions have had noted from `since` on is known.
    pub(super) fn reach(
        &mut self,
        ledger: &Ledger,
        sessions: &BTreeSet<String>,
        since: SystemTime,
    ) -> Result<(), Error> {
        let since = match self.since {
            Some(reached) if reached <= since => return Ok(()),
            Some(_) => SystemTime::UNIX_EPOCH,
            None => since,
        };
        let mut found = BTreeMap::<String, Noted>::new();
        let mut ids = BTreeSet::new();
        ledger.find(Some(since), USAGE_MARK, |entry| {
            // A server counts an id once.
            if let Event::Usage(spent) = entry.event
                && sessions.contains(&spent.session)
                && ids.insert(spent.id.clone())
            {
                found.entry(spent.session.clone()).or_default().add(&spent);
            }
        })?;
        *self = Self { since: Some(since), found };
        Ok(())
    }

    pub(super) fn take(&mut self, session: &str) -> Noted {
        self.found.remove(session).unwrap_or_default()
    }
}
