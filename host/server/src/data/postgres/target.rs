//! Where a database is, and how it is reached.

use std::net::IpAddr;
use std::time::Duration;

use callgate_core::Error;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{Mode, Tls};
use super::{bad_url, parameters};

/// For each host, unless the URL says otherwise.
const CONNECT_TIME: Duration = Duration::from_secs(3);
/// For TLS and the login. A hosted database may first have to wake.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub(in crate::data) struct Target {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => callgate_net::is_loopback_host(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// Where libpq would try TLS and fall back, this insists on it, unless the database is on this machine.
fn needs_tls(config: &Config, tls: &Tls) -> bool {
    match tls.mode {
        Mode::Disable => false,
        Mode::Prefer => {
            let is_implied = tls.names_files()
                || config.get_channel_binding() == ChannelBinding::Require
                || config.get_ssl_negotiation() == SslNegotiation::Direct;
            is_implied || !is_on_this_machine(config)
        }
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => true,
    }
}

impl Target {
    pub(in crate::data) fn parse(url: &str) -> Result<Self, Error> {
        let (mut config, mut parameters) = parameters::parse(url)?;
        let tls = Tls::take(&mut parameters)?;
        if parameters.take("gssencmode").is_some_and(|mode| mode != "disable" && mode != "prefer") {
            return Err(bad_url("callgate has no GSSAPI, so `gssencmode` must be disable or prefer"));
        }
        parameters.refuse_the_rest()?;
        if config.get_hosts().is_empty() {
            // The certificate is checked against the host.
            for address in config.get_hostaddrs().to_vec() {
                config.host(address.to_string());
            }
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIME);
        }
        config.tcp_user_timeout(Duration::from_secs(20));
        config.keepalives_idle(Duration::from_secs(20));
        let (mode, tls) = if needs_tls(&config, &tls) {
            (SslMode::Require, tls.client_config()?)
        } else {
            (SslMode::Disable, Tls::unused_config()?)
        };
        config.ssl_mode(mode);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }

    /// The longest that making a connection may take.
    pub(super) fn patience(&self) -> Duration {
        let hosts = u32::try_from(self.config.get_hosts().len()).unwrap_or(u32::MAX);
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIME);
        each.saturating_mul(hosts).saturating_add(HANDSHAKE_TIME)
    }
}
