//! `callgate serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use callgate_core::gate::{Options, Role};
use callgate_core::{Places, State};
use callgate_fleet::wire::MadeToken;
use callgate_server::{Data, FIRST_TOKEN_NAME, Listener, LogFormat, Server, Settings, Tls, Url, start_log};
use serde_json::json;

use super::Common;
use super::output::{self, conclude};
use crate::open;

#[derive(clap::Args)]
pub(super) struct Database {
    /// Keep everything in PostgreSQL, which any number of replicas can share [default: the state folder]
    #[arg(long, global = true, value_name = "URL", env = "CALLGATE_DATABASE", hide_env_values = true)]
    pub(super) database: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Serve {
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7411", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    database: Database,
    /// Serve TLS with this chain of certificates, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Announce each request here, in Slack's format (repeatable)
    #[arg(long, value_name = "URL", env = "CALLGATE_WEBHOOK", hide_env_values = true)]
    webhook: Vec<Url>,
    /// Where people reach the inbox, for the link in an announcement
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
    /// Remind once of a request that has waited so long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    remind_after: u32,
    /// Mark the requests of a runner that has been silent so long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    dead_after: u32,
    /// Requests a second for each token, on each replica
    #[arg(long, value_name = "COUNT", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// Delete entries, sessions and spend after so many days [default: keep them for ever]
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    keep_days: Option<u32>,
    /// Write the log as one JSON object on each line
    #[arg(long)]
    log_json: bool,
    /// Give each request a line in the log
    #[arg(long)]
    log_requests: bool,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|mut found| found.next());
    found.ok_or_else(|| "write it as HOST:PORT, such as 127.0.0.1:7411".into())
}

impl Serve {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        ensure!(common.policy.len() <= 1, "a server hands out one policy. Let it extend the presets that you need");
        start_log(if self.log_json { LogFormat::Json } else { LogFormat::Text }, self.log_requests);
        let state = State::new(Places::find());
        let options = Options { prices: common.options().prices, role: Role::Server, ..Options::default() };
        let gate = open::gate(&state, options)?;
        let listener = self.bind()?;
        let own_url = listener.url();
        let inbox_url = match self.public_url {
            Some(url) => url.into(),
            None => own_url.clone(),
        };
        let data = Data::open(&state, self.database.database.as_deref())?;
        if let Some(MadeToken { token, .. }) = data.add_first_token()? {
            let sentence = format!("The admin's token, shown only now: {token}");
            conclude(common, &json!({"name": FIRST_TOKEN_NAME, "token": token}), &sentence)?;
            output::note(&format!("sign in at {inbox_url}#token={token}"));
        }
        let settings = Settings {
            rate: self.rate,
            dead_after: self.dead_after,
            policy: common.policy.first().cloned(),
            webhooks: self.webhook,
            inbox_url,
            remind_after: self.remind_after,
            keep_days: self.keep_days,
        };
        let server = Server::new(&state, gate, data, settings)?;
        if listener.is_in_the_clear() {
            output::note(
                "tokens will cross the network in the clear, unless a proxy in front adds TLS. See --tls-cert",
            );
        }
        server.serve(listener, || output::note(&format!("listening on {own_url}")))?;
        Ok(ExitCode::SUCCESS)
    }

    fn bind(&self) -> Result<Listener> {
        let tls = match (&self.tls_cert, &self.tls_key) {
            (Some(chain), Some(key)) => Some(Tls::load(chain, key)?),
            _ => None,
        };
        Listener::bind(self.listen, tls).with_context(|| format!("cannot listen on {}", self.listen))
    }
}
