//! What the fleet has spent, by day, person, repository and model. It is summed as entries arrive, so that no report
//! reads the ledger.

use std::collections::BTreeMap;

use callgate_core::{Error, text};
use callgate_fleet::wire::{Spend, SpendRow, Sum};
use jiff::Timestamp;

use super::Data;
use super::connection::Connection;
use super::parameter::parameters;
use super::record::{Fields, Kind, UsageFields};
use super::row::{Whole, from_row};

/// As much of a person's, a repository's or a model's name as a column keeps. PostgreSQL bounds a key's size.
pub(super) fn bounded(name: &str) -> &str {
    text::start(name, 512)
}

/// Whose a session is.
pub(super) struct Spender {
    pub(super) person: String,
    pub(super) repository: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    day: String,
    person: String,
    repository: String,
    model: String,
}

#[derive(Default)]
struct Amounts {
    input: f64,
    cache_read: f64,
    cache_write: f64,
    output: f64,
    total: f64,
    turns: f64,
    usd: f64,
    unpriced: f64,
}

impl Amounts {
    fn add(&mut self, usage: &UsageFields) {
        self.input += usage.input;
        self.cache_read += usage.cache_read;
        self.cache_write += usage.cache_write;
        self.output += usage.output;
        self.total += usage.total;
        self.turns += usage.turns;
        self.usd += usage.cost_usd;
        if !usage.unpriced.is_empty() {
            self.unpriced += usage.total;
        }
    }
}

/// The date in UTC.
pub(super) fn day_of(time: Timestamp) -> String {
    time.to_string().split('T').next().unwrap_or_default().into()
}

fn name(own: &str, of_session: Option<&String>) -> String {
    let name = if own.is_empty() { of_session.map_or("", String::as_str) } else { own };
    bounded(name).into()
}

/// What some entries add.
#[derive(Default)]
pub(super) struct Spending(BTreeMap<Key, Amounts>);

impl Spending {
    /// An entry that names no person or no repository counts for its session's.
    pub(super) fn add(&mut self, entry: &Fields, session: Option<&Spender>) {
        if entry.kind != Kind::Usage {
            return;
        }
        let key = Key {
            day: day_of(entry.happened_at()),
            person: name(&entry.person, session.map(|session| &session.person)),
            repository: name(&entry.repository, session.map(|session| &session.repository)),
            model: name(&entry.model, None),
        };
        self.0.entry(key).or_default().add(&entry.usage);
    }

    pub(super) fn store(self, connection: &mut Connection) -> Result<(), Error> {
        let sql = "INSERT INTO spend VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
            ON CONFLICT (day, person, repository, model) DO UPDATE
            SET input = spend.input + $5, cache_read = spend.cache_read + $6, cache_write = spend.cache_write + $7,
                output = spend.output + $8, total = spend.total + $9, turns = spend.turns + $10,
                usd = spend.usd + $11, unpriced = spend.unpriced + $12";
        for (Key { day, person, repository, model }, amounts) in self.0 {
            let Amounts { input, cache_read, cache_write, output, total, turns, usd, unpriced } = amounts;
            let mut row = Vec::from(parameters![day, person, repository, model]);
            row.extend(parameters![input, cache_read, cache_write, output, total, turns, usd, unpriced]);
            connection.execute(sql, &row)?;
        }
        Ok(())
    }
}

/// The sum for one value of one of the key's columns.
struct Group {
    part: String,
    name: String,
    input: Whole,
    cache_read: Whole,
    cache_write: Whole,
    output: Whole,
    total: Whole,
    turns: Whole,
    usd: f64,
    unpriced: Whole,
}
from_row!(Group { part, name, input, cache_read, cache_write, output, total, turns, usd, unpriced });

impl Group {
    fn to_row(&self) -> SpendRow {
        let sum = Sum {
            input: self.input.0,
            cache_read: self.cache_read.0,
            cache_write: self.cache_write.0,
            output: self.output.0,
            total: self.total.0,
            turns: self.turns.0,
            cost_usd: self.usd,
            unpriced_tokens: self.unpriced.0,
        };
        SpendRow { name: self.name.clone(), sum }
    }
}

fn grouped_by(column: &str) -> String {
    format!(
        "SELECT '{column}' AS part, {column} AS name, SUM(input) AS input, SUM(cache_read) AS cache_read,
            SUM(cache_write) AS cache_write, SUM(output) AS output, SUM(total) AS total, SUM(turns) AS turns,
            SUM(usd) AS usd, SUM(unpriced) AS unpriced
        FROM spend WHERE day >= $1 AND day <= $2 GROUP BY {column}"
    )
}

impl Data {
    /// From the day of `first` to the day of `last`.
    pub(crate) fn spend(&self, first: Timestamp, last: Timestamp) -> Result<Spend, Error> {
        // In one statement, the four sums agree while writers are busy.
        let parts = ["person", "repository", "model", "day"].map(grouped_by).join(" UNION ALL ");
        let sql = format!("{parts} ORDER BY usd DESC, name");
        let groups: Vec<Group> = self.database.rows(&sql, &parameters![day_of(first), day_of(last)])?;
        let rows_of = |part| Vec::from_iter(groups.iter().filter(|group| group.part == part).map(Group::to_row));
        let mut days = rows_of("day");
        days.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(Spend {
            zone: "UTC".into(),
            total: days.iter().map(|day| day.sum).fold(Sum::default(), Sum::plus),
            people: rows_of("person"),
            repositories: rows_of("repository"),
            models: rows_of("model"),
            days,
        })
    }
}
