//! Picks entries of the ledger.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use callgate_core::entry::{Decided, Entry, Event};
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
        self.admits_time(entry.time) && self.admits_names(&entry.event) && self.admits_decision(entry.event.decision())
    }

    fn admits_time(&self, time: Option<Timestamp>) -> bool {
        self.since.is_none_or(|since| time >= Some(since)) && self.until.is_none_or(|until| time < Some(until))
    }

    fn admits_names(&self, event: &Event) -> bool {
        fits(self.agent.as_deref(), event.agent())
            && fits(self.session.as_deref(), event.session())
            && fits(self.task.as_deref(), event.task())
            && fits(self.rule.as_deref(), event.rule())
    }

    /// The parts that only a decision can meet.
    fn admits_decision(&self, decided: Option<&Decided>) -> bool {
        let call = decided.and_then(|decided| decided.call.as_ref());
        let has_verdict = decided.is_some_and(|decided| self.verdicts.contains(&decided.verdict));
        let is_observed = decided.is_some_and(|decided| decided.observed.is_some());
        let is_in = |root: &Path| call.is_some_and(|call| call.workspace.iter().any(|own| Path::new(own) == root));
        (self.verdicts.is_empty() || has_verdict)
            && (!self.only_observed || is_observed)
            && fits(self.tool.as_deref(), call.map(|call| call.tool.as_str()))
            && self.workspace.as_deref().is_none_or(is_in)
    }
}

/// Visits the entries that the filter admits, oldest first, and each line that is no entry.
///
/// Gives how many lines are damaged. A last line that a crash cut short is not.
pub fn each<E: From<Error>>(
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
    ledger.read(None, |line| {
        taken = take(line);
        if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    taken?;
    for entry in &latest {
        visit(Listed::Entry(entry))?;
    }
    Ok(damaged)
}
