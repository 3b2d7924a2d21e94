//! What the ledger knows of a session.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::decision::Tally;
use crate::progress::Session;
use crate::store::Store;
use crate::{Error, Verdict};

#[derive(Default, Serialize)]
pub(super) struct Decisions {
    #[serde(flatten)]
    pub(super) tally: Tally,
    /// How often each rule asked or denied.
    pub(super) rules: BTreeMap<String, u64>,
    /// Each answer of a person.
    pub(super) approvals: Vec<Value>,
}

impl Decisions {
    pub(super) fn of(store: &Store, session: &str) -> Result<Self, Error> {
        let mut found = Self::default();
        store.find_entries(None, session, |entry, _| match Verdict::of(&entry) {
            _ if entry["session"] != session => {}
            Some(verdict) => {
                found.tally.add(verdict);
                if verdict >= Verdict::Ask {
                    *found.rules.entry(entry["rule"].as_str().unwrap_or_default().into()).or_default() += 1;
                }
            }
            None if entry["kind"] == "approval" => {
                let answer = ["request", "status", "by", "note", "rule", "time"].map(|key| (key, &entry[key]));
                found.approvals.push(json!(BTreeMap::from(answer)));
            }
            None => {}
        })?;
        Ok(found)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tally == Tally::default() && self.approvals.is_empty()
    }
}

/// The ledger's lines for the calls of these sessions that were denied or held.
pub(super) fn denials(store: &Store, sessions: &[Session]) -> Result<String, Error> {
    let (ids, mut lines): (BTreeSet<_>, _) =
        (sessions.iter().map(|session| session.id.as_str()).collect(), String::new());
    store.find_entries(None, "", |entry, line| {
        if Verdict::of(&entry) >= Some(Verdict::Ask) && entry["session"].as_str().is_some_and(|id| ids.contains(id)) {
            lines.extend([&*String::from_utf8_lossy(line), "\n"]);
        }
    })?;
    Ok(lines)
}
