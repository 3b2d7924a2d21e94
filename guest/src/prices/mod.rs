//! What tokens cost.
//!
//! A table is text, so that a hook finds one row without reading the others. A row is a model and
//! its rates in US dollars for a million tokens: `input`, `output`, `read`, `write` and `write_1h`.
//! `@200` marks the rate of a request with over 200,000 tokens of input, and `/priority` that of a
//! service tier. `fast` and `us` multiply the whole.

mod import;

pub use self::import::compile_prices;
use crate::models::spellings;
use crate::stream::{Request, Tier};

const BUILT_IN: &str = include_str!("../../prices.txt");

/// What a rate is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Input,
    Output,
    Read,
    Write,
    Write1h,
}

impl Kind {
    fn named(name: &str) -> Option<Self> {
        match name {
            "input" => Some(Self::Input),
            "output" => Some(Self::Output),
            "read" => Some(Self::Read),
            "write" => Some(Self::Write),
            "write_1h" => Some(Self::Write1h),
            _ => None,
        }
    }

    /// The kind whose rate is used when a row lacks this one.
    fn fallback(self) -> Option<Self> {
        match self {
            Self::Input | Self::Output => None,
            Self::Read | Self::Write => Some(Self::Input),
            Self::Write1h => Some(Self::Write),
        }
    }
}

/// The date and source of the built-in prices.
pub fn price_source() -> &'static str {
    BUILT_IN.lines().next().unwrap_or_default().trim_start_matches("# ")
}

struct Rate {
    kind: Kind,
    above: u64,
    tier: Tier,
    usd: f64,
}

/// One model's rates.
#[derive(Default)]
pub(crate) struct Price {
    rates: Vec<Rate>,
    fast: Option<f64>,
    us: Option<f64>,
    /// The model's name asks for the fast rates.
    is_fast: bool,
    /// It is the table's default, and not this model's own.
    pub(crate) is_fallback: bool,
}

fn row(table: &str, model: &str) -> Option<Price> {
    let key = Some(format!("\n{model} ")).filter(|_| !model.is_empty() && !model.contains([' ', '\n', '#']))?;
    let rest = table.get(memchr::memmem::find(table.as_bytes(), key.as_bytes())? + key.len()..)?;
    let mut price = Price::default();
    for (name, number) in rest.lines().next()?.split(' ').filter_map(|cell| cell.split_once('=')) {
        let usd = number.parse().ok().filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)?;
        let (name, tier) = name.split_once('/').unwrap_or((name, ""));
        let (name, above) = name.split_once('@').unwrap_or((name, "0"));
        match name {
            "fast" => price.fast = Some(usd),
            "us" => price.us = Some(usd),
            _ => price.rates.push(Rate {
                kind: Kind::named(name)?,
                above: (above.parse::<f64>().ok()? * 1e3) as u64,
                tier: Tier::named(tier),
                usd,
            }),
        }
    }
    Some(price)
}

fn listed(table: &str, model: &str) -> Option<Price> {
    let find = |model: &str| spellings(model).iter().find_map(|name| row(table, name));
    // Cursor puts the speed in the name.
    let fast = || {
        let slow =
            ["-high-fast", "-medium-fast", "-low-fast", "-fast"].iter().find_map(|end| model.strip_suffix(end))?;
        let price = find(slow).filter(|price| price.covers(&Tier::fast()))?;
        Some(Price { is_fast: true, ..price })
    };
    find(model).or_else(fast)
}

impl Price {
    /// Looks in the given tables in their order, and then in the built-in one.
    pub(crate) fn of(model: &str, tables: &[String]) -> Option<Self> {
        let given = || tables.iter().map(String::as_str);
        let fallback = || Some(Self { is_fallback: true, ..given().find_map(|table| row(table, "default"))? });
        given().chain([BUILT_IN]).find_map(|table| listed(table, model)).or_else(fallback)
    }

    /// Whether it says what a request in this tier costs.
    pub(crate) fn covers(&self, tier: &Tier) -> bool {
        let has = |kind| self.rates.iter().any(|rate| rate.kind == kind && rate.tier == *tier);
        tier.is_standard()
            || self.is_fallback
            || tier.is_fast() && self.fast.is_some()
            || has(Kind::Input) && has(Kind::Output)
    }

    fn rate(&self, kind: Kind, context: u64, tier: &Tier) -> f64 {
        let applying = self.rates.iter().filter(|rate| {
            rate.kind == kind
                && (rate.above == 0 || context > rate.above)
                && (rate.tier.is_standard() || rate.tier == *tier)
        });
        let best = applying.max_by_key(|rate| (!rate.tier.is_standard(), rate.above)).map(|rate| rate.usd);
        best.or_else(|| Some(self.rate(kind.fallback()?, context, tier))).unwrap_or(0.0)
    }

    pub(crate) fn cost(&self, request: &Request) -> f64 {
        let Request { counts, in_us, .. } = *request;
        let context = request.context.unwrap_or(counts.prompt);
        let tier = if self.is_fast { &Tier::fast() } else { &request.tier };
        let long = counts.write_1h.min(counts.write);
        let tokens = [
            (Kind::Input, counts.input),
            (Kind::Output, counts.output),
            (Kind::Read, counts.read),
            (Kind::Write, counts.write - long),
            (Kind::Write1h, long),
        ];
        let used = tokens.into_iter().filter(|&(_, count)| count > 0);
        let sum = used.fold(0.0, |sum, (kind, count)| sum + count as f64 * self.rate(kind, context, tier));
        let factors = [self.fast.filter(|_| tier.is_fast()), self.us.filter(|_| in_us)];
        sum * factors.into_iter().flatten().product::<f64>() / 1e6
    }
}
