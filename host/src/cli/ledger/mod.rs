//! `callgate ledger`.

mod fleet;
mod printer;
mod row;
mod sheet;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use callgate_agents::{Prompts, Unwritten};
use callgate_core::ledger::{self, Line, Verified};
use callgate_core::text::printable;
use callgate_core::{Places, State, Verdict};
use callgate_fleet::wire::Fields;
use callgate_reports::listing::{self, Filter, Follower, Listed};
use callgate_reports::time;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use self::printer::{Format, Printer};
use super::access::OnServer;
use super::{Common, output};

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
    /// Only this person's agents
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// Only this repository, as in github.com/acme/shop
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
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
    /// Start after the number in this file, if there is one, and keep the last that was listed in it
    #[arg(long, value_name = "FILE", conflicts_with = "last")]
    cursor_file: Option<PathBuf>,
    /// Write CSV for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// With --server, only entries that have all these words
    #[arg(long, value_name = "WORDS", requires = "server")]
    search: Option<String>,
    /// With --server, only what this approver has decided
    #[arg(long, value_name = "NAME", requires = "server")]
    by: Option<String>,
    /// With --server, only this machine's
    #[arg(long, value_name = "NAME", requires = "server")]
    runner: Option<String>,
    #[command(flatten)]
    on_server: OnServer,
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    let words = PossibleValuesParser::new(["allow", "pass", "ask", "deny"]);
    words.try_map(|word| serde_json::from_value::<Verdict>(word.into()))
}

impl Ledger {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        match self {
            Self::Show(show) => show.run(common),
            Self::Verify => verify(&ledger::Ledger::new(&State::new(Places::find())), common, &mut io::stdout()),
        }
    }
}

impl Show {
    fn run(mut self, common: &Common) -> Result<ExitCode> {
        let server = self.on_server.operator()?;
        if let Some(path) = &self.cursor_file {
            self.after = printer::saved_cursor(path)?.or(self.after);
        }
        let format = match (common.json, self.csv) {
            (true, _) => Format::Json,
            (_, true) => Format::Csv,
            _ => Format::Rows,
        };
        let printer = &mut Printer::start(format, self.cursor_file.take())?;
        let Some(server) = &server else { return self.list_here(common, printer) };
        let follows = self.follow;
        let fields = Fields {
            q: self.search.take().unwrap_or_default(),
            by: self.by.take().unwrap_or_default(),
            runner: self.runner.take().unwrap_or_default(),
            ..Fields::default()
        };
        let reader = fleet::Reader::new(server, self.filter(common), fields);
        if follows { reader.follow(printer) } else { reader.list(printer) }?;
        Ok(ExitCode::SUCCESS)
    }

    fn list_here(self, common: &Common, printer: &mut Printer) -> Result<ExitCode> {
        let state = State::new(Places::find());
        let ledger = &ledger::Ledger::new(&state);
        let prompts = Prompts::new(&state);
        if let Some(Unwritten { error, .. }) = prompts.catch_up().first() {
            output::note(&printable(&format!("an answer at an agent's prompt is not in the ledger yet: {error}")));
        }
        let follower = self.follow.then(|| Follower::from_now(ledger)).transpose()?;
        let mut filter = self.filter(common);
        let damaged = listing::each(ledger, &filter, |listed| match listed {
            Listed::Entry(entry) if follower.as_ref().is_some_and(|follower| follower.awaits(entry)) => Ok(()),
            listed => write_listed(&listed, printer),
        })?;
        printer.flush()?;
        let Some(mut follower) = follower else {
            return Ok(if damaged == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        };
        loop {
            thread::sleep(POLL);
            prompts.catch_up();
            follower.gained(&mut filter, |listed| write_listed(&listed, printer))?;
            printer.flush()?;
        }
    }

    fn filter(self, common: &Common) -> Filter {
        Filter {
            verdicts: self.verdict,
            agent: self.agent,
            person: self.person,
            repository: self.repository,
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

fn write_listed(listed: &Listed, printer: &mut Printer) -> Result<()> {
    match listed {
        Listed::Entry(entry) => printer.write(entry, None)?,
        Listed::Unreadable(line) => note_unreadable(line),
        Listed::Gap(gap) => output::note(&gap.to_string()),
    }
    Ok(())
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
