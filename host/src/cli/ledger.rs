//! `callgate ledger`.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::Value;

use super::Common;
use super::output::{self, Paint};
use crate::Verdict;
use crate::store::ledger::{Line, Verified};
use crate::store::{Places, Store};
use crate::text::{self, printable};

#[derive(clap::Subcommand)]
pub(super) enum Ledger {
    /// List decisions, oldest first
    Show(Box<Show>),
    /// Check the hash chain, and name the first entry that was altered
    Verify,
}

#[derive(clap::Args)]
pub(super) struct Show {
    /// Only these verdicts (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(["allow", "pass", "ask", "deny"]).map(String::from))]
    verdict: Vec<String>,
    /// Only this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this task
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Only this rule
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Only this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only from this time on: a date, a timestamp, or an age such as 30m, 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// Only calls that observe mode would have decided otherwise
    #[arg(long)]
    observed: bool,
    /// Only the last so many
    #[arg(long, short = 'n', value_name = "COUNT", alias = "limit")]
    last: Option<usize>,
}

pub(super) fn time(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || {
        Timestamp::now()
            .checked_sub(text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
            .ok()
    };
    let parsed = text.parse().ok().or_else(|| format!("{text}T00:00:00Z").parse().ok()).or_else(ago);
    parsed.ok_or("write a date (2026-12-25), a timestamp (2026-12-25T10:00:00Z) or an age (2h)")
}

impl Ledger {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let store = Store::open(Places::find());
        let mut out = BufWriter::new(io::stdout().lock());
        let is_sound = match self {
            Self::Show(show) => show.run(&store, common, &mut out)?,
            Self::Verify => {
                let verified = store.verify_ledger()?;
                if common.json { output::json(&mut out, &verified) } else { report(&verified, &mut out) }?;
                verified.ok
            }
        };
        out.flush()?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn report(verified: &Verified, out: &mut impl Write) -> io::Result<()> {
    match (&verified.fault, &verified.head) {
        (Some(fault), _) => {
            writeln!(out, "Entry {} fails ({}:{}): {}.", fault.seq, printable(&fault.file), fault.line, fault.problem)?
        }
        (None, Some(head)) => writeln!(
            out,
            "The chain is intact: {}, ending in {head}.",
            output::count(verified.entries, "entry", "entries")
        )?,
        (None, None) => writeln!(out, "The ledger is empty.")?,
    }
    if verified.pruned > 0 {
        writeln!(out, "Entries up to {} are past their retention, and were pruned.", verified.pruned)?;
    }
    if verified.torn_tail {
        writeln!(out, "The last line is cut short, as after a crash. The next decision moves it to torn.txt.")?;
    }
    Ok(())
}

impl Show {
    fn wants(&self, entry: &Value, common: &Common) -> bool {
        let is = |wanted: &Option<String>, value: &Value| wanted.as_deref().is_none_or(|wanted| value == wanted);
        let time = entry["time"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let workspace = common.workspace.as_ref().and_then(|root| std::path::absolute(root).ok());
        let holds = |root| {
            entry["call"]["workspace"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .any(|known| std::path::Path::new(known) == root)
        };
        (self.verdict.is_empty() || self.verdict.iter().any(|verdict| entry["verdict"] == **verdict))
            && is(&self.agent, &entry["agent"])
            && is(&self.session, &entry["session"])
            && is(&self.task, &entry["task"])
            && is(&self.rule, &entry["rule"])
            && is(&self.tool, &entry["call"]["tool"])
            && self.since.is_none_or(|since| time >= Some(since))
            && self.until.is_none_or(|until| time < Some(until))
            && (!self.observed || entry["observed"].is_object())
            && workspace.as_deref().is_none_or(holds)
    }

    /// Says whether every line could be read.
    fn run(&self, store: &Store, common: &Common, out: &mut impl Write) -> Result<bool> {
        let (mut kept, mut written, mut is_sound, paint) = (VecDeque::new(), Ok(()), true, Paint::for_stdout());
        store.read_ledger(None, |Line { file, number, bytes, is_torn }| {
            let Some(entry) = serde_json::from_slice::<Value>(bytes).ok().filter(|entry| entry["seq"].is_u64()) else {
                output::note(&format!(
                    "{}:{number} is left out: it is {}",
                    printable(file),
                    if is_torn { "cut short" } else { "not a ledger entry" }
                ));
                is_sound &= is_torn;
                return ControlFlow::Continue(());
            };
            if self.wants(&entry, common) {
                let text = if common.json { String::from_utf8_lossy(bytes).into() } else { row(&entry, paint) };
                match self.last {
                    Some(last) => {
                        kept.push_back(text);
                        kept.drain(..kept.len().saturating_sub(last));
                    }
                    None => written = writeln!(out, "{text}"),
                }
            }
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        written?;
        kept.iter().try_for_each(|text| writeln!(out, "{text}"))?;
        Ok(is_sound)
    }
}

/// A call in a few words.
pub(super) fn subject(call: &Value) -> String {
    let args = &call["args"];
    let subject =
        ["command", "cmd", "file_path", "path", "url"].iter().find_map(|key| args[key].as_str().map(String::from));
    let subject = subject.unwrap_or_else(|| if args.is_null() { String::new() } else { args.to_string() });
    let cut = if subject.len() > 160 { "…" } else { "" };
    let server = call["server"].as_str().map(|server| format!("{}/", printable(server))).unwrap_or_default();
    format!(
        "{server}{} {}{cut}",
        printable(call["tool"].as_str().unwrap_or("-")),
        printable(text::start(&subject, 160))
    )
}

fn row(entry: &Value, paint: Paint) -> String {
    let field = |value: &Value| printable(value.as_str().unwrap_or("-")).into_owned();
    let start =
        paint.faint(&format!("{:>4} {}Z", entry["seq"].as_u64().unwrap_or(0), text::start(&field(&entry["time"]), 19)));
    if let Some(kind) = entry["kind"].as_str().filter(|kind| *kind != "decision") {
        match kind {
            "usage" => {
                return format!(
                    "{start} {} tokens of {}",
                    entry["usage"]["total"].as_u64().unwrap_or(0),
                    field(&entry["model"])
                );
            }
            "todos" => return format!("{start} the todos of {} changed", field(&entry["session"])),
            _ => {}
        }
        let (noun, name) = if kind == "approval" { ("request", &entry["request"]) } else { (kind, &entry["name"]) };
        return format!(
            "{start} {} {} was {} by {}",
            printable(noun),
            field(name),
            field(&entry["status"]),
            field(&entry["by"])
        );
    }
    let verdict = Verdict::of(entry).unwrap_or(Verdict::Deny);
    let mut row = format!(
        "{} {} {:7} {}",
        start,
        paint.verdict(verdict, &format!("{:5}", field(&entry["verdict"]))),
        field(&entry["agent"]),
        subject(&entry["call"]),
    );
    if verdict >= Verdict::Ask {
        row += &format!("\n     [{}] {}", field(&entry["rule"]), field(&entry["reason"]));
    }
    if let Some(observed) = entry.get("observed") {
        row += &format!(
            "\n     Observed only: {} [{}] {}",
            field(&observed["verdict"]),
            field(&observed["rule"]),
            field(&observed["reason"])
        );
    }
    row
}
