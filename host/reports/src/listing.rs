//! Picks entries of the ledger.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use callgate_core::entry::{Decided, Entry, Event};
use callgate_core::files::Stamp;
use callgate_core::ledger::{Ledger, Line};
use callgate_core::{Error, Verdict};
use jiff::Timestamp;

/// An entry must meet each part that is given.
pub struct Filter {
    /// Any one of these.
    pub verdicts: Vec<Verdict>,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub task: Option<String>,
    pub rule: Option<String>,
    pub tool: Option<String>,
    /// An absolute path.
    pub workspace: Option<PathBuf>,
    pub since: Option<Timestamp>,
    /// This time itself is left out.
    pub until: Option<Timestamp>,
    /// Only entries with a higher number than this.
    pub after: u64,
    /// Only calls that observe mode would have decided otherwise.
    pub only_observed: bool,
    /// Only the last so many of those that meet the rest.
    pub last: Option<usize>,
}

pub enum Listed<'a> {
    Entry(&'a Entry),
    /// A line that is no entry.
    Unreadable(&'a Line<'a>),
}

fn fits(wanted: Option<&str>, found: Option<&str>) -> bool {
    wanted.is_none() || wanted == found
}

impl Filter {
    fn admits(&self, entry: &Entry) -> bool {
        (self.after == 0 || entry.seq > self.after)
            && self.admits_time(entry.time)
            && self.admits_names(&entry.event)
            && self.admits_decision(entry.event.decision())
    }

    fn admits_time(&self, time: Option<Timestamp>) -> bool {
        self.since.is_none_or(|since| time >= Some(since)) && self.until.is_none_or(|until| time < Some(until))
    }

    fn admits_names(&self, event: &Event) -> bool {
        fits(self.agent.as_deref(), event.agent())
            && fits(self.session.as_deref(), event.session())
            && fits(self.task.as_deref(), event.task())
            && fits(self.rule.as_deref(), event.rule())
            && fits(self.tool.as_deref(), event.tool())
    }

    /// The parts that only a decision can meet.
    fn admits_decision(&self, decided: Option<&Decided>) -> bool {
        let call = decided.and_then(|decided| decided.call.as_ref());
        let has_verdict = decided.is_some_and(|decided| self.verdicts.contains(&decided.verdict));
        let is_observed = decided.is_some_and(|decided| decided.observed.is_some());
        let is_in = |root: &Path| call.is_some_and(|call| call.workspace.iter().any(|own| Path::new(own) == root));
        (self.verdicts.is_empty() || has_verdict)
            && (!self.only_observed || is_observed)
            && self.workspace.as_deref().is_none_or(is_in)
    }
}

/// Visits the entries that the filter admits, oldest first, and each line that is no entry.
///
/// Gives how many lines are damaged. A last line that a crash cut short is not, nor is one before the last so many.
pub fn each<E: From<Error>>(
    ledger: &Ledger,
    filter: &Filter,
    mut visit: impl FnMut(Listed) -> Result<(), E>,
) -> Result<u64, E> {
    let Some(entries) = from_the_end(ledger, filter)? else { return from_the_start(ledger, filter, visit) };
    for entry in entries.iter().rev() {
        visit(Listed::Entry(entry))?;
    }
    Ok(0)
}

/// The last so many, newest first. Absent if all are wanted, or if a line on the way is no entry: only reading from the
/// start gives that line's number.
fn from_the_end(ledger: &Ledger, filter: &Filter) -> Result<Option<Vec<Entry>>, Error> {
    let Some(wanted) = filter.last else { return Ok(None) };
    let mut entries = Vec::new();
    let mut is_damaged = false;
    ledger.read_backwards(|entry| {
        match entry {
            _ if entries.len() == wanted => return ControlFlow::Break(()),
            Some(entry) if entry.seq == filter.after => return ControlFlow::Break(()),
            Some(entry) if filter.admits(&entry) => entries.push(entry),
            Some(_) => {}
            None => is_damaged = true,
        }
        if is_damaged { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok((!is_damaged).then_some(entries))
}

fn from_the_start<E: From<Error>>(
    ledger: &Ledger,
    filter: &Filter,
    mut visit: impl FnMut(Listed) -> Result<(), E>,
) -> Result<u64, E> {
    let mut damaged = 0;
    let mut latest = VecDeque::new();
    let mut take = |line: Line| {
        let Some(entry) = line.entry() else {
            damaged += u64::from(!line.is_torn);
            return visit(Listed::Unreadable(&line));
        };
        if !filter.admits(&entry) {
            return Ok(());
        }
        let Some(last) = filter.last else { return visit(Listed::Entry(&entry)) };
        latest.push_back(entry);
        if latest.len() > last {
            latest.pop_front();
        }
        Ok(())
    };
    let mut taken = Ok(());
    ledger.read_after(filter.after, |line| {
        taken = take(line);
        if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    taken?;
    for entry in &latest {
        visit(Listed::Entry(entry))?;
    }
    Ok(damaged)
}

/// Gives the entries that a ledger gains.
pub struct Follower<'a> {
    ledger: &'a Ledger,
    mark: Option<Stamp>,
    /// The newest that has been seen.
    last: Option<Entry>,
}

impl<'a> Follower<'a> {
    pub fn from_now(ledger: &'a Ledger) -> Result<Self, Error> {
        let mark = ledger.mark();
        Ok(Self { ledger, mark, last: ledger.newest()? })
    }

    /// Whether an entry is still to come from [`Self::gained`].
    pub fn awaits(&self, entry: &Entry) -> bool {
        self.last.as_ref().is_none_or(|last| entry.seq > last.seq)
    }

    /// The new entries that the filter admits, oldest first. In a ledger that was begun afresh, all are new, and
    /// the filter's `after` no longer applies.
    pub fn gained(&mut self, filter: &mut Filter) -> Result<Vec<Entry>, Error> {
        let mark = self.ledger.mark();
        if mark == self.mark {
            return Ok(Vec::new());
        }
        self.mark = mark;
        let mut entries = Vec::new();
        self.ledger.read_backwards(|entry| {
            if entry.as_ref().zip(self.last.as_ref()).is_some_and(|(entry, last)| entry.hash == last.hash) {
                return ControlFlow::Break(());
            }
            entries.extend(entry);
            ControlFlow::Continue(())
        })?;
        if entries.last().is_some_and(|oldest| !self.awaits(oldest)) {
            filter.after = 0;
        }
        if let Some(newest) = entries.first() {
            self.last = Some(newest.clone());
        }
        Ok(entries.into_iter().rev().filter(|entry| filter.admits(entry)).collect())
    }
}
