//! `callgate approvals`.

mod view;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use callgate_core::answer::{Answer, Extent, Status, this_user};
use callgate_core::connection::Connection;
use callgate_core::queue::{Change, Changed, LocalQueue, Queue};
use callgate_core::state::Harm;
use callgate_core::text::printable;
use callgate_core::{Error, Places, State};
use callgate_fleet::RemoteQueue;
use jiff::Timestamp;

use super::access::OnServer;
use super::{Common, output};

#[derive(clap::Args)]
pub(super) struct Approvals {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: OnServer,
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
struct Decided {
    id: String,
    /// A note for the model
    #[arg(long, short = 'm', value_parser = note)]
    note: Option<String>,
}

fn note(text: &str) -> Result<String, &'static str> {
    if text.len() > watch::NOTE_BYTES {
        return Err("it is longer than 2,000 bytes");
    }
    Ok(text.into())
}

impl Approvals {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let queue = &*self.queue()?;
        match self.command {
            Command::List { all: true } => list(queue, None, common)?,
            Command::List { all: false } => list(queue, Some(Status::Pending), common)?,
            Command::Show { id } => show(queue, &id, common)?,
            Command::Approve { decision, session, lease } => {
                let extent = if lease {
                    Extent::Lease
                } else if session {
                    Extent::Session
                } else {
                    Extent::Once
                };
                decision.answer(Answer::Approve(extent), queue, common)?;
            }
            Command::Skip(decision) => decision.answer(Answer::Skip, queue, common)?,
            Command::Deny(decision) => decision.answer(Answer::Deny, queue, common)?,
            Command::Revoke { id } => change(queue, &id, &Change::Revoke { by: this_user() }, common)?,
            Command::Watch => watch::run(queue)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// That of the server that is named, or else the one that this machine's calls wait in.
    fn queue(&self) -> Result<Box<dyn Queue>> {
        let state = State::new(Places::find());
        let server = match self.server.settings()? {
            Some(named) => Some(named),
            None => Connection::new(&state).server()?,
        };
        match server {
            // A gate's queue would speak for this machine's runner.
            Some(server) => Ok(Box::new(RemoteQueue::for_person(server)?)),
            None => Ok(Box::new(LocalQueue::new(&state))),
        }
    }
}

impl Decided {
    fn answer(self, answer: Answer, queue: &dyn Queue, common: &Common) -> Result<()> {
        change(queue, &self.id, &Change::Answer { answer, by: this_user(), note: self.note }, common)
    }
}

fn list(queue: &dyn Queue, only: Option<Status>, common: &Common) -> Result<()> {
    let mut requests = queue.requests(Timestamp::now(), None)?;
    for flaw in queue.flaws().iter().filter(|flaw| flaw.harm == Harm::Stops) {
        output::note(&printable(&flaw.to_string()));
    }
    if let Some(status) = only {
        requests.retain(|request| request.status == status);
    }
    if common.json {
        return Ok(output::json(&mut io::stdout(), &requests)?);
    }
    Ok(view::write_list(&requests, &mut io::stdout())?)
}

fn show(queue: &dyn Queue, id: &str, common: &Common) -> Result<()> {
    let requests = queue.requests(Timestamp::now(), None)?;
    let found = requests.iter().find(|request| request.id == id);
    let request = found.with_context(|| format!("there is no request `{id}`, or it has expired"))?;
    if common.json {
        return Ok(output::json(&mut io::stdout(), request)?);
    }
    Ok(view::write_request(request, &mut io::stdout())?)
}

/// An agent's shell escape may run in the agent's sandbox.
fn with_remedy(error: Error) -> anyhow::Error {
    let closed = [io::ErrorKind::PermissionDenied, io::ErrorKind::ReadOnlyFilesystem];
    match &error {
        Error::File { cause, .. } if closed.contains(&cause.kind()) => {
            anyhow!("{error}. If this shell is in an agent's sandbox, use another terminal")
        }
        _ => error.into(),
    }
}

fn change(queue: &dyn Queue, id: &str, change: &Change, common: &Common) -> Result<()> {
    let Changed { request, unrecorded } = queue.change(id, change).map_err(with_remedy)?;
    if let Some(why) = &unrecorded {
        output::unrecorded(why);
    }
    if common.json {
        return Ok(output::json(&mut io::stdout(), &request)?);
    }
    Ok(writeln!(io::stdout(), "{}", view::outcome(&request))?)
}
