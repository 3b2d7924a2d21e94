//! `callgate serve`.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Common;
use super::output::{self, conclude};
use crate::Gate;
use crate::policy::Served;
use crate::server::data::{self, Data, Role};
use crate::server::webhook::Webhooks;
use crate::server::{self, App, Options};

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
    webhook: Vec<reqwest::Url>,
    /// Where people reach the inbox, for the link in an announcement
    #[arg(long, value_name = "URL")]
    public_url: Option<reqwest::Url>,
    /// Remind once of a request that has waited so long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    remind_after: u32,
    /// Mark the requests of a runner that has been silent so long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    dead_after: u32,
    /// Requests a second for each token, on each replica
    #[arg(long, value_name = "COUNT", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|mut found| found.next());
    found.ok_or_else(|| "write it as HOST:PORT, such as 127.0.0.1:7411".into())
}

impl Serve {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        ensure!(common.policy.len() <= 1, "a server hands out one policy. Let it extend the presets that you need");
        let mut builder = common.prices.iter().fold(Gate::builder(), crate::Builder::prices);
        builder.served = Some(Served::Folder(data::FOLDER));
        let gate = builder.build_unchecked()?;
        let tls =
            self.tls_cert.zip(self.tls_key).map(|(certificate, key)| server::tls(&certificate, &key)).transpose()?;
        let listener = TcpListener::bind(self.listen).with_context(|| format!("cannot listen on {}", self.listen))?;
        let own = format!("http{}://{}/", if tls.is_some() { "s" } else { "" }, listener.local_addr()?);
        let inbox = self.public_url.map_or_else(|| own.clone(), Into::into);
        let data = Data::open(&gate.0.store, self.database.database.as_deref())?;
        if data.tokens()?.is_empty()
            && let Some(token) = data.add_token("admin", Role::Admin)?
        {
            conclude(
                common,
                &json!({"name": "admin", "token": token}),
                &format!("The admin's token, shown only now: {token}"),
            )?;
            output::note(&format!("sign in at {inbox}#token={token}"));
        }
        let webhooks = Webhooks::new(self.webhook, inbox, self.remind_after.into())?;
        let options = Options {
            rate: self.rate,
            dead_after: self.dead_after.into(),
            policy: common.policy.first().cloned(),
            webhooks,
            note: output::note,
        };
        let app = App::new(gate, data, options)?;
        if tls.is_none() && !self.listen.ip().is_loopback() {
            output::note(
                "tokens will cross the network in the clear, unless a proxy in front adds TLS. See --tls-cert",
            );
        }
        app.serve(listener, tls, || output::note(&format!("listening on {own}")))?;
        Ok(ExitCode::SUCCESS)
    }
}
