//! The options that say how to reach a team server.

use std::path::{PathBuf, absolute};

use anyhow::{Context, Result, ensure};
use callgate_core::connection::ServerSettings;
use callgate_fleet::Operator;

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

/// For a command that can work on a server, in place of this machine.
#[derive(clap::Args)]
pub(super) struct OnServer {
    /// Use this team server, with a person's --token-file
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    access: Access,
}

impl OnServer {
    pub(super) fn settings(&self) -> Result<Option<ServerSettings>> {
        self.server.clone().map(|url| self.access.to(url)).transpose()
    }

    /// Absent unless a server is named.
    pub(super) fn operator(&self) -> Result<Option<Operator>> {
        // This machine's own records must not be taken for the fleet's.
        ensure!(self.server.is_some() || self.access.token_file.is_none(), "--token-file needs --server");
        Ok(self.settings()?.map(Operator::new).transpose()?)
    }
}
