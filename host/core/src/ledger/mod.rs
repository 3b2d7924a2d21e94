//! The ledger: one hash-chained JSON line for each entry. `docs/ledger.md` gives the format.

mod append;
mod backward;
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
use crate::losses::Losses;
use crate::state::{Area, Folder, State};

#[derive(Clone)]
pub struct Ledger {
    folder: Folder,
    /// What a server has yet to receive is never pruned.
    connection: Connection,
    losses: Losses,
}

impl Ledger {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Ledger), connection: Connection::new(state), losses: Losses::new(state) }
    }

    /// Gives the entry's number. If it cannot be written, its run is told.
    pub fn append(&self, event: &Event) -> Result<u64, Error> {
        self.try_append(event).inspect_err(|error| self.losses.report(event, &error.to_string()))
    }

    /// The same for an entry that is offered again after a failure, and so is not lost.
    pub fn try_append(&self, event: &Event) -> Result<u64, Error> {
        self.folder.within(|dir| append::append(dir, event, &self.connection))
    }

    /// Visits every line, oldest first, as the ledger was when this began. Files that were full before `since` are
    /// left out.
    pub fn read(&self, since: Option<SystemTime>, visit: impl FnMut(Line) -> ControlFlow<()>) -> Result<(), Error> {
        self.folder.within(|dir| read::each_line(dir, Window { since, after: 0 }, visit))
    }

    /// The same, where the files that hold no entry after the one numbered `after` are left out.
    pub fn read_after(&self, after: u64, visit: impl FnMut(Line) -> ControlFlow<()>) -> Result<(), Error> {
        self.folder.within(|dir| read::each_line(dir, Window { since: None, after }, visit))
    }

    /// Visits the entries, newest first. The visitor gets none for a line that is no entry.
    pub fn read_backwards(&self, mut visit: impl FnMut(Option<Entry>) -> ControlFlow<()>) -> Result<(), Error> {
        self.folder.within(|dir| backward::each_line(dir, |line| visit(Entry::parse(line))))
    }

    pub fn newest(&self) -> Result<Option<Entry>, Error> {
        let mut newest = None;
        self.read_backwards(|entry| {
            newest = entry;
            if newest.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(newest)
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
    pub fn find(&self, since: Option<SystemTime>, text: &str, visit: impl FnMut(Entry)) -> Result<(), Error> {
        self.read(since, holding(text, visit))
    }

    /// The same in the files that [`Self::read_after`] reads, which no clock can hide.
    pub fn find_after(&self, after: u64, text: &str, visit: impl FnMut(Entry)) -> Result<(), Error> {
        self.read_after(after, holding(text, visit))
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

fn holding(text: &str, mut visit: impl FnMut(Entry)) -> impl FnMut(Line) -> ControlFlow<()> {
    let quoted = Value::from(text).to_string();
    move |line| {
        let wanted = &quoted[1..quoted.len() - 1];
        if str::from_utf8(line.bytes).is_ok_and(|line| line.contains(wanted))
            && let Some(entry) = line.entry()
        {
            visit(entry);
        }
        ControlFlow::Continue(())
    }
}
