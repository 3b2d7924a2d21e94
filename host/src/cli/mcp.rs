//! `callgate mcp`.

use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use callgate_agents::run::Runs;
use callgate_confine::Probed;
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
    /// Run the server confined, as `callgate exec` does
    #[arg(long, conflicts_with = "url")]
    confine: bool,
    /// With --confine: give the server only a loopback of its own
    #[arg(long, requires = "confine")]
    offline: bool,
    /// With --confine: hand the server this variable, though it is named like a secret (repeatable)
    #[arg(long, value_name = "NAME", requires = "confine")]
    keep: Vec<String>,
    /// Relay stdio to the server that this starts
    #[arg(last = true, required_unless_present = "url", value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Mcp {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let command = if self.confine { self.confined_command(common)? } else { self.command };
        let setup = setup(self.name, common)?;
        match self.url {
            Some(url) => over_http(setup, url, self.listen),
            None => over_stdio(setup, &command),
        }
    }

    fn confined_command(&self, common: &Common) -> Result<Vec<OsString>> {
        if let Err(why) = Probed::default().result() {
            bail!("the server was not started, as {why}");
        }
        let mut words: Vec<OsString> = vec![env::current_exe()?.into(), "exec".into()];
        words.extend(self.offline.then(|| "--offline".into()));
        words.extend(["--workspace".into(), common.workspace(None)?.into()]);
        for policy in &common.policy {
            words.extend(["--policy".into(), policy.into()]);
        }
        words.extend(self.keep.iter().map(|name| format!("--keep={name}").into()));
        words.push("--".into());
        words.extend(self.command.iter().cloned());
        Ok(words)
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
