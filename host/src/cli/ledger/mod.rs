//! `callgate ledger`.

mod row;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use callgate_agents::{Prompts, Unwritten};
use callgate_core::entry::Entry;
use callgate_core::ledger::{self, Line, Verified};
use callgate_core::text::printable;
use callgate_core::{Places, State, Verdict};
use callgate_reports::listing::{self, Filter, Follower, Listed};
use callgate_reports::time;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use super::Common;
use super::output::{self, Paint};

const POLL: Duration = Duration::from_millis(200);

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
    #[arg(long, value_delimiter = ',', value_parser = verdict_parser())]
    verdict: Vec<Verdict>,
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
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<Timestamp>,
    /// Only calls that observe mode would have decided otherwise
    #[arg(long)]
    observed: bool,
    /// Only the last so many
    #[arg(long, short = 'n', value_name = "COUNT", alias = "limit")]
    last: Option<usize>,
    /// Only the entries after the one with this number
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Go on to list entries as they come
    #[arg(long, short)]
    follow: bool,
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    let words = PossibleValuesParser::new(["allow", "pass", "ask", "deny"]);
    words.try_map(|word| serde_json::from_value::<Verdict>(word.into()))
}

impl Ledger {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = State::new(Places::find());
        let ledger = ledger::Ledger::new(&state);
        let mut out = BufWriter::new(io::stdout().lock());
        let code = match self {
            Self::Show(arguments) => arguments.run(&ledger, &Prompts::new(&state), common, &mut out)?,
            Self::Verify => verify(&ledger, common, &mut out)?,
        };
        out.flush()?;
        Ok(code)
    }
}

impl Show {
    fn run(
        self,
        ledger: &ledger::Ledger,
        prompts: &Prompts,
        common: &Common,
        out: &mut impl Write,
    ) -> Result<ExitCode> {
        if let Some(Unwritten { error, .. }) = prompts.catch_up().first() {
            output::note(&printable(&format!("an answer at an agent's prompt is not in the ledger yet: {error}")));
        }
        let follower = self.follow.then(|| Follower::from_now(ledger)).transpose()?;
        let mut filter = self.filter(common);
        let paint = Paint::for_stdout();
        let damaged = listing::each(ledger, &filter, |listed| match listed {
            Listed::Entry(entry) if follower.as_ref().is_some_and(|follower| follower.awaits(entry)) => Ok(()),
            listed => write_listed(&listed, common, paint, out),
        })?;
        let Some(mut follower) = follower else {
            return Ok(if damaged == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        };
        loop {
            out.flush()?;
            thread::sleep(POLL);
            prompts.catch_up();
            follower.gained(&mut filter, |listed| write_listed(&listed, common, paint, out))?;
        }
    }

    fn filter(self, common: &Common) -> Filter {
        Filter {
            verdicts: self.verdict,
            agent: self.agent,
            person: None,
            repository: None,
            session: self.session,
            task: self.task,
            rule: self.rule,
            tool: self.tool,
            workspace: common.workspace.as_ref().and_then(|root| std::path::absolute(root).ok()),
            since: self.since,
            until: self.until,
            after: self.after.unwrap_or(0),
            only_observed: self.observed,
            last: self.last,
        }
    }
}

fn write_listed(listed: &Listed, common: &Common, paint: Paint, out: &mut impl Write) -> Result<()> {
    match listed {
        Listed::Entry(entry) => write_entry(entry, common, paint, out)?,
        Listed::Unreadable(line) => note_unreadable(line),
        Listed::Gap(gap) => output::note(&gap.to_string()),
    }
    Ok(())
}

fn write_entry(entry: &Entry, common: &Common, paint: Paint, out: &mut impl Write) -> io::Result<()> {
    if common.json { writeln!(out, "{}", entry.line()) } else { writeln!(out, "{}", row::of(entry, paint)) }
}

fn note_unreadable(line: &Line) {
    let fault = if line.is_torn { "cut short" } else { "not a ledger entry" };
    output::note(&format!("{}:{} is left out: it is {fault}", printable(line.file), line.number));
}

fn verify(ledger: &ledger::Ledger, common: &Common, out: &mut impl Write) -> Result<ExitCode> {
    let verified = ledger.verify()?;
    if common.json {
        output::json(out, &verified)?;
    } else {
        write_verified(&verified, out)?;
    }
    Ok(if verified.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write_verified(verified: &Verified, out: &mut impl Write) -> io::Result<()> {
    if let Some(fault) = &verified.fault {
        writeln!(out, "Entry {} fails ({}:{}): {}.", fault.seq, printable(&fault.file), fault.line, fault.problem)?;
    } else if let Some(head) = &verified.head {
        let entries = output::count(verified.entries, "entry", "entries");
        writeln!(out, "The chain is intact: {entries}, ending in {head}.")?;
    } else {
        writeln!(out, "The ledger is empty.")?;
    }
    if verified.pruned > 0 {
        writeln!(out, "Entries up to {} are past their retention, and were pruned.", verified.pruned)?;
    }
    if verified.torn_tail {
        writeln!(out, "The last line is cut short, as after a crash. The next decision moves it to torn.txt.")?;
    }
    Ok(())
}
