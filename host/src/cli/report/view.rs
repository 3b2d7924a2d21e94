//! A report as tables, or as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::decisions::Decisions;
use crate::cli::{output, table};
use crate::progress::json::{self, sum};
use crate::progress::reading::Reader;
use crate::progress::{Session, TodoStatus, Usage, is_open};
use crate::text::{self, printable};

/// The sessions that are shown unless all are asked for.
const LATEST: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum By {
    Day,
    Model,
    Project,
    Session,
}

pub(super) struct View {
    pub(super) sessions: Vec<Session>,
    /// Of the one session, if there is only one.
    pub(super) decisions: Option<Decisions>,
    pub(super) prices: String,
}

/// A JSON list that is made an item at a time, since there can be very many sessions.
struct Lazily<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = Value>> Serialize for Lazily<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

fn cost(usage: &Usage) -> String {
    let more = if usage.unpriced.is_empty() { "" } else { "+" };
    match usage.cost_usd {
        _ if usage.turns == 0 => "no counts".into(),
        Some(usd) if usd >= 1.0 => format!("${usd:.2}{more}"),
        Some(usd) => format!("${usd:.5}{more}"),
        None => "unpriced".into(),
    }
}

/// A name that fits in a column. The end of a path says the most.
fn label(name: &str) -> String {
    let kept = name.ceil_char_boundary(name.len().saturating_sub(48));
    [if kept > 0 { "…" } else { "" }, &printable(if name.is_empty() { "unknown" } else { &name[kept..] })].concat()
}

impl View {
    fn total(&self) -> Usage {
        sum(self.sessions.iter().map(|session| &session.usage))
    }

    fn groups(&self, by: By) -> Vec<(&str, Usage)> {
        let mut groups = BTreeMap::<&str, Vec<&Usage>>::new();
        for session in &self.sessions {
            for row in &session.rows {
                let key = [&row.day, &row.model, &session.project, &session.id][by as usize];
                groups.entry(key).or_default().push(&row.usage);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(key, parts)| (key, sum(parts))).collect();
        if by != By::Day {
            groups.sort_by(|(_, ours), (_, theirs)| {
                theirs.cost_usd.unwrap_or(0.0).total_cmp(&ours.cost_usd.unwrap_or(0.0))
            });
        }
        groups
    }

    pub(super) fn json(&self, reader: &Reader, out: &mut impl Write) -> io::Result<()> {
        use serde::ser::SerializeMap;

        let todos = Lazily(|| {
            self.sessions.iter().flat_map(|session| {
                session.todos.iter().flatten().map(|todo| {
                    let mut todo = json::todo(todo);
                    todo["session"] = session.id.as_str().into();
                    todo
                })
            })
        });
        let sessions = Lazily(|| {
            self.sessions.iter().map(json::session).map(|mut session| {
                if let Some(decisions) = &self.decisions {
                    session["decisions"] = json!(decisions);
                }
                session
            })
        });
        let problems = reader.readings.iter().filter_map(|(path, reading)| {
            let (reading, fault) = (reading.as_ref().ok(), reader.fault(path));
            let (broken, unfinished) = reading.map_or((0, false), |reading| (reading.broken, reading.unfinished));
            (fault.is_some() || broken > 0 || unfinished).then(|| {
                let first = reading.and_then(|reading| reading.first_broken);
                json!({"file": path.to_string_lossy(), "error": fault, "broken_lines": broken, "first_broken": first, "unfinished": unfinished})
            })
        });
        let mut serializer = serde_json::Serializer::new(&mut *out);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("usage", &self.total())?;
        map.serialize_entry("todos", &todos)?;
        map.serialize_entry("sessions", &sessions)?;
        for (by, plural, name) in
            [(By::Day, "days", "day"), (By::Model, "models", "model"), (By::Project, "projects", "project")]
        {
            let groups = self.groups(by).into_iter().map(|(key, usage)| json!({name: key, "usage": usage}));
            map.serialize_entry(plural, &groups.collect::<Value>())?;
        }
        self.decisions.iter().try_for_each(|decisions| map.serialize_entry("decisions", decisions))?;
        map.serialize_entry("problems", &problems.collect::<Value>())?;
        map.serialize_entry("prices", &self.prices)?;
        map.end()?;
        writeln!(out)
    }

    fn table(&self, by: By, is_whole: bool, out: &mut impl Write) -> io::Result<()> {
        let mut lines: Vec<(String, Usage, String)> = Vec::new();
        if by == By::Session {
            let mut sessions: Vec<&Session> = self.sessions.iter().collect();
            sessions.sort_by_key(|session| session.updated);
            for session in &sessions[if is_whole { 0 } else { sessions.len().saturating_sub(LATEST) }..] {
                let open = session.todos.iter().flatten().filter(|todo| is_open(todo)).count() as u64;
                let todos = if open > 0 { output::count(open, "open todo", "open todos") } else { String::new() };
                lines.push((format!("{:9} {}", session.agent, label(&session.id)), session.usage.clone(), todos));
            }
        } else {
            lines.extend(self.groups(by).into_iter().map(|(key, usage)| (label(key), usage, String::new())));
        }
        let most = lines.iter().filter_map(|(_, usage, _)| usage.cost_usd).fold(f64::MIN_POSITIVE, f64::max);
        let name = ["Day", "Model", "Project", "Session"][by as usize];
        let mut rows = vec![[name, "Input", "Cache read", "Cache write", "Output", "Cost"].map(String::from).to_vec()];
        for (name, usage, note) in lines {
            let counts = [usage.input, usage.cache_read, usage.cache_write, usage.output].map(table::number);
            let bar = table::bar(usage.cost_usd.unwrap_or(0.0) / most, 12);
            rows.push([name].into_iter().chain(counts).chain([cost(&usage), bar, note]).collect());
        }
        table::write(out, &rows, 1..6)?;
        if by == By::Session && rows.len() <= self.sessions.len() {
            writeln!(
                out,
                "These are the latest. For all {}, use --by session.",
                table::number(self.sessions.len() as u64)
            )?;
        }
        writeln!(out)
    }

    pub(super) fn text(&self, chosen: &[By], out: &mut impl Write) -> io::Result<()> {
        if self.sessions.is_empty() {
            writeln!(out, "No transcript with a session was found.")?;
            return self.decided(out);
        }
        let usual = if self.sessions.len() == 1 { &[By::Model] } else { By::value_variants() };
        if let [session] = self.sessions.as_slice() {
            let (id, project) = (printable(&session.id), printable(&session.project));
            let calls = output::count(session.call_count, "tool call", "tool calls");
            writeln!(
                out,
                "Session {id} of {}{}{project}, with {calls}\n",
                session.agent,
                if project.is_empty() { "" } else { " in " }
            )?;
        }
        let total = self.total();
        if total.turns == 0 {
            writeln!(out, "No token counts: this format holds none, or the model has not answered yet.")?;
        } else {
            (if chosen.is_empty() { usual } else { chosen })
                .iter()
                .try_for_each(|by| self.table(*by, !chosen.is_empty(), out))?;
            let turns = output::count(total.turns, "request", "requests");
            writeln!(
                out,
                "Total: {} tokens in {turns}, {}. {}.",
                table::number(total.total),
                cost(&total),
                self.prices
            )?;
        }
        for (models, what) in
            [(&total.unpriced, "Unpriced, and so not in the cost"), (&total.fallback, "At the table's default price")]
        {
            if !models.is_empty() {
                let flag = if *models == ["unknown"] { "--model NAME" } else { "--prices FILE" };
                writeln!(out, "{what}: {}. See {flag}.", printable(&models.join(", ")))?;
            }
        }
        self.decided(out)?;
        self.sessions.iter().try_for_each(|session| calls(session, out))?;
        if let [session] = self.sessions.as_slice() { todos(session, out) } else { Ok(()) }
    }

    fn decided(&self, out: &mut impl Write) -> io::Result<()> {
        let Some(Decisions { tally, rules, approvals }) = &self.decisions else { return Ok(()) };
        writeln!(out, "\nDecisions: {tally}.")?;
        rules.iter().try_for_each(|(rule, count)| writeln!(out, "  {count} stopped by {}", printable(rule)))?;
        for answer in approvals {
            let [request, status, by] =
                ["request", "status", "by"].map(|key| printable(answer[key].as_str().unwrap_or("-")));
            writeln!(out, "  request {request} was {status} by {by}")?;
        }
        Ok(())
    }
}

fn calls(session: &Session, out: &mut impl Write) -> io::Result<()> {
    if !session.calls.is_empty() {
        writeln!(out, "\nCalls of {}:", printable(&session.id))?;
    }
    session.calls.iter().try_for_each(|call| {
        let args = printable(text::start(call.args.as_deref().unwrap_or_default(), 120));
        writeln!(out, "  {:16}  {} {args}", json::call_status(call.status), printable(&call.name))
    })
}

fn todos(session: &Session, out: &mut impl Write) -> io::Result<()> {
    let Some(todos) = &session.todos else { return writeln!(out, "\nThis format holds no todos that can be read.") };
    if todos.is_empty() {
        return writeln!(out, "\nNo todos.");
    }
    writeln!(out, "\nTodos, {} of {} open:", todos.iter().filter(|todo| is_open(todo)).count(), todos.len())?;
    todos.iter().try_for_each(|todo| {
        let mark = if todo.status == TodoStatus::Completed { 'x' } else { ' ' };
        writeln!(out, "  [{mark}] {} ({})", printable(&todo.content), json::todo_status(todo.status))
    })
}
