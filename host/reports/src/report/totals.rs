//! A report, and its sums.

use std::collections::BTreeMap;

use callgate_core::progress::{self, Session, Usage};

use super::decisions::Decisions;
use super::problems::Problem;

pub struct Report {
    pub sessions: Vec<Session>,
    /// Of the one session, if there is only one.
    pub decisions: Option<Decisions>,
    /// The date and source of the list prices.
    pub prices: String,
    pub(super) problems: Vec<Problem>,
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

impl Report {
    pub fn total(&self) -> Usage {
        progress::sum(self.sessions.iter().map(|session| &session.usage))
    }

    /// The lines that look like usage, and are not counted.
    pub fn uncounted_lines(&self) -> u64 {
        self.problems.iter().map(|problem| problem.uncounted_lines).fold(0, u64::saturating_add)
    }

    /// The files that could not be read, or not to their end.
    pub fn unread_files(&self) -> u64 {
        self.problems.iter().filter(|problem| problem.error.is_some()).count() as u64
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
            groups.push(Group { name, usage: progress::sum(parts) });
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
