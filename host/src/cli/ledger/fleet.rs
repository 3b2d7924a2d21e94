//! `callgate ledger show --server`.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use callgate_core::Error;
use callgate_core::entry::Entry;
use callgate_core::gate::is_outage;
use callgate_core::text::printable;
use callgate_fleet::wire::{Fields, Stored};
use callgate_fleet::{Operator, Start, Wanted};
use callgate_reports::listing::Filter;

use super::printer::Printer;
use crate::cli::output;

const POLL: Duration = Duration::from_secs(1);

pub(super) struct Reader<'a> {
    server: &'a Operator,
    wanted: Wanted,
    /// The parts of the filter that the server cannot search by.
    rest: Filter,
    /// The id of the last entry that has been read.
    cursor: u64,
    last: Option<usize>,
}

impl<'a> Reader<'a> {
    /// `fields` has what only a server can be asked for.
    pub(super) fn new(server: &'a Operator, filter: Filter, fields: Fields) -> Self {
        let fields = Fields {
            verdict: if let [only] = filter.verdicts[..] { only.to_string() } else { String::new() },
            agent: filter.agent.unwrap_or_default(),
            session: filter.session.unwrap_or_default(),
            task: filter.task.unwrap_or_default(),
            rule: filter.rule.unwrap_or_default(),
            person: filter.person.unwrap_or_default(),
            repository: filter.repository.unwrap_or_default(),
            ..fields
        };
        let Filter { verdicts, tool, workspace, only_observed, since, until, after, last, .. } = filter;
        let rest = Filter { verdicts, tool, workspace, only_observed, ..Filter::default() };
        Self { server, wanted: Wanted { fields, since, until }, rest, cursor: after, last }
    }

    fn admitted(&self, stored: &Stored) -> Option<Entry> {
        Entry::numbered(stored.id, &stored.entry).filter(|entry| self.rest.admits(entry))
    }

    /// Up to `count` of the latest, the latest first.
    fn latest(&self, count: usize) -> Result<Vec<(Entry, Stored)>, Error> {
        let mut found = Vec::new();
        let mut before = None;
        while found.len() < count {
            let mut page = self.server.entries(&self.wanted, Start::Before(before))?;
            page.retain(|stored| stored.id > self.cursor);
            let is_last_page = page.len() < Operator::PAGE;
            before = page.last().map(|oldest| oldest.id);
            found.extend(page.into_iter().filter_map(|stored| Some((self.admitted(&stored)?, stored))));
            if is_last_page {
                break;
            }
        }
        found.truncate(count);
        Ok(found)
    }

    /// Gives whether the page was full, so that another may follow at once.
    fn print_page(&mut self, page: &[Stored], printer: &mut Printer) -> Result<bool> {
        for stored in page {
            if let Some(entry) = self.admitted(stored) {
                printer.write(&entry, Some(stored))?;
            }
            self.cursor = stored.id;
        }
        printer.flush()?;
        Ok(page.len() == Operator::PAGE)
    }

    fn next_page(&self) -> Result<Vec<Stored>, Error> {
        self.server.entries(&self.wanted, Start::After(self.cursor))
    }

    pub(super) fn list(mut self, printer: &mut Printer) -> Result<()> {
        let Some(count) = self.last else {
            while self.print_page(&self.next_page()?, printer)? {}
            return Ok(());
        };
        for (entry, stored) in self.latest(count)?.iter().rev() {
            printer.write(entry, Some(stored))?;
        }
        printer.flush()
    }

    /// It outlasts an outage. Any other failure ends it.
    pub(super) fn follow(mut self, printer: &mut Printer) -> Result<()> {
        // Only reading forwards misses nothing, so the last so many are read again.
        if let Some(count) = self.last {
            let latest = self.latest(count.saturating_add(1))?;
            self.cursor = latest.get(count).map_or(self.cursor, |(_, stored)| stored.id);
        }
        let mut is_away = false;
        loop {
            let page = match self.next_page() {
                Err(error) if is_outage(&error) => {
                    if !is_away {
                        output::note(&printable(&format!("{error}. Trying again")));
                    }
                    is_away = true;
                    Vec::new()
                }
                page => {
                    is_away = false;
                    page?
                }
            };
            if !self.print_page(&page, printer)? {
                thread::sleep(POLL);
            }
        }
    }
}
