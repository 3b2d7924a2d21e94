//! A runner's side of a team server. Calls are still decided here, and only an ask waits on the network.

pub(crate) mod client;
pub(crate) mod fleet;
mod queue;
pub(crate) mod shipping;
pub(crate) mod sync;

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::client::Remote;
use crate::policy::ADMIN_FILE;
use crate::store::{Store, files};
use crate::{Error, text};

pub(crate) const SETTINGS_FILE: &str = "server.json";
/// In the state folder: the server's last good policy, and how far the ledger has been shipped.
pub(crate) const FOLDER: &str = "remote";

/// Which server this machine answers to.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) version: u32,
    pub(crate) url: String,
    /// It is read for each request, so that a new token applies at once.
    pub(crate) token_file: PathBuf,
    /// The only authorities to trust, in PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ca_file: Option<PathBuf>,
    /// The token may go without TLS to another machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) plain_http: bool,
}

impl Store {
    /// The admin's settings, or else the user's.
    pub(crate) fn server(&self) -> Result<Option<Settings>, Error> {
        let own = self.places.config.as_ref().map(|folder| folder.join(SETTINGS_FILE));
        for path in std::iter::once(Path::new(ADMIN_FILE).with_file_name(SETTINGS_FILE)).chain(own) {
            let Some(bytes) = files::read_ambient(&path, 1).map_err(Error::file(&path))? else { continue };
            let parsed = text::utf8(&bytes)
                .and_then(|json| serde_json::from_str::<Settings>(json).map_err(|error| error.to_string()));
            let settings = parsed.and_then(|settings| {
                if settings.version == 1 { Ok(settings) } else { Err("it is of a later version".into()) }
            });
            return settings.map(Some).map_err(|why| Error::file(&path)(io::Error::other(why)));
        }
        Ok(None)
    }

    /// A name for this state folder that no other runner has.
    pub(crate) fn runner_id(&self) -> Result<String, Error> {
        self.within(FOLDER, |folder| {
            let _lock = files::lock(folder, "id.lock", std::time::Duration::from_secs(3))?;
            let known = files::if_present(files::read_private(folder, "id"))?.and_then(|id| String::from_utf8(id).ok());
            if let Some(id) = known.filter(|id| text::is_name(id)) {
                return Ok(id);
            }
            let host: String = rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .take(32)
                .collect();
            let id = format!(
                "{}-{}",
                if host.is_empty() { "runner" } else { &host },
                text::random_id(6).map_err(io::Error::other)?
            );
            files::replace_durably(folder, "id", id.as_bytes()).map(|()| id)
        })
    }
}
