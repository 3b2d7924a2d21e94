//! `callgate connect`, `disconnect` and `sync`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Common;
use super::output::{self, conclude};
use crate::remote::{self, Remote, SETTINGS_FILE, Settings, sync};
use crate::store::files;
use crate::text::printable;
use crate::{Error, Gate};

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
    pub(super) fn to(&self, url: String) -> Result<Settings> {
        let token_file =
            std::path::absolute(self.token_file.as_ref().context("name the token's file with --token-file")?)?;
        Ok(Settings {
            version: 1,
            url,
            token_file,
            ca_file: self.ca_file.as_ref().map(std::path::absolute).transpose()?,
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

fn settings_file(gate: &Gate) -> Result<PathBuf> {
    Ok(gate
        .0
        .store
        .places
        .config
        .as_ref()
        .context("set HOME or CALLGATE_HOME to give the settings a place")?
        .join(SETTINGS_FILE))
}

impl Connect {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let (gate, settings) = (Gate::builder().build_unchecked()?, self.access.to(self.url)?);
        let (path, store) = (settings_file(&gate)?, &gate.0.store);
        sync::heartbeat(&gate, &sync::connect(&gate, settings.clone())?)?;
        if store.server().ok().flatten().is_none_or(|known| known.url != settings.url) {
            remote::shipping::rewind(store)?;
        }
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| files::replace_at(&path, format!("{:#}\n", json!(settings)).as_bytes()));
        written.map_err(Error::file(&path))?;
        ensure!(
            store.server()?.is_some_and(|used| used.url == settings.url),
            "the admin's {SETTINGS_FILE} names another server, and wins"
        );
        let runner = store.runner_id()?;
        conclude(
            common,
            &json!({"url": settings.url, "runner": runner}),
            &format!("Connected to {} as {runner}.", settings.url),
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn disconnect(common: &Common) -> Result<ExitCode> {
    let gate = Gate::builder().build_unchecked()?;
    let (path, store) = (settings_file(&gate)?, &gate.0.store);
    if let Some(Err(error)) =
        store.server().ok().flatten().map(|settings| sync::flush(&gate, &sync::connect(&gate, settings)?))
    {
        output::note(&printable(&format!("some entries stay in this machine's ledger alone: {error}")));
    }
    files::if_present(fs::remove_file(&path)).map_err(Error::file(&path))?;
    ensure!(store.server()?.is_none(), "the admin's {SETTINGS_FILE} keeps this machine connected");
    gate.adopt(remote::FOLDER, &Default::default(), &|_| Ok(Vec::new()))?;
    store.within(remote::FOLDER, |folder| folder.remove_file(remote::fleet::POLICY_FILE))?;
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
        let mut builder = common.prices.iter().fold(Gate::builder(), crate::Builder::prices);
        builder.state = self.state;
        let gate = builder.build_unchecked()?;
        let settings = gate.0.store.server()?.context("this machine has no server. See: callgate connect --help")?;
        if self.watch {
            sync::watch(&gate, self.while_active, |error| output::note(&printable(&error.to_string())))?;
            return Ok(ExitCode::SUCCESS);
        }
        let remote = sync::connect(&gate, settings)?;
        let (beat, shipped) = (sync::heartbeat(&gate, &remote), sync::flush(&gate, &remote)?);
        beat?;
        conclude(
            common,
            &json!({"shipped": shipped}),
            &format!("Shipped {}. The policy is current.", output::count(shipped as u64, "entry", "entries")),
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Fetches the server's policy before something that runs for long. With the server away, the last good one serves.
pub(super) fn catch_up(gate: &Gate) {
    let beat = |mut remote: Remote| {
        remote.patience = Some(std::time::Duration::from_secs(5));
        sync::heartbeat(gate, &remote)
    };
    if let Err(error) = gate.remote().and_then(|remote| remote.map(beat).transpose()) {
        output::note(&printable(&error.to_string()));
    }
    gate.keep_in_step();
}
