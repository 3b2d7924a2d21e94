//! A report for people.

use std::io::{self, Write};

use callgate_core::progress::{Session, TodoStatus, is_open, json};
use callgate_core::text::{self, printable};
use callgate_reports::report::{Decisions, Report};

use super::tables::{self, By};
use crate::cli::{output, table};

const ARGS_BYTES: usize = 120;

pub(super) fn write(report: &Report, chosen: &[By], out: &mut impl Write) -> io::Result<()> {
    if let [session] = report.sessions.as_slice() {
        write_title(session, out)?;
    }
    if report.sessions.is_empty() {
        writeln!(out, "No transcript with a session was found.")?;
    } else {
        write_usage(report, chosen, out)?;
    }
    if let Some(decisions) = &report.decisions {
        write_decisions(decisions, out)?;
    }
    for session in &report.sessions {
        write_calls(session, out)?;
    }
    if let [session] = report.sessions.as_slice() {
        write_todos(session, out)?;
    }
    Ok(())
}

fn write_title(session: &Session, out: &mut impl Write) -> io::Result<()> {
    write!(out, "Session {} of {}", printable(&session.id), session.agent)?;
    if !session.project.is_empty() {
        write!(out, " in {}", printable(&session.project))?;
    }
    writeln!(out, ", with {}\n", output::count(session.call_count, "tool call", "tool calls"))
}

fn write_usage(report: &Report, chosen: &[By], out: &mut impl Write) -> io::Result<()> {
    let total = report.total();
    if total.turns == 0 {
        writeln!(out, "No token counts: this format holds none, or the model has not answered yet.")?;
    } else {
        tables::write(report, chosen, out)?;
        let tokens = table::number(total.total);
        let requests = output::count(total.turns, "request", "requests");
        writeln!(out, "Total: {tokens} tokens in {requests}, {}. {}.", tables::cost(&total), report.prices)?;
    }
    write_gaps(report, out)?;
    write_models("Unpriced, and so not in the cost", &total.unpriced, out)?;
    write_models("At the table's default price", &total.fallback, out)
}

fn write_gaps(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let gaps = [
        (report.uncounted_lines(), "line that looks like usage", "lines that look like usage"),
        (report.unread_files(), "file that could not be read", "files that could not be read"),
    ];
    for (count, one, many) in gaps.into_iter().filter(|(count, ..)| *count > 0) {
        writeln!(out, "Not counted: {}. See `problems` in --json.", output::count(count, one, many))?;
    }
    Ok(())
}

/// Names the models that lack a price of their own, and what gives them one.
fn write_models(heading: &str, models: &[String], out: &mut impl Write) -> io::Result<()> {
    if models.is_empty() {
        return Ok(());
    }
    let remedy = if models == ["unknown"] { "--model NAME" } else { "`callgate prices update`, or --prices FILE" };
    writeln!(out, "{heading}: {}. See {remedy}.", printable(&models.join(", ")))
}

fn write_decisions(decisions: &Decisions, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\nDecisions: {}.", decisions.tally)?;
    if !decisions.prompts.is_empty() {
        writeln!(out, "  at the agent's own prompts, {}", decisions.prompts)?;
    }
    for (rule, count) in &decisions.rules {
        writeln!(out, "  {count} stopped by {}", printable(rule))?;
    }
    for approval in &decisions.approvals {
        let by = printable(approval.by.as_deref().unwrap_or("-"));
        writeln!(out, "  request {} was {} by {by}", printable(&approval.request), approval.status.name())?;
    }
    Ok(())
}

fn write_calls(session: &Session, out: &mut impl Write) -> io::Result<()> {
    if !session.calls.is_empty() {
        writeln!(out, "\nCalls of {}:", printable(&session.id))?;
    }
    for call in &session.calls {
        let args = printable(text::start(call.args.as_deref().unwrap_or_default(), ARGS_BYTES));
        writeln!(out, "  {:16}  {} {args}", json::call_status(call.status), printable(&call.name))?;
    }
    Ok(())
}

fn write_todos(session: &Session, out: &mut impl Write) -> io::Result<()> {
    let Some(todos) = &session.todos else { return writeln!(out, "\nThis format holds no todos that can be read.") };
    if todos.is_empty() {
        return writeln!(out, "\nNo todos.");
    }
    let open = todos.iter().filter(|todo| is_open(todo)).count();
    writeln!(out, "\nTodos, {open} of {} open:", todos.len())?;
    for todo in todos {
        let mark = if todo.status == TodoStatus::Completed { 'x' } else { ' ' };
        writeln!(out, "  [{mark}] {} ({})", printable(&todo.content), json::todo_status(todo.status))?;
    }
    Ok(())
}
