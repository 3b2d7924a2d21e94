//! What tokens cost.
//!
//! A table is text, so that a hook finds one row without reading the others. A row is a model and
//! its rates in US dollars for a million tokens: `input`, `output`, `read`, `write` and `write_1h`.
//! `@200` marks the rate of a request with over 200,000 tokens of input, and `/priority` that of a
//! service tier. `fast` and `us` multiply the whole.

mod import;

pub use self::import::compile_prices;
use crate::stream::{Request, Service};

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
    service: Service,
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
        let (name, service) = name.split_once('/').unwrap_or((name, ""));
        let (name, above) = name.split_once('@').unwrap_or((name, "0"));
        match name {
            "fast" => price.fast = Some(usd),
            "us" => price.us = Some(usd),
            _ => price.rates.push(Rate {
                kind: Kind::named(name)?,
                above: (above.parse::<f64>().ok()? * 1e3) as u64,
                service: Service::named(service.as_bytes()),
                usd,
            }),
        }
    }
    Some(price)
}

/// A model's name without a context size in brackets, or a final date.
pub(crate) fn undated(model: &str) -> &str {
    let model = model.split_once('[').map_or(model, |(name, _)| name);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let compact = model.rsplit_once(['-', '@']).filter(|(_, end)| {
        let (date, version) = end.split_once('v').unwrap_or((end, "1"));
        date.len() == 8 && is_digits(date) && is_digits(version)
    });
    let dashed = || {
        let (name, date) = model.split_at_checked(model.len().checked_sub(11)?)?;
        date.bytes()
            .zip(*b"-0000-00-00")
            .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
            .then_some(name)
    };
    compact.map(|(name, _)| name).or_else(dashed).unwrap_or(model)
}

impl Price {
    /// Looks in a user's table, and then in the built-in one.
    pub(crate) fn of(model: &str, own: Option<&str>) -> Option<Self> {
        let bare = model.rsplit_once('/').map_or(model, |(_, name)| name);
        // Copilot writes `claude-haiku-4.5`.
        let dashed = if bare.starts_with("claude-") { bare.replace('.', "-") } else { bare.into() };
        let slow = ["-high-fast", "-medium-fast", "-low-fast", "-fast"].iter().find_map(|end| dashed.strip_suffix(end));
        let within = |table: &str| {
            let fast = || {
                let price = row(table, slow?).or_else(|| row(table, undated(slow?)))?;
                let has_rates = price.fast.is_some() || price.rates.iter().any(|rate| rate.service == Service::Fast);
                has_rates.then_some(Self { is_fast: true, ..price })
            };
            row(table, model).or_else(|| row(table, &dashed)).or_else(fast).or_else(|| row(table, undated(&dashed)))
        };
        let fallback = || Some(Self { is_fallback: true, ..row(own?, "default")? });
        own.and_then(within).or_else(|| within(BUILT_IN)).or_else(fallback)
    }

    fn rate(&self, kind: Kind, prompt: u64, service: Service) -> f64 {
        let applying = self.rates.iter().filter(|rate| {
            rate.kind == kind
                && (rate.above == 0 || prompt > rate.above)
                && [service, Service::Standard].contains(&rate.service)
        });
        let best = applying.max_by_key(|rate| (rate.service == service, rate.above)).map(|rate| rate.usd);
        best.or_else(|| Some(self.rate(kind.fallback()?, prompt, service))).unwrap_or(0.0)
    }

    /// `prompt` chooses the tier: past its bound, all of a request's tokens cost more.
    pub(crate) fn cost(&self, request: &Request, prompt: u64) -> f64 {
        let Request { counts, service, in_us, .. } = *request;
        let service = if self.is_fast { Service::Fast } else { service };
        let long = counts.write_1h.min(counts.write);
        let tokens = [
            (Kind::Input, counts.input),
            (Kind::Output, counts.output),
            (Kind::Read, counts.read),
            (Kind::Write, counts.write - long),
            (Kind::Write1h, long),
        ];
        let sum: f64 = tokens.into_iter().map(|(kind, count)| count as f64 * self.rate(kind, prompt, service)).sum();
        let factors = [self.fast.filter(|_| service == Service::Fast), self.us.filter(|_| in_us)];
        sum * factors.into_iter().flatten().product::<f64>() / 1e6
    }
}
