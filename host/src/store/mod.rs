//! callgate's state. Its folder is opened once here, and everything in it is reached through that.

pub(crate) mod files;
pub(crate) mod ledger;
pub(crate) mod modules;
mod queue;
pub(crate) mod runs;
mod sessions;
pub(crate) mod spend;
mod trust;

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, io};

use cap_std::fs::Dir;

use crate::Error;

/// The folders of the state folder.
pub(crate) const FOLDERS: [&str; 11] =
    ["approvals", "cache", "installs", "ledger", "modules", "remote", "runs", "server", "sessions", "spend", "trust"];

/// Where things are on this machine.
pub(crate) struct Places {
    /// The user's home. Empty if there is none.
    pub(crate) home: String,
    pub(crate) config: Option<PathBuf>,
    pub(crate) state: Option<PathBuf>,
}

/// The path in an environment variable, if it is absolute.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

impl Places {
    pub(crate) fn find() -> Self {
        Self::with(None, None)
    }

    /// With another state folder, if one is given.
    pub(crate) fn with_state(self, state: Option<PathBuf>) -> Self {
        Self { state: state.or(self.state), ..self }
    }

    pub(crate) fn with(chosen: Option<PathBuf>, home: Option<PathBuf>) -> Self {
        let home = home.or_else(env::home_dir).filter(|home| home.is_absolute());
        let chosen = chosen
            .or_else(|| env::var_os("CALLGATE_HOME").map(PathBuf::from))
            .and_then(|path| std::path::absolute(path).ok());
        let folder = |variable, usual| {
            chosen
                .clone()
                .or_else(|| Some(path_in(variable).or_else(|| Some(home.as_ref()?.join(usual)))?.join("callgate")))
        };
        Self {
            config: folder("XDG_CONFIG_HOME", ".config"),
            state: folder("XDG_STATE_HOME", ".local/state"),
            home: home.map(|home| home.to_string_lossy().into()).unwrap_or_default(),
        }
    }
}

pub(crate) struct Store {
    pub(crate) places: Places,
    root: OnceLock<Dir>,
    cache: OnceLock<Option<Dir>>,
}

impl Store {
    pub(crate) fn open(places: Places) -> Self {
        Self { places, root: OnceLock::new(), cache: OnceLock::new() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.places.state.clone().unwrap_or_else(|| "callgate's state".into()).join(name)
    }

    fn root(&self) -> io::Result<&Dir> {
        if let Some(root) = self.root.get() {
            return Ok(root);
        }
        let path = self
            .places
            .state
            .as_ref()
            .ok_or_else(|| io::Error::other("set HOME or CALLGATE_HOME to give it a place"))?;
        let open = || Dir::open_ambient_dir(path, cap_std::ambient_authority());
        let root = open()
            .or_else(|_| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| open()))?;
        Ok(self.root.get_or_init(|| root))
    }

    /// Does something in one of [`FOLDERS`], which is made if it is missing.
    pub(crate) fn within<T>(&self, name: &str, work: impl FnOnce(&Dir) -> io::Result<T>) -> Result<T, Error> {
        let done = self.root().and_then(|root| files::private_folder(root, name)).and_then(|folder| work(&folder));
        done.map_err(|cause| Error::File { path: self.path(name), cause })
    }

    /// The folder of what can be made again. Without it callgate is slow, and no less right.
    pub(crate) fn cache(&self) -> Option<&Dir> {
        self.cache.get_or_init(|| self.root().and_then(|root| files::private_folder(root, "cache")).ok()).as_ref()
    }
}
