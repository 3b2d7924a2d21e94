//! What the ledger holds of a session's usage, and what it lacks.
//!
//! A server adds entries up. So what is noted is always the difference between the session's figures and that sum,
//! whichever engine has read the transcript, and however it counts the turns.

use std::collections::BTreeMap;

use callgate_core::entry::Spent;
use callgate_core::progress::{Usage, json};
use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::measured::{Measured, row_name};

/// The sum of a session's entries, for each day and model.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Noted(BTreeMap<String, Amount>);

/// A turn, or what a row has beyond its turns: counts that rose later, a new price, or a total that the agent stated.
struct Part<'a> {
    time: u64,
    model: &'a str,
    amount: Amount,
    whole: &'a Usage,
}

/// Whose entries are made.
pub(super) struct Origin<'a> {
    pub(super) session: &'a str,
    pub(super) agent: &'a str,
    pub(super) person: Option<&'a str>,
    pub(super) repository: Option<&'a str>,
    /// What each id starts with.
    pub(super) prefix: &'a str,
}

impl Noted {
    pub(crate) fn add(&mut self, spent: &Spent) {
        let row = self.0.entry(row_name(&spent.at, &spent.model)).or_default();
        *row = row.plus(Amount::of(&spent.usage));
    }

    /// The entries that bring the ledger up to `measured`, oldest first. Nothing is ever taken back.
    pub(super) fn missing(&self, measured: &Measured, origin: &Origin) -> Vec<Spent> {
        let mut sum = self.0.values().copied().fold(Amount::default(), Amount::plus);
        // Another engine may put the same usage into other rows.
        let whole = measured.rows.values().map(|row| row.amount).fold(Amount::default(), Amount::plus);
        let mut entries = Vec::new();
        for part in self.parts_of(measured) {
            let amount = part.amount.at_most(whole.minus(sum));
            if amount.is_nothing() {
                continue;
            }
            entries.push(Spent {
                id: format!("{}:{}", origin.prefix, place(sum, amount)),
                session: origin.session.into(),
                agent: origin.agent.into(),
                person: origin.person.map(Into::into),
                repository: origin.repository.map(Into::into),
                at: json::time(part.time),
                model: part.model.into(),
                usage: amount.as_part_of(part.whole),
            });
            sum = sum.plus(amount);
        }
        entries
    }

    fn parts_of<'a>(&self, measured: &'a Measured) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        for (name, row) in &measured.rows {
            let noted = self.0.get(name).copied().unwrap_or_default();
            let mut gain = row.amount.minus(noted);
            for turn in row.turns.iter().skip(noted.turns as usize) {
                let amount = Amount::of(&turn.usage).at_most(gain);
                gain = gain.minus(amount);
                parts.push(Part { time: turn.time, model: &row.model, amount, whole: &turn.usage });
            }
            parts.push(Part { time: row.last_time(), model: &row.model, amount: gain, whole: &row.usage });
        }
        parts.sort_by_key(|part| part.time);
        parts
    }
}

/// It follows from the figures alone, so a machine that has lost its ledger gives a turn the same id again.
fn place(before: Amount, amount: Amount) -> String {
    if amount.turns > 0 {
        return before.turns.to_string();
    }
    let after = before.plus(amount);
    format!("{}+{}+{:.10}", after.turns, after.total, after.usd)
}
