//! `callgate connect`, `disconnect` and `sync`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use callgate_core::gate::Options;
use callgate_core::progress::day_of;
use callgate_core::text::printable;
use callgate_core::{Error, Gate, Places, State};
use callgate_fleet::{Backlog, Client, Past, Until};
use serde_json::json;

use super::access::Access;
use super::output::{self, conclude};
use super::{Common, table};
use crate::open;

/// How long a command waits for the server's policy before it starts.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(super) struct Connect {
    /// The server
    url: String,
    #[command(flatten)]
    access: Access,
    /// Say what would be uploaded, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep the entries that the ledger has so far on this machine
    #[arg(long)]
    from_now: bool,
    /// Do not ask before the existing ledger is uploaded. It is asked only on a terminal
    #[arg(long, short)]
    yes: bool,
}

const UPLOADS: &str = "
  - each call of every gated agent, in every project: its arguments with secrets masked, its folder and repository,
    your user name, and the verdict
  - each session's tokens, cost and todos
  - for a call that needs approval: the whole call or diff, unmasked, and the end of the agent's last message";

fn describe(backlog: &Backlog, past: Past) -> String {
    let entries =
        format!("{} {}", table::number(backlog.entries), if backlog.entries == 1 { "entry" } else { "entries" });
    let since = backlog.since.map(|time| format!(", from {} on", day_of(time))).unwrap_or_default();
    match past {
        _ if backlog.entries == 0 => "The existing ledger has nothing to upload.".into(),
        Past::KeepBack => format!("The existing ledger stays on this machine: {entries}{since}."),
        Past::Upload => {
            let size = format!("{} kB", table::number(backlog.bytes.div_ceil(1_000)));
            format!("The existing ledger is uploaded too: {entries}, {size}{since}. To keep it here, use --from-now.")
        }
    }
}

fn is_confirmed() -> io::Result<bool> {
    write!(io::stderr(), "Connect? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

impl Connect {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = State::new(Places::find());
        let gate = open::gate(&state, Options::default())?;
        let server = self.access.to(self.url)?;
        let url = &server.url;
        let client = Client::new(&state);
        let past = if self.from_now { Past::KeepBack } else { Past::Upload };
        let backlog = client.backlog(&server)?;
        output::note(&format!("once connected, this machine uploads to {}:{UPLOADS}", printable(url)));
        output::note(&describe(&backlog, past));
        let uploaded = if past == Past::Upload { backlog } else { Backlog::default() };
        if self.dry_run {
            conclude(common, &json!({"url": url, "backlog": uploaded}), "Nothing was sent.")?;
            return Ok(ExitCode::SUCCESS);
        }
        if uploaded.entries > 0 && !self.yes && io::stdin().is_terminal() && io::stderr().is_terminal() {
            ensure!(is_confirmed()?, "not connected, and nothing was sent");
        }
        let runner = client.connect(&gate, &server, past)?;
        let result = json!({"url": url, "runner": runner, "backlog": uploaded});
        conclude(common, &result, &format!("Connected to {url} as {runner}."))?;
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
