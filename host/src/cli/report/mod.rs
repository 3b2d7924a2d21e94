//! `callgate report`.

mod fleet;
mod progress;
mod tables;
mod view;

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use callgate_core::progress::Options;
use callgate_core::{Places, State};
use callgate_fleet::Operator;
use callgate_reports::reading::STDIN;
use callgate_reports::report::{self, Query, Reporter, Selection};
use callgate_reports::time;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub(super) use self::progress::Progress;
use self::tables::By;
use super::access::OnServer;
use super::{Common, output};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const LOCAL_ONLY: [&str; 8] = ["paths", "session", "follow", "model", "calls", "denials", "turns", "texts"];

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("local").multiple(true).conflicts_with("server").args(LOCAL_ONLY)))]
pub(super) struct Report {
    /// Transcripts, streams or folders of them; `-` is stdin [default: stdin if it is fed, else the installed agents' transcripts]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tables to show [default: all, with the latest sessions only]
    #[arg(long, value_delimiter = ',', value_name = "WHAT")]
    by: Vec<By>,
    /// Only the session whose id starts so, with its decisions and approvers
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only from this day on: a date, or an age such as 7d
    #[arg(long, value_name = "DAY", value_parser = time::parse_day)]
    since: Option<String>,
    /// Only up to this day, which is included
    #[arg(long, value_name = "DAY", value_parser = time::parse_day)]
    until: Option<String>,
    /// Keep reading, and show each change. With --json, a line for each
    #[arg(long, short)]
    follow: bool,
    /// The model of a stream that names none, such as `codex exec --json`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// List tool calls and their states, joined to the ledger's denials
    #[arg(long)]
    calls: bool,
    /// Join the runner's denial ledger to the calls
    #[arg(long, value_name = "FILE")]
    denials: Option<PathBuf>,
    /// With --json, give each model request
    #[arg(long)]
    turns: bool,
    /// With --json, give the model's texts, and with --calls the tools' results
    #[arg(long)]
    texts: bool,
    /// With --server, write CSV for a spreadsheet
    #[arg(long, requires = "server", conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    on_server: OnServer,
}

/// Whether something is piped or redirected in. A pipe that is only inherited never says anything.
fn is_fed() -> bool {
    let Ok(about) = fs::metadata("/dev/stdin") else { return false };
    if !about.file_type().is_fifo() {
        return about.is_file() && about.len() > 0;
    }
    let mut waiting = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::IN)];
    if poll(&mut waiting, Some(&Timespec { tv_sec: 10, tv_nsec: 0 })) == Ok(0) {
        output::note(
            "nothing came on standard input in 10 s, so the agents' transcripts are read. To wait for it, name `-`",
        );
    }
    waiting[0].revents().contains(PollFlags::IN)
}

impl Report {
    pub(super) fn run(mut self, common: &Common) -> Result<ExitCode> {
        if let Some(server) = self.on_server.operator()? {
            self.of_fleet(&server, common)?;
            return Ok(ExitCode::SUCCESS);
        }
        let is_of_fleet = |by: &By| matches!(by, By::Person | By::Repository);
        ensure!(!self.by.iter().any(is_of_fleet), "a report by person or by repository needs --server");
        if self.paths.is_empty() && is_fed() {
            self.paths.push(STDIN.into());
        }
        let state = State::new(Places::find());
        callgate_agents::Prompts::new(&state).catch_up();
        let gate = crate::open::gate(&state, common.options())?;
        let reporter = Reporter::new(&state, gate.reducers(), self.query())?;
        let mut progress = Progress::new();
        let show = |report: &report::Report| self.show(report, common);
        if !self.follow {
            show(&reporter.once(&mut progress)?)?;
        } else if self.paths.iter().any(|path| path == Path::new(STDIN)) {
            ensure!(self.paths.len() == 1, "--follow takes standard input or files, and not both");
            reporter.follow_input(&mut progress, show)?;
        } else {
            reporter.follow_files(&mut progress, show)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn of_fleet(&self, server: &Operator, common: &Common) -> Result<()> {
        let spend = server.spend(self.since.as_deref(), self.until.as_deref())?;
        let mut out = BufWriter::new(io::stdout().lock());
        if common.json {
            fleet::write_json(&spend, &mut out)?;
        } else if self.csv {
            fleet::write_csv(&spend, &self.by, &mut out)?;
        } else {
            fleet::write_tables(&spend, &self.by, &mut out)?;
        }
        Ok(out.flush()?)
    }

    fn query(&self) -> Query {
        let mut options = Options::default();
        options.model.clone_from(&self.model);
        options.turns = self.turns;
        options.calls = self.calls || self.denials.is_some();
        options.texts = self.texts;
        Query {
            paths: self.paths.clone(),
            selection: Selection {
                session: self.session.clone(),
                since: self.since.clone(),
                until: self.until.clone(),
            },
            options,
            denials: self.denials.clone(),
        }
    }

    fn show(&self, report: &report::Report, common: &Common) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if common.json {
            // It can be too large to hold as text. As an `io::Error`, a closed pipe ends the program quietly.
            serde_json::to_writer(&mut out, report).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            if self.follow {
                write!(out, "{}", if io::stdout().is_terminal() { CLEAR_SCREEN } else { "\n" })?;
            }
            view::write(report, &self.by, &mut out)?;
        }
        Ok(out.flush()?)
    }
}
