//! An entry of the ledger, as a row of a spreadsheet.

use std::io::{self, Write};

use callgate_core::entry::Entry;
use callgate_core::subject;
use callgate_fleet::wire::Stored;
use callgate_reports::sheet::{self, Cell};
use serde_json::Value;

/// Each is the entry's field of that name, in entries of any kind that have one.
const FIELDS: [&str; 11] =
    ["person", "repository", "agent", "session", "task", "rule", "reason", "request", "name", "model", "note"];
const DERIVED: [&str; 12] =
    ["number", "time", "kind", "verdict", "tool", "subject", "status", "by", "tokens", "cost_usd", "token", "runner"];

pub(super) fn write_heading(out: &mut impl Write) -> io::Result<()> {
    sheet::write_heading(out, &[&DERIVED[..], &FIELDS].concat())
}

fn text(text: Option<&str>) -> Cell {
    Cell::Text(text.unwrap_or_default().into())
}

fn value(value: Option<impl ToString>) -> Cell {
    Cell::Value(value.map(|value| value.to_string()).unwrap_or_default())
}

pub(super) fn write_entry(out: &mut impl Write, entry: &Entry, stored: Option<&Stored>) -> io::Result<()> {
    let json: Value = serde_json::from_str(entry.line()).unwrap_or_default();
    let answer = stored.and_then(|stored| stored.answer.as_ref());
    let target = subject::target(&json["call"]["args"]);
    let derived = [
        value(Some(entry.seq)),
        value(entry.time.map(|time| format!("{time:.3}"))),
        text(Some(entry.event.kind())),
        value(entry.event.verdict()),
        text(entry.event.tool()),
        text(json["subject"].as_str().or(Some(&target))),
        text(json["status"].as_str().or(answer.map(|answer| answer.status.name()))),
        text(json["by"].as_str().or(answer.and_then(|answer| answer.by.as_deref()))),
        value(json["usage"]["total"].as_u64()),
        value(json["usage"]["cost_usd"].as_f64()),
        text(stored.map(|stored| stored.owner.as_str())),
        text(stored.map(|stored| stored.runner.as_str())),
    ];
    sheet::write_row(out, derived.into_iter().chain(FIELDS.map(|field| text(json[field].as_str()))))
}
