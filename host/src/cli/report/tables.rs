//! A report's tables of tokens and cost.

use std::io::{self, Write};

use callgate_core::progress::{Session, Usage, is_open};
use callgate_core::text::printable;
use callgate_reports::report::{Grouping, Report};
use clap::ValueEnum;

use crate::cli::{output, table};

/// The sessions that are shown unless all are asked for.
const LATEST: usize = 15;
const LABEL_BYTES: usize = 48;
const BAR_WIDTH: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum By {
    Day,
    Model,
    Project,
    Session,
    /// With --server
    Person,
    /// With --server
    Repository,
}

pub(super) struct Line {
    pub(super) label: String,
    pub(super) usage: Usage,
    pub(super) note: String,
}

/// Writes the chosen tables, or with none chosen, the usual ones.
pub(super) fn write(report: &Report, chosen: &[By], out: &mut impl Write) -> io::Result<()> {
    let usual =
        if report.sessions.len() == 1 { &[By::Model][..] } else { &[By::Day, By::Model, By::Project, By::Session] };
    let tables = if chosen.is_empty() { usual } else { chosen };
    let most_sessions = if chosen.is_empty() { LATEST } else { usize::MAX };
    for by in tables {
        match by {
            By::Day => write_groups("Day", report, Grouping::Day, out)?,
            By::Model => write_groups("Model", report, Grouping::Model, out)?,
            By::Project => write_groups("Project", report, Grouping::Project, out)?,
            By::Session => write_sessions(report, most_sessions, out)?,
            By::Person | By::Repository => continue,
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_groups(heading: &str, report: &Report, grouping: Grouping, out: &mut impl Write) -> io::Result<()> {
    let mut lines = Vec::new();
    for group in report.groups(grouping) {
        lines.push(Line { label: label(group.name), usage: group.usage, note: String::new() });
    }
    write_lines(heading, lines, out)
}

fn write_sessions(report: &Report, most: usize, out: &mut impl Write) -> io::Result<()> {
    let lines = report.latest_sessions(most).into_iter().map(session_line).collect();
    write_lines("Session", lines, out)?;
    if report.sessions.len() > most {
        let all = table::number(report.sessions.len() as u64);
        writeln!(out, "These are the latest. For all {all}, use --by session.")?;
    }
    Ok(())
}

fn session_line(session: &Session) -> Line {
    let open = session.todos.iter().flatten().filter(|todo| is_open(todo)).count() as u64;
    Line {
        label: format!("{:9} {}", session.agent, label(&session.id)),
        usage: session.usage.clone(),
        note: if open > 0 { output::count(open, "open todo", "open todos") } else { String::new() },
    }
}

pub(super) fn write_lines(heading: &str, lines: Vec<Line>, out: &mut impl Write) -> io::Result<()> {
    // Never zero, since each cost is divided by it.
    let mut highest_cost = f64::MIN_POSITIVE;
    for line in &lines {
        highest_cost = highest_cost.max(line.usage.cost_usd.unwrap_or(0.0));
    }
    let headings = [heading, "Input", "Cache read", "Cache write", "Output", "Cost"];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for Line { label, usage, note } in lines {
        rows.push(vec![
            label,
            table::number(usage.input),
            table::number(usage.cache_read),
            table::number(usage.cache_write),
            table::number(usage.output),
            cost(&usage),
            table::bar(usage.cost_usd.unwrap_or(0.0) / highest_cost, BAR_WIDTH),
            note,
        ]);
    }
    table::write(out, &rows, 1..headings.len())
}

pub(super) fn cost(usage: &Usage) -> String {
    let more = if usage.unpriced.is_empty() { "" } else { "+" };
    match usage.cost_usd {
        _ if usage.turns == 0 => "no counts".into(),
        Some(usd) if usd >= 1.0 => format!("${usd:.2}{more}"),
        Some(usd) => format!("${usd:.5}{more}"),
        None => "unpriced".into(),
    }
}

/// A name that fits in a column. The end of a path says the most.
pub(super) fn label(name: &str) -> String {
    if name.is_empty() {
        return "unknown".into();
    }
    let start = name.ceil_char_boundary(name.len().saturating_sub(LABEL_BYTES));
    let cut = if start > 0 { "…" } else { "" };
    format!("{cut}{}", printable(&name[start..]))
}
