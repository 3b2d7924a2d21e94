//! What the ledger knows of a session.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::Error;
use crate::progress::Session;
use crate::store::Store;

#[derive(Default, Serialize)]
pub(super) struct Decisions {
    pub(super) allow: u64,
    pub(super) pass: u64,
    pub(super) ask: u64,
    pub(super) deny: u64,
    /// How often each rule asked or denied.
    pub(super) rules: BTreeMap<String, u64>,
    /// Each answer of a person.
    pub(super) approvals: Vec<Value>,
}

impl Decisions {
    pub(super) fn of(store: &Store, session: &str) -> Result<Self, Error> {
        let mut found = Self::default();
        store.find_entries(None, session, |entry, _| {
            let count = match entry["verdict"].as_str() {
                _ if entry["session"] != session => return,
                Some("allow") => return found.allow += 1,
                Some("pass") => return found.pass += 1,
                Some("ask") => &mut found.ask,
                Some(_) => &mut found.deny,
                None => {
                    let answer =
                        ["request", "status", "by", "note", "rule", "time"].map(|key| (key, entry[key].clone()));
                    return found
                        .approvals
                        .extend((entry["kind"] == "approval").then(|| json!(BTreeMap::from(answer))));
                }
            };
            *count += 1;
            *found.rules.entry(entry["rule"].as_str().unwrap_or_default().into()).or_default() += 1;
        })?;
        Ok(found)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.allow + self.pass + self.ask + self.deny == 0 && self.approvals.is_empty()
    }
}

/// The ledger's lines for the calls of these sessions that were denied or held.
pub(super) fn denials(store: &Store, sessions: &[Session]) -> Result<String, Error> {
    let (ids, mut lines): (BTreeSet<_>, _) =
        (sessions.iter().map(|session| session.id.as_str()).collect(), String::new());
    store.find_entries(None, "", |entry, line| {
        if (entry["verdict"] == "ask" || entry["verdict"] == "deny")
            && entry["session"].as_str().is_some_and(|id| ids.contains(id))
        {
            lines.extend([&*String::from_utf8_lossy(line), "\n"]);
        }
    })?;
    Ok(lines)
}
