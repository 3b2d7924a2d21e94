//! `callgate mcp`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_agents::run::Runs;
use callgate_core::{Places, State};
use callgate_mcp::http::{Listener, Url};
use callgate_mcp::stdio::{self, EndedBy};
use callgate_mcp::{Run, Setup, Workspace};

use super::{Common, output};

#[derive(clap::Args)]
pub(super) struct Mcp {
    /// The server's name in rules
    #[arg(long, value_name = "SERVER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Relay streamable HTTP to the server at this URL
    #[arg(long, conflicts_with = "command")]
    url: Option<Url>,
    /// With --url: the loopback address to listen on [default: a free port]
    #[arg(long, value_name = "ADDRESS", requires = "url")]
    listen: Option<SocketAddr>,
    /// Relay stdio to the server that this starts
    #[arg(last = true, required_unless_present = "url", value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Mcp {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let setup = setup(self.name, common)?;
        match self.url {
            Some(url) => over_http(setup, url, self.listen),
            None => over_stdio(setup, &self.command),
        }
    }
}

fn setup(server: String, common: &Common) -> Result<Setup> {
    let state = State::new(Places::find());
    let folder = common.workspace(None)?;
    let workspace = match common.workspace {
        Some(_) => Workspace::Named(folder),
        None => Workspace::Around { folder, home: state.places().home.clone() },
    };
    let pointer = Runs::new(&state).around_this_process();
    let gate = common.gate_in(&state, pointer.as_ref())?;
    super::connect::catch_up(&gate);
    let run = pointer.map(|run| Run {
        mode: run.mode(),
        id: run.id,
        task: run.task,
        workspace: run.workspace,
        is_unattended: run.unattended,
    });
    Ok(Setup::new(gate, server, workspace, run, output::note)?)
}

fn over_stdio(setup: Setup, command: &[OsString]) -> Result<ExitCode> {
    let ended_by = stdio::serve(setup, command).with_context(|| format!("cannot run {}", command[0].display()))?;
    Ok(match ended_by {
        EndedBy::Client => ExitCode::SUCCESS,
        EndedBy::Server => ExitCode::FAILURE,
    })
}

fn over_http(setup: Setup, url: Url, address: Option<SocketAddr>) -> Result<ExitCode> {
    let listener = Listener::bind(url, address)?;
    output::note(&format!("listening on http://{}/mcp", listener.address()?));
    listener.serve(setup)?;
    Ok(ExitCode::SUCCESS)
}
