//! The ledger: one hash-chained JSON line for each entry. `docs/ledger.md` gives the format.

mod append;
mod link;
mod prune;
mod read;
mod segments;
mod verify;

use std::ops::ControlFlow;
use std::time::SystemTime;

use serde_json::Value;

pub use self::read::Line;
use self::read::Window;
pub use self::verify::{Fault, Verified};
use crate::connection::Connection;
use crate::entry::{Entry, Event};
use crate::error::Error;
use crate::files::Stamp;
use crate::state::{Area, Folder, State};

#[derive(Clone)]
pub struct Ledger {
    folder: Folder,
    /// What a server has yet to receive is never pruned.
    connection: Connection,
}

impl Ledger {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Ledger), connection: Connection::new(state) }
    }

    pub fn append(&self, event: &Event) -> Result<(), Error> {
        self.folder.within(|dir| append::append(dir, event, &self.connection))
    }

    /// Visits every line, oldest first, as the ledger was when this began. Files that were full before `since` are
    /// left out.
    pub fn read(&self, since: Option<SystemTime>, visit: impl FnMut(Line) -> ControlFlow<()>) -> Result<(), Error> {
        self.folder.within(|dir| read::each_line(dir, Window { since, after: 0 }, visit))
    }

    /// Up to `limit` entries that follow the one numbered `after`.
    pub fn entries_after(&self, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        let visit = |line: Line| {
            if entries.len() < limit && line.follows(after) {
                entries.extend(line.entry());
            }
            if entries.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        self.folder.within(|dir| read::each_line(dir, Window { since: None, after }, visit))?;
        Ok(entries)
    }

    /// Visits the entries whose line holds `text`, as JSON writes it. That only spares parsing the others, so the
    /// visitor must still check each.
    pub fn find(&self, since: Option<SystemTime>, text: &str, mut visit: impl FnMut(Entry)) -> Result<(), Error> {
        let quoted = Value::from(text).to_string();
        let wanted = &quoted[1..quoted.len() - 1];
        self.read(since, |line| {
            if str::from_utf8(line.bytes).is_ok_and(|line| line.contains(wanted))
                && let Some(entry) = line.entry()
            {
                visit(entry);
            }
            ControlFlow::Continue(())
        })
    }

    pub fn verify(&self) -> Result<Verified, Error> {
        self.folder.within(verify::verify)
    }

    /// What changes with each entry.
    pub fn mark(&self) -> Option<Stamp> {
        let about = self.folder.within(|dir| dir.open(segments::CURRENT)?.into_std().metadata());
        about.ok().as_ref().map(Stamp::of)
    }
}
