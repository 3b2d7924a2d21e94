//! A policy's `[budget]` and its rules' `when`: what depends on a session's spend and todos.

use serde::{Deserialize, Serialize};

use super::model::{Header, Origin, View};
use super::reading::{self, File, Read, Value};
use crate::template;
use crate::wild::Fit;
use crate::wit::{Activity, Needs, Ruling, Spend, Verdict};

/// The last can be a condition, and cannot be a budget.
const MEASURES: [(&str, Measure); 7] = [
    ("session_usd", Measure::Session(Unit::Usd)),
    ("session_tokens", Measure::Session(Unit::Tokens)),
    ("session_calls", Measure::Session(Unit::Calls)),
    ("day_usd", Measure::Day(Unit::Usd)),
    ("day_tokens", Measure::Day(Unit::Tokens)),
    ("day_calls", Measure::Day(Unit::Calls)),
    ("open_todos", Measure::OpenTodos),
];

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
enum Unit {
    Usd,
    Tokens,
    Calls,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Measure {
    Session(Unit),
    Day(Unit),
    OpenTodos,
}

impl Measure {
    fn unit(self) -> Option<Unit> {
        if let Self::Session(unit) | Self::Day(unit) = self { Some(unit) } else { None }
    }

    /// The amount that is known, and why there may be more.
    fn of(self, activity: &Activity) -> (f64, Option<String>) {
        let unmeasured = || activity.unmeasured.as_deref().map(template::quote);
        let spent = |spend: &Spend, unit| match unit {
            Unit::Calls => (spend.calls as f64, None),
            Unit::Tokens => (spend.tokens as f64, unmeasured()),
            Unit::Usd if !spend.usd.is_finite() => (0.0, Some("the cost is not a number".into())),
            Unit::Usd if spend.unpriced.is_empty() => (spend.usd, unmeasured()),
            Unit::Usd => {
                let models = template::quote(&spend.unpriced.join(", "));
                let remedy = "the user can run `callgate prices update`, or add it to prices.json beside the policy";
                (spend.usd, Some(format!("the model {models} is unpriced ({remedy})")))
            }
        };
        match (self, activity.open_todos) {
            (Self::Session(unit), _) => spent(&activity.session, unit),
            (Self::Day(unit), _) => spent(&activity.day, unit),
            (Self::OpenTodos, Some(open)) => (open.into(), None),
            (Self::OpenTodos, None) => (0.0, Some("the todos cannot be read".into())),
        }
    }

    fn show(self, amount: f64) -> String {
        match self.unit() {
            Some(Unit::Usd) if amount >= 1.0 => format!("USD {amount:.2}"),
            Some(Unit::Usd) => format!("USD {amount:.4}"),
            Some(Unit::Tokens) => format!("{amount} tokens"),
            _ => format!("{amount} tool calls"),
        }
    }
}

/// One threshold of a budget.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Limit {
    measure: Measure,
    amount: f64,
    verdict: Verdict,
    /// The verdict while the amount cannot be known.
    unmeasured: Option<Verdict>,
    observe: bool,
    origin: Origin,
}

/// One test of a `when`. Both ends are included.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Bound {
    measure: Measure,
    min: f64,
    max: f64,
}

/// Where a `when` stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Rule,
    Exception,
}

impl Bound {
    /// With no activity, it is taken to let its rule match.
    pub(super) fn fit(&self, activity: Option<&Activity>, position: Position) -> Fit {
        match activity.map(|activity| self.measure.of(activity)) {
            None => (position == Position::Rule).into(),
            Some((known, None)) => (self.min..=self.max).contains(&known).into(),
            Some((least, Some(_))) if least > self.max => Fit::No,
            Some((least, Some(_))) if least >= self.min && self.max.is_infinite() => Fit::Yes,
            Some(_) => Fit::Maybe,
        }
    }
}

/// Reads a table of two numbers, such as `{ ask = 5, deny = 20 }`, of which one may be left out.
fn pair(file: &File, name: &str, value: &Value, keys: [&str; 2]) -> Read<[Option<f64>; 2]> {
    let [low, high] = keys;
    let table =
        value.get_ref().as_table().filter(|table| !table.is_empty()).ok_or_else(|| {
            file.problem(value, format!("`{name}` must be a table such as {{ {low} = 5, {high} = 20 }}"))
        })?;
    file.check_keys(table, &keys)?;
    let number = |key| {
        let read = |value| {
            let number = reading::json(value).as_f64().filter(|number| *number >= 0.0);
            number.ok_or_else(|| file.problem(value, format!("`{key}` must be a number, 0 or more")))
        };
        table.get(key).map(read).transpose()
    };
    match [number(low)?, number(high)?] {
        [Some(first), Some(second)] if first > second => {
            Err(file.problem(value, format!("in `{name}`, `{low}` is more than `{high}`")))
        }
        both => Ok(both),
    }
}

pub(super) fn bounds(file: &File, value: Option<&Value>) -> Read<Vec<Bound>> {
    let Some(table) = value.map(|value| file.table("when", value)).transpose()? else { return Ok(Vec::new()) };
    file.check_keys(table, &MEASURES.map(|(name, _)| name))?;
    let stated = MEASURES.iter().filter_map(|&(name, measure)| Some((name, measure, table.get(name)?)));
    let read = stated.map(|(name, measure, value)| {
        let [min, max] = pair(file, name, value, ["min", "max"])?;
        Ok(Bound { measure, min: min.unwrap_or(0.0), max: max.unwrap_or(f64::INFINITY) })
    });
    read.collect()
}

pub(super) fn limits(file: &File, value: Option<&Value>, source: usize) -> Read<Vec<Limit>> {
    let Some(table) = value.map(|value| file.table("budget", value)).transpose()? else { return Ok(Vec::new()) };
    let measures = &MEASURES[..MEASURES.len() - 1];
    file.check_keys(table, &measures.iter().map(|(name, _)| *name).chain(["unmeasured"]).collect::<Vec<_>>())?;
    let unmeasured =
        Some(file.verdict(table, "unmeasured")?.unwrap_or(Verdict::Ask)).filter(|said| *said >= Verdict::Ask);
    let mut limits = Vec::new();
    for &(name, measure) in measures {
        let Some(value) = table.get(name) else { continue };
        let origin = Origin { source, line: file.line(value) };
        let [ask, deny] = pair(file, name, value, ["ask", "deny"])?;
        for (amount, verdict) in [(ask, Verdict::Ask), (deny, Verdict::Deny)] {
            if let Some(amount) = amount {
                limits.push(Limit { measure, amount, verdict, unmeasured, observe: false, origin });
            }
        }
    }
    Ok(limits)
}

/// What one limit says of an activity. The strictest is the greatest, and then one that is surely reached.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Breach {
    verdict: Verdict,
    is_sure: bool,
    reason: String,
}

impl Limit {
    fn breach(&self, activity: &Activity) -> Option<Breach> {
        let (spent, doubt) = self.measure.of(activity);
        let whose = if matches!(self.measure, Measure::Day(_)) { "Today's" } else { "This session's" };
        let amount = || self.measure.show(self.amount);
        let reached = (spent >= self.amount).then(|| {
            let advice = if self.verdict == Verdict::Deny { " Stop, and tell the user what is left." } else { "" };
            let spent = self.measure.show(spent);
            let reason = format!("{whose} budget of {} is used up: {spent} so far.{advice}", amount());
            Breach { verdict: self.verdict, is_sure: true, reason }
        });
        let unmeasured = self.unmeasured.zip(doubt).map(|(verdict, why)| {
            let reason = format!("{whose} budget of {} cannot be checked: {why}.", amount());
            Breach { verdict, is_sure: false, reason }
        });
        reached.max(unmeasured)
    }
}

/// The ruling of a limit, and where the limit is written.
pub(crate) struct Reached<'a> {
    pub(crate) ruling: Ruling,
    pub(crate) source: &'a str,
    pub(crate) line: u32,
}

/// The limits of every layer. Each holds by itself, so no file can loosen another's.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Budget {
    limits: Vec<Limit>,
    counts_calls: bool,
    reads_transcripts: bool,
}

impl Budget {
    fn measure(&mut self, measure: Measure) {
        self.counts_calls = true;
        self.reads_transcripts |= measure.unit() != Some(Unit::Calls);
    }

    pub(super) fn add(&mut self, limits: &[Limit], observe: bool) {
        for limit in limits {
            self.measure(limit.measure);
            self.limits.push(Limit { observe, ..limit.clone() });
        }
    }

    pub(super) fn note(&mut self, bounds: &[Bound]) {
        bounds.iter().for_each(|bound| self.measure(bound.measure));
    }

    pub(crate) fn needs(&self) -> Needs {
        match (self.reads_transcripts, self.counts_calls) {
            (true, _) => Needs::Everything,
            (false, true) => Needs::Calls,
            (false, false) => Needs::Nothing,
        }
    }

    /// The strictest limit that applies.
    pub(crate) fn reached<'a>(&self, header: &'a Header, activity: &Activity, view: View) -> Option<Reached<'a>> {
        let counted = self.limits.iter().filter(|limit| view == View::Observed || !limit.observe);
        let breaches = counted.filter_map(|limit| Some((limit.breach(activity)?, limit.origin)));
        let (breach, origin) = breaches.max_by(|(ours, _), (theirs, _)| ours.cmp(theirs))?;
        let ruling = Ruling { verdict: breach.verdict, rule: "budget".into(), reason: breach.reason };
        Some(Reached { ruling, source: header.source_of(origin), line: origin.line })
    }
}
