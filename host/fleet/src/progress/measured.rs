//! One session's usage, by day and model.

use std::collections::BTreeMap;

use callgate_core::progress::{Session, Turn, Usage, json};
use callgate_core::text;
use jiff::Timestamp;

use super::amount::Amount;

const DAY_MILLISECONDS: u64 = 86_400_000;

pub(super) struct Row {
    pub(super) model: String,
    pub(super) amount: Amount,
    /// It says whether the model has a price.
    pub(super) usage: Usage,
    pub(super) turns: Vec<Turn>,
    /// The last time on its day at which the session was active.
    updated: u64,
}

impl Row {
    pub(super) fn last_time(&self) -> u64 {
        self.turns.last().map_or(self.updated, |turn| turn.time)
    }
}

#[derive(Default)]
pub(super) struct Measured {
    pub(super) rows: BTreeMap<String, Row>,
}

/// `time` starts with the day, in UTC.
pub(super) fn row_name(time: &str, model: &str) -> String {
    format!("{} {model}", text::start(time, "YYYY-MM-DD".len()))
}

fn end_of(day: &str) -> u64 {
    let start = format!("{day}T00:00:00Z").parse::<Timestamp>().unwrap_or_default();
    start.as_millisecond().unsigned_abs() + DAY_MILLISECONDS - 1
}

impl Measured {
    /// `before` is what other transcripts had given the session.
    pub(super) fn add(&mut self, session: &Session, before: Option<&Session>) {
        for new in &session.rows {
            let row = self.rows.entry(row_name(&new.day, &new.model)).or_insert_with(|| Row {
                model: new.model.clone(),
                amount: Amount::default(),
                usage: new.usage.clone(),
                turns: Vec::new(),
                updated: session.updated.min(end_of(&new.day)),
            });
            row.amount = row.amount.plus(Amount::of(&new.usage));
        }
        for old in before.into_iter().flat_map(|before| &before.rows) {
            if let Some(row) = self.rows.get_mut(&row_name(&old.day, &old.model)) {
                row.amount = row.amount.minus(Amount::of(&old.usage));
            }
        }
        for turn in session.turns.iter().skip(before.map_or(0, |before| before.turns.len())) {
            if let Some(row) = self.rows.get_mut(&row_name(&json::time(turn.time), &turn.model)) {
                let place = row.turns.partition_point(|known| known.time <= turn.time);
                row.turns.insert(place, turn.clone());
            }
        }
    }

    pub(super) fn leave_out_last_turn(&mut self) {
        let latest = self.rows.values_mut().max_by_key(|row| row.turns.last().map(|turn| turn.time));
        if let Some(row) = latest
            && let Some(turn) = row.turns.pop()
        {
            row.amount = row.amount.minus(Amount::of(&turn.usage));
        }
    }
}
