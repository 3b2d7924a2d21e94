//! `callgate approvals`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use console::{Key, Term};
use jiff::Timestamp;

use super::Common;
use super::output::{self, Paint};
use crate::approvals::{Answer, Change, Extent, Queue, Request, Status, this_user};
use crate::remote::Remote;
use crate::store::{Places, Store};
use crate::text::{self, printable};
use crate::{Error, Verdict};

#[derive(clap::Args)]
pub(super) struct Approvals {
    #[command(subcommand)]
    command: Command,
    /// Decide on this team server, with an approver's --token-file
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    access: super::connect::Access,
}

/// Where the requests are.
enum Desk {
    Here(Store),
    Server(Box<Remote>),
}

impl Desk {
    fn requests(&self) -> Result<Vec<Request>, Error> {
        match self {
            Self::Here(store) => store.requests(Timestamp::now(), None),
            Self::Server(remote) => remote.requests(Timestamp::now(), None),
        }
    }

    fn change(&self, id: &str, change: &Change) -> Result<Request, Error> {
        let (request, unrecorded) = match self {
            Self::Here(store) => store.change_and_record(id, change)?,
            Self::Server(remote) => (remote.change(id, change)?, None),
        };
        unrecorded.iter().for_each(output::unrecorded);
        Ok(request)
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the pending requests
    List {
        /// Also list the decisions that still hold
        #[arg(long)]
        all: bool,
    },
    /// Show a request in full
    Show { id: String },
    /// Let the call run, once
    Approve {
        #[command(flatten)]
        decision: Decided,
        /// Let this same call run any number of times in its session or task
        #[arg(long, conflicts_with = "lease")]
        session: bool,
        /// Let every call of its category or MCP server run in its session or task
        #[arg(long)]
        lease: bool,
    },
    /// Refuse the call, and have the agent carry on without it
    Skip(Decided),
    /// Refuse the call. This ends a parked run
    Deny(Decided),
    /// Withdraw a request, or a decision that still holds
    Revoke { id: String },
    /// Show each request as it comes, and decide it with one key
    Watch,
}

#[derive(clap::Args)]
pub(super) struct Decided {
    id: String,
    /// A note for the model
    #[arg(long, short = 'm', value_parser = |note: &str| if note.len() <= 2_000 { Ok(note.to_owned()) } else { Err("it is longer than 2,000 bytes") })]
    note: Option<String>,
}

impl Approvals {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let store = Store::open(Places::find());
        let desk = match self.server.map_or_else(|| Ok(store.server()?), |url| self.access.to(url).map(Some))? {
            Some(settings) => Desk::Server(Box::new(Remote::new(settings, None)?)),
            None => Desk::Here(store),
        };
        let mut out = io::stdout().lock();
        let decide = |Decided { id, note }, answer| desk.change(&id, &Change::Answer { answer, by: this_user(), note });
        let changed = match self.command {
            Command::Approve { decision, lease: true, .. } => decide(decision, Answer::Approve(Extent::Lease))?,
            Command::Approve { decision, session, .. } => {
                decide(decision, Answer::Approve(if session { Extent::Session } else { Extent::Once }))?
            }
            Command::Skip(decision) => decide(decision, Answer::Skip)?,
            Command::Deny(decision) => decide(decision, Answer::Deny)?,
            Command::Revoke { id } => desk.change(&id, &Change::Revoke { by: this_user() })?,
            Command::Watch => return watch(&desk, &mut out),
            Command::Show { id } => {
                let request = desk.requests()?.into_iter().find(|request| request.id == id);
                let request = request.with_context(|| format!("there is no request `{id}`, or it has expired"))?;
                if common.json { output::json(&mut out, &request) } else { show(&request, &mut out) }?;
                return Ok(ExitCode::SUCCESS);
            }
            Command::List { all } => {
                let mut requests = desk.requests()?;
                requests.retain(|request| all || request.status == Status::Pending);
                if common.json { output::json(&mut out, &requests) } else { list(&requests, &mut out) }?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        if common.json { output::json(&mut out, &changed) } else { writeln!(out, "{}", outcome(&changed)) }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn outcome(request: &Request) -> String {
    let extent = match (request.extent.filter(|_| request.status == Status::Approved), &request.lease) {
        (Some(Extent::Lease), Some(lease)) => format!(": {} in its session may run", printable(&lease.describe())),
        (Some(Extent::Session), _) => " for its session".into(),
        (Some(_), _) => " for one use".into(),
        (None, _) => String::new(),
    };
    format!("Request {} is {}{extent}.", request.id, request.status.name())
}

fn tool(request: &Request) -> String {
    printable(
        &request.server.as_ref().map_or(request.tool.clone(), |server| format!("{} (server {server})", request.tool)),
    )
    .into()
}

fn list(requests: &[Request], out: &mut impl Write) -> io::Result<()> {
    if requests.is_empty() {
        output::note("no request is pending.");
    }
    for request in requests {
        let minutes = Timestamp::now().duration_since(request.created_at).as_mins();
        let start = text::start(request.preview.trim_end(), 100);
        let more = if start.len() < request.preview.trim_end().len() { "… (see `show`)" } else { "" };
        writeln!(
            out,
            "{}  {:8} {minutes:>3}m  {} {}: {}{more}",
            request.id,
            request.status.name(),
            printable(&request.agent),
            tool(request),
            printable(start)
        )?;
    }
    Ok(())
}

fn show(request: &Request, out: &mut impl Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    writeln!(
        out,
        "Request {} ({}): {} wants to use {}",
        request.id,
        request.status.name(),
        printable(&request.agent),
        tool(request)
    )?;
    let context = &request.context;
    let decided = request.decided_by.as_ref().zip(request.decided_at).map(|(by, at)| format!("by {by} at {at:.0}"));
    for (label, value) in [
        ("Rule", format!("[{}] {}", request.rule, request.reason)),
        ("Folder", request.cwd.clone()),
        ("Git", format!("{} {}", context.branch, context.commit)),
        ("Session", request.session.clone().unwrap_or_default()),
        ("Task", request.task.clone().unwrap_or_default()),
        ("It said", context.message.clone()),
        ("Decided", decided.unwrap_or_default()),
        ("Note", request.note.clone().unwrap_or_default()),
        ("Expires", format!("{:.0}", request.expires_at)),
    ] {
        if !value.trim().is_empty() {
            writeln!(out, "{} {}", paint.faint(&format!("{label:8}")), printable(&value))?;
        }
    }
    writeln!(out)?;
    let is_diff = request.preview.starts_with("--- ") || request.preview.starts_with("*** ");
    let lines: Vec<&str> = request.preview.trim_end_matches('\n').split('\n').collect();
    // The bar shows which lines are the agent's, whatever they say.
    for line in &lines {
        let text = printable(&line.replace('\t', "    ")).into_owned();
        let colour = [('+', Verdict::Allow), ('-', Verdict::Deny)]
            .into_iter()
            .find(|(mark, _)| is_diff && line.starts_with(*mark));
        writeln!(out, "  │ {}", colour.map_or(text.clone(), |(_, colour)| paint.verdict(colour, &text)))?;
    }
    // Padding can push the start of a call off the screen.
    if lines.len() > 20 || request.preview.len() > 1_500 {
        writeln!(out, "  That is {} lines and {} bytes: read all of it.", lines.len(), request.preview.len())?;
    }
    Ok(())
}

fn watch(desk: &Desk, out: &mut impl Write) -> Result<ExitCode> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "`approvals watch` needs a terminal. In a script, use `list --json` and `approve`"
    );
    let (terminal, mut seen) = (Term::stdout(), Vec::new());
    writeln!(out, "Waiting for requests. Ctrl-C leaves.")?;
    loop {
        let requests = desk.requests()?;
        let Some(request) =
            requests.iter().find(|request| request.status == Status::Pending && !seen.contains(&request.id))
        else {
            thread::sleep(Duration::from_millis(200));
            continue;
        };
        seen.push(request.id.clone());
        writeln!(out)?;
        show(request, out)?;
        // A key that was pressed before the request was shown must not decide it.
        output::discard_typed_keys();
        let lease =
            request.lease.as_ref().map(|lease| format!("  [l] {}", printable(&lease.describe()))).unwrap_or_default();
        writeln!(
            out,
            "\n[y] once  [a] always in this session{lease}  [s] skip  [n] deny  [m] deny with a note  [space] later  [q] quit"
        )?;
        let (answer, note) = loop {
            break match terminal.read_key()? {
                Key::Char('y') => (Some(Answer::Approve(Extent::Once)), None),
                Key::Char('a') => (Some(Answer::Approve(Extent::Session)), None),
                Key::Char('l') if request.lease.is_some() => (Some(Answer::Approve(Extent::Lease)), None),
                Key::Char('s') => (Some(Answer::Skip), None),
                Key::Char('n') => (Some(Answer::Deny), None),
                Key::Char('m') => {
                    write!(out, "Note: ").and_then(|()| out.flush())?;
                    (Some(Answer::Deny), io::stdin().lines().next().transpose()?)
                }
                Key::Char(' ') => (None, None),
                Key::Char('q') | Key::CtrlC => return Ok(ExitCode::SUCCESS),
                _ => continue,
            };
        };
        let note = note.as_deref().map(|note| text::start(note, 2_000));
        match answer.map(|answer| {
            desk.change(&request.id, &Change::Answer { answer, by: this_user(), note: note.map(Into::into) })
        }) {
            Some(Ok(request)) => writeln!(out, "{}", outcome(&request))?,
            Some(Err(error)) => output::note(&printable(&error.to_string())),
            None => {}
        }
    }
}
