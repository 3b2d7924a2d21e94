//! Whether this machine answers to a team server, and what it has from it. None of this needs the network, so a
//! build with no client still obeys the server's policy and keeps its entries.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::places::{POLICY_FILE, SERVER_FILE};
use crate::state::{Area, Folder, State};
use crate::{files, text};

/// In [`Area::Remote`]: how far the ledger has been shipped.
pub const CURSOR_FILE: &str = "cursor.json";

/// The content of `server.json`.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ServerSettings {
    pub version: u32,
    pub url: String,
    /// It is read for each request, so that a new token applies at once.
    pub token_file: PathBuf,
    /// The only authorities to trust, in PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
    /// The token may go without TLS to another machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain_http: bool,
}

impl ServerSettings {
    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let settings: Self = serde_json::from_str(text::utf8(bytes)?).map_err(|error| error.to_string())?;
        if settings.version == 1 { Ok(settings) } else { Err("it is of a later version".into()) }
    }
}

/// As much of the cursor as says what the server has.
#[derive(Deserialize)]
struct Shipped {
    version: u32,
    seq: u64,
}

#[derive(Clone)]
pub struct Connection {
    settings_files: Vec<PathBuf>,
    folder: Folder,
}

impl Connection {
    pub fn new(state: &State) -> Self {
        Self { settings_files: state.places().admin_then_user(SERVER_FILE), folder: state.folder(Area::Remote) }
    }

    /// The admin's settings, or else the user's.
    pub fn server(&self) -> Result<Option<ServerSettings>, Error> {
        for path in &self.settings_files {
            if let Some(bytes) = files::read_ambient(path, 1).map_err(Error::file(path))? {
                return ServerSettings::parse(&bytes).map(Some).map_err(|why| Error::bad_file(path, why));
            }
        }
        Ok(None)
    }

    /// The server's last good policy, if this machine has a server.
    pub(crate) fn policy(&self) -> Result<Option<String>, Error> {
        match self.server()? {
            Some(_) => handed_out_policy(&self.folder).map(Some),
            None => Ok(None),
        }
    }

    /// The number of the last entry that no server waits for.
    pub(crate) fn shipped(&self) -> u64 {
        if matches!(self.server(), Ok(None)) {
            return u64::MAX;
        }
        let bytes = self.folder.within(|dir| files::read_private(dir, CURSOR_FILE)).unwrap_or_default();
        match serde_json::from_slice(&bytes) {
            Ok(Shipped { version: 1, seq }) => seq,
            _ => 0,
        }
    }
}

/// The policy that a server has handed out, as it is kept in a folder.
pub(crate) fn handed_out_policy(folder: &Folder) -> Result<String, Error> {
    folder.within(|dir| {
        let Some(bytes) = files::if_present(files::read_private(dir, POLICY_FILE))? else {
            return Err(io::Error::other("the server's policy has not arrived yet. Try again, or run `callgate sync`"));
        };
        String::from_utf8(bytes).map_err(io::Error::other)
    })
}
