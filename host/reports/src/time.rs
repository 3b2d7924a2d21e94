//! Times as people write them after `--since` and `--until`.

use callgate_core::progress::{day_of, local_start};
use jiff::{Span, SpanRelativeTo, Timestamp};

#[derive(Debug, thiserror::Error)]
#[error("write a date (2026-12-25), a timestamp (2026-12-25T10:00:00Z) or an age (2h)")]
pub struct BadTime;

/// A timestamp, the start of a local date, or an age.
pub fn parse(text: &str) -> Result<Timestamp, BadTime> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    start_of_date(text).map(local_start).or_else(|| ago(text)).ok_or(BadTime)
}

/// A day as a report's rows give it. A date stands as it is, and any other time gives its local day.
pub fn parse_day(text: &str) -> Result<String, BadTime> {
    match start_of_date(text) {
        Some(start) => Ok(start.to_string().chars().take(10).collect()),
        None => parse(text).map(day_of),
    }
}

/// In UTC.
fn start_of_date(text: &str) -> Option<Timestamp> {
    format!("{text}T00:00:00Z").parse().ok()
}

fn ago(text: &str) -> Option<Timestamp> {
    let span: Span = text.parse().ok()?;
    let age = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Timestamp::now().checked_sub(age).ok()
}

/// Whether a transcript's time, in milliseconds, is at or after `since`.
pub(crate) fn is_since(milliseconds: u64, since: Option<Timestamp>) -> bool {
    since.is_none_or(|since| i128::from(milliseconds) >= i128::from(since.as_millisecond()))
}
