//! A session's tokens and cost, by day and model.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::timestamp;
use crate::models::undated;
use crate::prices::Price;
use crate::stream::{Counts, Request, Tier, Total};
use crate::wit::progress::{Row, Turn, Usage};

#[derive(Clone, Copy)]
struct Cost {
    usd: f64,
    /// The price is the table's default, and not the model's own.
    is_fallback: bool,
}

/// Why a request has no cost.
#[derive(Clone, Copy)]
enum Unpriced {
    Model,
    Tier,
}

/// An agent that knows no price says zero.
fn is_plausible(usd: &f64) -> bool {
    (1e-12..1e12).contains(usd)
}

/// Looks each model up once.
pub(super) struct Pricer {
    tables: Vec<String>,
    known: RefCell<BTreeMap<String, Option<Price>>>,
}

impl Pricer {
    pub(super) fn new(own: Option<String>) -> Self {
        Self { tables: own.into_iter().collect(), known: RefCell::default() }
    }

    pub(super) fn add(&mut self, table: String) {
        self.tables.push(table);
        self.known.get_mut().clear();
    }

    fn cost(&self, request: &Request) -> Result<Cost, Unpriced> {
        let mut known = self.known.borrow_mut();
        if !known.contains_key(&request.model) {
            known.insert(request.model.clone(), Price::of(&request.model, &self.tables));
        }
        match known.get(&request.model).and_then(Option::as_ref) {
            // For a model that no table knows, the agent's own figure is better than none.
            None => request.usd.filter(is_plausible).map(|usd| Cost { usd, is_fallback: false }).ok_or(Unpriced::Model),
            Some(price) if !price.covers(&request.tier) => Err(Unpriced::Tier),
            Some(price) => Ok(Cost { usd: price.cost(request), is_fallback: price.is_fallback }),
        }
    }
}

/// Some requests to one model.
#[derive(Clone, Default, Deserialize, Serialize)]
struct Tally {
    /// For a row, the start of its day in local time.
    time: u64,
    model: String,
    /// Standard, unless the model has a price and lacks one for this tier.
    unpriced_tier: Tier,
    counts: Counts,
    turns: u64,
    usd: Option<f64>,
    is_fallback: bool,
}

impl Tally {
    fn add(&mut self, counts: Counts, turns: u64, cost: Option<Cost>) {
        self.counts = self.counts.with(counts, u64::saturating_add);
        self.turns = self.turns.saturating_add(turns);
        if let Some(Cost { usd, is_fallback }) = cost {
            self.usd = Some(self.usd.unwrap_or(0.0) + usd);
            self.is_fallback = is_fallback;
        }
    }

    fn take_back(&mut self, charge: &Charge) {
        self.counts = self.counts.with(charge.counts, u64::saturating_sub);
        self.turns = self.turns.saturating_sub(1);
        self.usd = self.usd.map(|usd| (usd - charge.usd).max(0.0));
    }

    fn name(&self) -> String {
        let model = if self.model.is_empty() { "unknown" } else { &self.model };
        if self.unpriced_tier.is_standard() { model.into() } else { format!("{model} ({})", self.unpriced_tier.name()) }
    }

    fn usage(&self) -> Usage {
        let Counts { input, read, write, output, .. } = self.counts;
        let named = |is: bool| is.then(|| self.name()).into_iter().collect();
        // No tokens cost nothing, at any price.
        let usd = self.usd.or((self.counts == Counts::default()).then_some(0.0));
        Usage {
            input,
            cache_read: read,
            cache_write: write,
            output,
            total: self.counts.total(),
            turns: self.turns,
            cost_usd: usd.map(rounded),
            unpriced: named(usd.is_none()),
            fallback: named(self.is_fallback),
        }
    }
}

/// Drops the noise that adding doubles leaves, far below the price of one token.
fn rounded(usd: f64) -> f64 {
    if usd < 1e3 { (usd * 1e12).round() / 1e12 } else { usd }
}

pub(super) fn sum<'a>(parts: impl Iterator<Item = &'a Usage>) -> Usage {
    let mut all = Tally::default().usage();
    for part in parts {
        for (ours, theirs) in [
            (&mut all.input, part.input),
            (&mut all.cache_read, part.cache_read),
            (&mut all.cache_write, part.cache_write),
            (&mut all.output, part.output),
            (&mut all.total, part.total),
            (&mut all.turns, part.turns),
        ] {
            *ours = ours.saturating_add(theirs);
        }
        all.cost_usd = all.cost_usd.map(|usd| usd + part.cost_usd.unwrap_or(0.0));
        all.unpriced.extend_from_slice(&part.unpriced);
        all.fallback.extend_from_slice(&part.fallback);
    }
    for models in [&mut all.unpriced, &mut all.fallback] {
        models.sort();
        models.dedup();
    }
    Usage { cost_usd: all.cost_usd.filter(|usd| *usd > 0.0 || all.unpriced.is_empty()).map(rounded), ..all }
}

/// What one request has added to a session.
#[derive(Deserialize, Serialize)]
pub(super) struct Charge {
    row: usize,
    turn: Option<usize>,
    counts: Counts,
    usd: f64,
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Spent {
    rows: Vec<Tally>,
    turns: Vec<Tally>,
    /// The agent's own totals, each with its day.
    totals: Vec<(u64, Total)>,
}

fn row_at(rows: &mut Vec<Tally>, day: u64, model: &str, unpriced_tier: &Tier) -> usize {
    let is_it = |row: &Tally| row.time == day && row.model == model && row.unpriced_tier == *unpriced_tier;
    rows.iter().rposition(is_it).unwrap_or_else(|| {
        rows.push(Tally { time: day, model: model.into(), unpriced_tier: unpriced_tier.clone(), ..Tally::default() });
        rows.len() - 1
    })
}

fn counted<'a>(rows: impl Iterator<Item = &'a Tally>) -> Tally {
    let mut all = Tally::default();
    for row in rows {
        all.add(row.counts, row.turns, None);
    }
    all
}

impl Spent {
    /// With a `time`, the request also gets a record of its own.
    pub(super) fn charge(&mut self, request: &Request, day: u64, time: Option<u64>, pricer: &Pricer) -> Charge {
        let turn = time.map(|time| {
            self.turns.push(Tally { time, ..Tally::default() });
            self.turns.len() - 1
        });
        self.enter(request, day, turn, pricer)
    }

    /// Adds a request to its row, and makes it all that its own record holds.
    fn enter(&mut self, request: &Request, day: u64, turn: Option<usize>, pricer: &Pricer) -> Charge {
        let cost = pricer.cost(request);
        let unpriced_tier = if matches!(cost, Err(Unpriced::Tier)) { request.tier.clone() } else { Tier::default() };
        let row = row_at(&mut self.rows, day, &request.model, &unpriced_tier);
        self.rows[row].add(request.counts, 1, cost.ok());
        if let Some(record) = turn.and_then(|turn| self.turns.get_mut(turn)) {
            *record = Tally { time: record.time, model: request.model.clone(), unpriced_tier, ..Tally::default() };
            record.add(request.counts, 1, cost.ok());
        }
        Charge { row, turn, counts: request.counts, usd: cost.map_or(0.0, |cost| cost.usd) }
    }

    /// Takes a request again. Its early lines can hold placeholders, so the largest counts stand, with the model and
    /// tier of the line that gave them.
    pub(super) fn raise(&mut self, charge: &mut Charge, mut request: Request, pricer: &Pricer) {
        let counts = charge.counts.with(request.counts, u64::max);
        // Input that turns out to be cached moves from one count to another.
        let cached = counts.read.saturating_add(counts.write);
        request.counts = Counts { input: counts.input.min(counts.prompt.saturating_sub(cached)), ..counts };
        let Some(row) = self.rows.get_mut(charge.row).filter(|_| request.counts != charge.counts) else { return };
        if request.model.is_empty() {
            request.model.clone_from(&row.model);
        }
        row.take_back(charge);
        let day = row.time;
        *charge = self.enter(&request, day, charge.turn, pricer);
    }

    pub(super) fn report(&mut self, total: Total, day: u64) {
        match self.totals.iter_mut().find(|(_, known)| known.run == total.run && known.model == total.model) {
            Some((_, known)) if known.counts.total() > total.counts.total() => {}
            Some(known) => *known = (day, total),
            None => self.totals.push((day, total)),
        }
    }

    fn stated(&self, is_wanted: impl Fn(&Total) -> bool) -> Counts {
        let totals = self.totals.iter().filter(|(_, total)| is_wanted(total));
        totals.fold(Counts::default(), |all, (_, total)| all.with(total.counts, u64::saturating_add))
    }

    /// Takes the session's whole total. What that has gained goes to this day, and to the model that it names.
    pub(super) fn reach(&mut self, whole: Total, day: u64) {
        let gained = whole.counts.with(self.stated(|_| true), u64::saturating_sub);
        match self.totals.iter_mut().find(|(known_day, known)| *known_day == day && known.model == whole.model) {
            Some((_, known)) => known.counts = known.counts.with(gained, u64::saturating_add),
            None => self.totals.push((day, Total { counts: gained, ..whole })),
        }
    }

    /// Without the total of another session, which its own began with. Absent if it cannot have.
    pub(super) fn beyond(&self, earlier: &Self) -> Option<Self> {
        let mut inherited = earlier.stated(|_| true);
        let mut totals = self.totals.clone();
        for (_, total) in &mut totals {
            let shared = total.counts.with(inherited, u64::min);
            total.counts = total.counts.with(shared, u64::saturating_sub);
            inherited = inherited.with(shared, u64::saturating_sub);
        }
        (inherited == Counts::default()).then(|| Self { rows: self.rows.clone(), turns: Vec::new(), totals })
    }

    /// The requests, topped up to the agent's own totals. So a stream that shows both, or a stream
    /// and a transcript of one session, count once.
    pub(super) fn rows(&self, pricer: &Pricer) -> Vec<Row> {
        let mut rows: Vec<Tally> = self.rows.iter().filter(|row| row.turns > 0).cloned().collect();
        for (day, total) in &self.totals {
            let is_alike = |model: &str| undated(model) == undated(&total.model);
            let shown = counted(rows.iter().filter(|row| is_alike(&row.model)));
            // The totals can name a model otherwise than the requests do, or not at all.
            let left = self.stated(|_| true).with(counted(rows.iter()).counts, u64::saturating_sub);
            let counts = self
                .stated(|other| is_alike(&other.model))
                .with(shown.counts, u64::saturating_sub)
                .with(left, u64::min)
                .with(total.counts, u64::min);
            let model = rows.iter().find(|row| is_alike(&row.model)).map_or(&total.model, |row| &row.model).clone();
            let request = Request { model, counts, context: Some(0), ..Request::default() };
            if counts != Counts::default() {
                let turns = total.requests.saturating_sub(shown.turns).max(u64::from(counts.prompt > 0));
                let row = row_at(&mut rows, *day, &request.model, &Tier::default());
                rows[row].add(counts, turns, pricer.cost(&request).ok());
            }
            // As for a request, the agent's own figure stands where no table has one.
            let whole = counted(rows.iter().filter(|row| is_alike(&row.model))).counts.total();
            if let Some(usd) = total.usd.filter(|usd| is_plausible(usd) && whole > 0 && whole == total.counts.total()) {
                for row in rows.iter_mut().filter(|row| row.usd.is_none() && is_alike(&row.model)) {
                    row.usd = Some(usd * row.counts.total() as f64 / whole as f64);
                }
            }
        }
        let day = |row: &Tally| timestamp(row.time).to_string().chars().take(10).collect();
        rows.iter().map(|row| Row { day: day(row), model: row.name(), usage: row.usage() }).collect()
    }

    pub(super) fn turns(&self) -> Vec<Turn> {
        let publish = |(sequence, turn): (u64, &Tally)| Turn {
            sequence,
            time: turn.time,
            model: turn.name(),
            usage: turn.usage(),
        };
        (1..).zip(&self.turns).map(publish).collect()
    }
}
