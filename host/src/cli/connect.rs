//! `callgate connect`, `disconnect` and `sync`.

use std::path::{PathBuf, absolute};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use callgate_core::connection::ServerSettings;
use callgate_core::gate::Options;
use callgate_core::text::printable;
use callgate_core::{Error, Gate, Places, State};
use callgate_fleet::{Client, Until};
use serde_json::json;

use super::Common;
use super::output::{self, conclude};
use crate::open;

/// How long a command waits for the server's policy before it starts.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(3);

/// How to reach a server.
#[derive(clap::Args)]
pub(super) struct Access {
    /// The file that holds the token. It is read again when it changes
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust these certificate authorities for the server, and no others
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Send the token without TLS, although the server is not on loopback
    #[arg(long, global = true)]
    plain_http: bool,
}

impl Access {
    pub(super) fn to(&self, url: String) -> Result<ServerSettings> {
        let token_file = self.token_file.as_ref().context("name the token's file with --token-file")?;
        Ok(ServerSettings {
            version: 1,
            url,
            token_file: absolute(token_file)?,
            ca_file: self.ca_file.as_ref().map(absolute).transpose()?,
            plain_http: self.plain_http,
        })
    }
}

#[derive(clap::Args)]
pub(super) struct Connect {
    /// The server
    url: String,
    #[command(flatten)]
    access: Access,
}

impl Connect {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = State::new(Places::find());
        let gate = open::gate(&state, Options::default())?;
        let server = self.access.to(self.url)?;
        let runner = Client::new(&state).connect(&gate, &server)?;
        let url = server.url;
        conclude(common, &json!({"url": url, "runner": runner}), &format!("Connected to {url} as {runner}."))?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn disconnect(common: &Common) -> Result<ExitCode> {
    let state = State::new(Places::find());
    let gate = open::gate(&state, Options::default())?;
    Client::new(&state).disconnect(&gate, |error| {
        output::note(&printable(&format!("some entries stay in this machine's ledger alone: {error}")));
    })?;
    conclude(common, &json!({"connected": false}), "Disconnected. The server's policy and modules no longer apply.")?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub(super) struct Sync {
    /// Keep at it, as a service. Hooks start this by themselves
    #[arg(long)]
    watch: bool,
    /// End when nothing has happened for a while
    #[arg(long, hide = true)]
    while_active: bool,
    #[arg(long, hide = true)]
    state: Option<PathBuf>,
}

impl Sync {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = State::new(Places::find().with_state(self.state));
        let gate = open::gate(&state, Options { prices: common.options().prices, ..Options::default() })?;
        let client = Client::new(&state);
        if self.watch {
            let until = if self.while_active { Until::Idle } else { Until::Disconnected };
            client.watch(&gate, until, report)?;
            return Ok(ExitCode::SUCCESS);
        }
        let shipped = client.sync(&gate)?;
        let entries = output::count(shipped as u64, "entry", "entries");
        conclude(common, &json!({"shipped": shipped}), &format!("Shipped {entries}. The policy is current."))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Fetches the server's policy before something that runs for long. With the server away, the last good one serves.
pub(super) fn catch_up(gate: &Gate) {
    if let Err(error) = gate.fetch_team_policy(Some(CATCH_UP_PATIENCE)) {
        output::note(&printable(&format!("starting on the last policy that the server has sent, if any: {error}")));
    }
    gate.start_sync();
}

fn report(error: &Error) {
    output::note(&printable(&error.to_string()));
}
