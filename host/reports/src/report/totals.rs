//! A report, and its sums.

use std::collections::BTreeMap;

use callgate_core::progress::{Reader, Session, Usage};
use serde::Serialize;

use super::decisions::Decisions;
use super::usage;

pub struct Report {
    pub sessions: Vec<Session>,
    /// Of the one session, if there is only one.
    pub decisions: Option<Decisions>,
    /// The date and source of the built-in prices.
    pub prices: String,
    pub(super) problems: Vec<Problem>,
}

/// A file that was not read in full.
#[derive(Serialize)]
pub(super) struct Problem {
    file: String,
    error: Option<String>,
    broken_lines: u64,
    first_broken: Option<u64>,
    unfinished: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Day,
    Model,
    Project,
}

pub struct Group<'a> {
    pub name: &'a str,
    pub usage: Usage,
}

impl Problem {
    pub(super) fn all_of(reader: &Reader) -> Vec<Self> {
        let mut problems = Vec::new();
        for (path, reading) in &reader.readings {
            let mut problem = Self {
                file: path.to_string_lossy().into(),
                error: reader.fault(path).map(String::from),
                broken_lines: 0,
                first_broken: None,
                unfinished: false,
            };
            if let Ok(reading) = reading {
                problem.broken_lines = reading.broken;
                problem.first_broken = reading.first_broken;
                problem.unfinished = reading.unfinished;
            }
            if problem.error.is_some() || problem.broken_lines > 0 || problem.unfinished {
                problems.push(problem);
            }
        }
        problems
    }
}

impl Report {
    pub fn total(&self) -> Usage {
        usage::sum(self.sessions.iter().map(|session| &session.usage))
    }

    /// Days come in their order. Of the others, the most costly comes first.
    pub fn groups(&self, grouping: Grouping) -> Vec<Group<'_>> {
        let mut parts = BTreeMap::<&str, Vec<&Usage>>::new();
        for session in &self.sessions {
            for row in &session.rows {
                let name = match grouping {
                    Grouping::Day => &row.day,
                    Grouping::Model => &row.model,
                    Grouping::Project => &session.project,
                };
                parts.entry(name).or_default().push(&row.usage);
            }
        }
        let mut groups = Vec::new();
        for (name, parts) in parts {
            groups.push(Group { name, usage: usage::sum(parts) });
        }
        if grouping != Grouping::Day {
            let cost = |group: &Group| group.usage.cost_usd.unwrap_or(0.0);
            groups.sort_by(|one, other| cost(other).total_cmp(&cost(one)));
        }
        groups
    }

    /// Up to `count` of the sessions that were active last, oldest first.
    pub fn latest_sessions(&self, count: usize) -> Vec<&Session> {
        let mut sessions: Vec<&Session> = self.sessions.iter().collect();
        sessions.sort_by_key(|session| session.updated);
        sessions.split_off(sessions.len().saturating_sub(count))
    }
}
