//! `callgate report --server`: what a fleet has spent.

use std::io::{self, Write};

use anyhow::{Result, bail};
use callgate_core::progress::Usage;
use callgate_fleet::wire::{Spend, SpendRow, Sum};
use callgate_reports::sheet::{self, Cell};
use serde::Serialize;

use super::tables::{self, By, Line};
use crate::cli::{output, table};

const USUAL: [By; 4] = [By::Person, By::Repository, By::Model, By::Day];

/// With `usage`, as in a report on transcripts.
#[derive(Serialize)]
struct Shown<'a> {
    usage: Sum,
    #[serde(flatten)]
    spend: &'a Spend,
}

struct Part<'a> {
    heading: String,
    rows: &'a [SpendRow],
}

fn parts<'a>(spend: &'a Spend, chosen: &[By]) -> Result<Vec<Part<'a>>> {
    let mut parts = Vec::new();
    for by in if chosen.is_empty() { &USUAL } else { chosen } {
        parts.push(match by {
            By::Person => Part { heading: "Person".into(), rows: &spend.people },
            By::Repository | By::Project => Part { heading: "Repository".into(), rows: &spend.repositories },
            By::Model => Part { heading: "Model".into(), rows: &spend.models },
            By::Day => Part { heading: format!("Day ({})", tables::label(&spend.zone)), rows: &spend.days },
            By::Session => {
                bail!("a server's report is by person, repository, model or day. Its inbox lists the sessions")
            }
        });
    }
    Ok(parts)
}

fn usage(sum: &Sum) -> Usage {
    let is_all_unpriced = sum.unpriced_tokens > 0 && sum.cost_usd == 0.0;
    Usage {
        input: sum.input,
        cache_read: sum.cache_read,
        cache_write: sum.cache_write,
        output: sum.output,
        total: sum.total,
        // A client of the API need not count them.
        turns: sum.turns.max(1),
        cost_usd: (!is_all_unpriced).then_some(sum.cost_usd),
        unpriced: Vec::from_iter((sum.unpriced_tokens > 0).then(String::new)),
        fallback: Vec::new(),
    }
}

pub(super) fn write_json(spend: &Spend, out: &mut impl Write) -> io::Result<()> {
    output::json(out, &Shown { usage: spend.total, spend })
}

pub(super) fn write_tables(spend: &Spend, chosen: &[By], out: &mut impl Write) -> Result<()> {
    let parts = parts(spend, chosen)?;
    if spend.days.is_empty() {
        return Ok(writeln!(out, "The server has no usage for those days.")?);
    }
    for Part { heading, rows } in parts {
        let line =
            |row: &SpendRow| Line { label: tables::label(&row.name), usage: usage(&row.sum), note: String::new() };
        tables::write_lines(&heading, rows.iter().map(line).collect(), out)?;
        writeln!(out)?;
    }
    writeln!(out, "In all: {} tokens, {}.", table::number(spend.total.total), tables::cost(&usage(&spend.total)))?;
    if spend.total.unpriced_tokens > 0 {
        writeln!(out, "{} of those tokens have no price.", table::number(spend.total.unpriced_tokens))?;
    }
    Ok(())
}

pub(super) fn write_csv(spend: &Spend, chosen: &[By], out: &mut impl Write) -> Result<()> {
    let parts = parts(spend, chosen)?;
    let counted = ["input", "cache_read", "cache_write", "output", "total", "turns", "unpriced_tokens"];
    sheet::write_heading(out, &[&["by", "name"], &counted[..], &["cost_usd"]].concat())?;
    for Part { heading, rows } in parts {
        for SpendRow { name, sum } in rows {
            let counts =
                [sum.input, sum.cache_read, sum.cache_write, sum.output, sum.total, sum.turns, sum.unpriced_tokens];
            let mut cells = vec![Cell::Text(heading.clone()), Cell::Text(name.clone())];
            cells.extend(counts.map(|count| Cell::Value(count.to_string())));
            cells.push(Cell::Value(format!("{:.6}", sum.cost_usd)));
            sheet::write_row(out, cells)?;
        }
    }
    Ok(())
}
