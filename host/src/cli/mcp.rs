//! `callgate mcp`.

use std::ffi::OsString;
use std::net::{SocketAddr, TcpListener};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::{Common, output};
use crate::mcp::{Setup, http, stdio};
use crate::store::{Places, Store};
use crate::{run, workspace};

#[derive(clap::Args)]
pub(super) struct Mcp {
    /// The server's name in rules
    #[arg(long, value_name = "SERVER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Relay streamable HTTP to the server at this URL
    #[arg(long, conflicts_with = "command")]
    url: Option<reqwest::Url>,
    /// With --url: the loopback address to listen on [default: a free port]
    #[arg(long, value_name = "ADDRESS", requires = "url")]
    listen: Option<SocketAddr>,
    /// Relay stdio to the server that this starts
    #[arg(last = true, required_unless_present = "url", value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Mcp {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let places = Places::find();
        // Desktop clients start their servers in `/`, which is no workspace.
        let here = common.workspace(None)?;
        let workspace = if common.workspace.is_some() { Some(here) } else { workspace::around(&here, &places.home) };
        let run = run::current(&Store::open(places), false)?;
        let workspace = run.as_ref().map(|run| run.workspace.to_string_lossy().into()).or(workspace);
        let gate = common.builder_in(run.as_ref()).build_unchecked()?;
        super::connect::catch_up(&gate);
        gate.generation(workspace.as_slice())?;
        let setup = Setup { gate, server: self.name, workspace, run, note: output::note };
        let Some(url) = self.url else {
            let client_left = stdio::serve(setup, &self.command)
                .with_context(|| format!("cannot run {}", self.command[0].display()))?;
            return Ok(if client_left { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        };
        let address = self.listen.unwrap_or(([127, 0, 0, 1], 0).into());
        ensure!(matches!(url.scheme(), "http" | "https"), "--url must start with http:// or https://");
        ensure!(
            address.ip().is_loopback(),
            "--listen must be a loopback address, since the proxy has no login of its own"
        );
        let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        output::note(&format!("listening on http://{}/mcp", listener.local_addr()?));
        http::serve(setup, listener, url)?;
        Ok(ExitCode::SUCCESS)
    }
}
