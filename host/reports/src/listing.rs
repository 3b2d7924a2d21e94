//! Picks entries of the ledger.

use std::collections::VecDeque;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use callgate_core::entry::{Decided, Entry, Event};
use callgate_core::files::Stamp;
use callgate_core::ledger::{Ledger, Line};
use callgate_core::{Error, Verdict};
use jiff::Timestamp;

/// An entry must meet each part that is given.
#[derive(Default)]
pub struct Filter {
    /// Any one of these, as [`Event::verdict`] gives it.
    pub verdicts: Vec<Verdict>,
    pub agent: Option<String>,
    pub person: Option<String>,
    pub repository: Option<String>,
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
    Gap(Gap),
}

/// What a reader with a cursor cannot be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The entries with these numbers, and those between them.
    Missing { first: u64, last: u64 },
    /// The ledger ends before the cursor, which is therefore another ledger's.
    PastTheEnd { cursor: u64, newest: u64 },
}

impl Gap {
    fn between(seen: u64, next: u64) -> Option<Self> {
        let first = seen.checked_add(1)?;
        (next > first).then(|| Self::Missing { first, last: next - 1 })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing { first, last } => {
                write!(out, "entries {first} to {last} cannot be listed: they were pruned, removed or damaged")
            }
            Self::PastTheEnd { cursor, newest } => write!(
                out,
                "the ledger ends at entry {newest}, before {cursor}. If it was begun afresh, read it with --after 0"
            ),
        }
    }
}

fn fits(wanted: Option<&str>, found: Option<&str>) -> bool {
    wanted.is_none() || wanted == found
}

impl Filter {
    pub fn admits(&self, entry: &Entry) -> bool {
        (self.after == 0 || entry.seq > self.after)
            && self.admits_time(entry.time)
            && self.admits_verdict(entry.event.verdict())
            && self.admits_names(&entry.event)
            && self.admits_decision(entry.event.decision())
    }

    fn admits_time(&self, time: Option<Timestamp>) -> bool {
        self.since.is_none_or(|since| time >= Some(since)) && self.until.is_none_or(|until| time < Some(until))
    }

    fn admits_verdict(&self, verdict: Option<Verdict>) -> bool {
        self.verdicts.is_empty() || verdict.is_some_and(|verdict| self.verdicts.contains(&verdict))
    }

    fn admits_names(&self, event: &Event) -> bool {
        fits(self.agent.as_deref(), event.agent())
            && fits(self.person.as_deref(), event.person())
            && fits(self.repository.as_deref(), event.repository())
            && fits(self.session.as_deref(), event.session())
            && fits(self.task.as_deref(), event.task())
            && fits(self.rule.as_deref(), event.rule())
            && fits(self.tool.as_deref(), event.tool())
    }

    /// The parts that only a decision can meet.
    fn admits_decision(&self, decided: Option<&Decided>) -> bool {
        let call = decided.and_then(|decided| decided.call.as_ref());
        let is_observed = decided.is_some_and(|decided| decided.observed.is_some());
        let is_in = |root: &Path| call.is_some_and(|call| call.workspace.iter().any(|own| Path::new(own) == root));
        (!self.only_observed || is_observed) && self.workspace.as_deref().is_none_or(is_in)
    }
}

/// Visits the entries that the filter admits, oldest first, each line that is no entry, and each gap after its cursor.
///
/// Gives how many gaps and damaged lines there are. A last line that a crash cut short does not count, nor
/// does one before the last so many.
pub fn each<E: From<Error>>(
    ledger: &Ledger,
    filter: &Filter,
    mut visit: impl FnMut(Listed) -> Result<(), E>,
) -> Result<u64, E> {
    if filter.after > 0 {
        let newest = ledger.newest()?.map_or(0, |entry| entry.seq);
        if newest < filter.after {
            visit(Listed::Gap(Gap::PastTheEnd { cursor: filter.after, newest }))?;
            return Ok(1);
        }
    }
    let Some(entries) = from_the_end(ledger, filter)? else { return from_the_start(ledger, filter, visit) };
    for entry in entries.iter().rev() {
        visit(Listed::Entry(entry))?;
    }
    Ok(0)
}

/// The last so many, newest first. Absent if all are wanted, or if a line on the way is no entry or an entry is missing:
/// only reading from the start says which.
fn from_the_end(ledger: &Ledger, filter: &Filter) -> Result<Option<Vec<Entry>>, Error> {
    let Some(wanted) = filter.last else { return Ok(None) };
    let mut entries = Vec::new();
    let mut is_damaged = false;
    let mut oldest = None;
    ledger.read_backwards(|entry| {
        if let Some(entry) = entry.as_ref().filter(|_| filter.after > 0 && entries.len() < wanted) {
            is_damaged = oldest.replace(entry.seq).is_some_and(|next| Gap::between(entry.seq, next).is_some());
        }
        match entry {
            _ if entries.len() == wanted => return ControlFlow::Break(()),
            Some(entry) if entry.seq == filter.after => return ControlFlow::Break(()),
            Some(entry) if filter.admits(&entry) => entries.push(entry),
            Some(_) => {}
            None => is_damaged = true,
        }
        if is_damaged { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let ends_early = entries.len() < wanted && oldest.is_some_and(|next| Gap::between(filter.after, next).is_some());
    Ok((!is_damaged && !ends_early).then_some(entries))
}

fn from_the_start<E: From<Error>>(
    ledger: &Ledger,
    filter: &Filter,
    mut visit: impl FnMut(Listed) -> Result<(), E>,
) -> Result<u64, E> {
    let mut damaged = 0;
    let mut latest = VecDeque::new();
    let mut seen = filter.after;
    let mut take = |line: Line| {
        let Some(entry) = line.entry() else {
            damaged += u64::from(!line.is_torn);
            return visit(Listed::Unreadable(&line));
        };
        if let Some(gap) = Gap::between(seen, entry.seq).filter(|_| filter.after > 0) {
            damaged += 1;
            visit(Listed::Gap(gap))?;
        }
        seen = seen.max(entry.seq);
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

    /// Visits the new entries that the filter admits, oldest first, and each gap among them. In a ledger that was begun
    /// afresh, all are new, and the filter's `after` no longer applies.
    pub fn gained<E: From<Error>>(
        &mut self,
        filter: &mut Filter,
        mut visit: impl FnMut(Listed) -> Result<(), E>,
    ) -> Result<(), E> {
        let mark = self.ledger.mark();
        if mark == self.mark {
            return Ok(());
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
            self.last = None;
        }
        for entry in entries.into_iter().rev() {
            let seen = self.last.as_ref().map_or(0, |last| last.seq);
            if let Some(gap) = Gap::between(seen.max(filter.after), entry.seq) {
                visit(Listed::Gap(gap))?;
            }
            if filter.admits(&entry) {
                visit(Listed::Entry(&entry))?;
            }
            self.last = Some(entry);
        }
        Ok(())
    }
}
