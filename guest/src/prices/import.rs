//! Reads the price tables that users bring.

use std::fmt::Write;

use crate::json::without_bom;
use crate::stream::{Json, Tape};
use crate::template::quote;

/// LiteLLM's names, with the longer of two alike first.
const PER_TOKEN: [(&str, &str); 5] = [
    ("input_cost_per_token", "input"),
    ("output_cost_per_token", "output"),
    ("cache_read_input_token_cost", "read"),
    ("cache_creation_input_token_cost_above_1hr", "write_1h"),
    ("cache_creation_input_token_cost", "write"),
];
const PER_MILLION: [(&str, &str); 5] = [
    ("inputPricePerMillion", "input"),
    ("outputPricePerMillion", "output"),
    ("cacheReadPricePerMillion", "read"),
    ("cacheWritePricePerMillion", "write"),
    ("cacheWrite1hPricePerMillion", "write_1h"),
];
const DEAREST: f64 = 1e9;

/// Our name for one of LiteLLM's rates.
fn rate_name(key: &str) -> Option<String> {
    let (mut rest, kind) = PER_TOKEN.iter().find_map(|(start, kind)| Some((key.strip_prefix(start)?, kind)))?;
    let mut name = (*kind).to_owned();
    if let Some((thousands, after)) = rest.strip_prefix("_above_").and_then(|rest| rest.split_once("k_tokens")) {
        name = format!("{name}@{}", thousands.parse::<u32>().ok()?);
        rest = after;
    }
    if rest.is_empty() {
        return Some(name);
    }
    // One more word is a service tier. Longer endings are other things, such as a cache's lifetime.
    let tier = rest.strip_prefix('_').filter(|tier| !tier.is_empty())?;
    tier.bytes().all(|byte| byte.is_ascii_lowercase()).then(|| format!("{name}/{tier}"))
}

/// Each rate of an entry, with what it must be multiplied by to be for a million tokens.
fn rates<'a>(entry: Json<'a>, mark: &str, found: &mut Vec<(String, Json<'a>, f64)>) {
    for (key, value) in entry.members().filter(|(_, value)| value.exists()) {
        let key = key.text();
        let per_million = PER_MILLION.iter().find(|(name, _)| *name == key).map(|(_, kind)| ((*kind).into(), 1.0));
        found.extend(
            per_million.or_else(|| Some((rate_name(&key)?, 1e6))).map(|(name, scale)| (name + mark, value, scale)),
        );
    }
}

fn row(model: &str, entry: Json) -> Result<Option<String>, String> {
    let mut found = Vec::new();
    rates(entry, "", &mut found);
    rates(entry.get("speedVariants").get("fast"), "/fast", &mut found);
    for tier in entry.get("tiered_pricing").items() {
        let above = tier.get("range").items().next().map_or(0, Json::count);
        rates(tier, &if above == 0 { String::new() } else { format!("@{}", above as f64 / 1e3) }, &mut found);
    }
    // With one of the two missing, a part of the cost would pass for nothing.
    if !["input", "output"].iter().all(|kind| found.iter().any(|(name, ..)| name == kind)) {
        return Ok(None);
    }
    let factors = ["fast", "us"].map(|name| (name.to_owned(), entry.get("provider_specific_entry").get(name), 1.0));
    let mut row = model.to_owned();
    for (name, value, scale) in
        found.into_iter().chain(factors.into_iter().filter(|(_, value, _)| value.number().is_some()))
    {
        let usd = value.number().map(|usd| usd * scale).filter(|usd| (0.0..=DEAREST).contains(usd));
        let usd =
            usd.ok_or_else(|| format!("the `{name}` price of `{}` is not a number from 0 to a billion", quote(model)))?;
        let _ = write!(row, " {name}={}", (usd * 1e9).round() / 1e9);
    }
    Ok(Some(row))
}

/// Turns LiteLLM's table, or a list of the runner's rows, into the form that a reducer takes.
///
/// # Errors
/// When it is not JSON, has a price that is no number, or prices no model.
pub fn compile_prices(json: &str) -> Result<String, String> {
    let json = without_bom(json);
    let mut tape = Tape::default();
    let table =
        tape.parse(json.as_bytes()).ok_or_else(|| match serde_json::from_str::<serde::de::IgnoredAny>(json) {
            Err(error) => format!("it is not valid JSON: {error}"),
            Ok(_) => "it is too large, or too deeply nested".into(),
        })?;
    let listed = table.get("models").or(|| table).items().map(|entry| (entry.get("model"), entry));
    let mut rows = Vec::new();
    for (model, entry) in table.members().chain(listed) {
        let model = model.text();
        if model != "sample_spec" && !model.is_empty() && !model.contains(char::is_whitespace) {
            rows.extend(row(&model, entry)?);
        }
    }
    if rows.is_empty() {
        return Err("it prices no model. Each needs `input_cost_per_token` and `output_cost_per_token`".into());
    }
    // LiteLLM lists some models only under their maker's prefix. Of two rows, the first counts.
    let bare = rows.iter().filter_map(|row| {
        ["gemini/", "xai/", "deepseek/", "mistral/"].iter().find_map(|maker| row.strip_prefix(maker))
    });
    Ok(rows.iter().map(String::as_str).chain(bare).flat_map(|row| ["\n", row]).chain(["\n"]).collect())
}
