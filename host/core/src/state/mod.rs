//! callgate's state folder. It is opened once here, and each store gets the one folder in it that is its own.

mod flaw;
mod owner;

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, Stat};

pub use self::flaw::{Flaw, Harm};
pub use self::owner::flaw_behind;
pub(crate) use self::owner::{explain, flaw_at};
use crate::error::Error;
use crate::files;
use crate::places::Places;

/// The folders of the state folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Approvals,
    Bin,
    Cache,
    Installs,
    Ledger,
    Modules,
    Prompts,
    Remote,
    Runs,
    Server,
    Sessions,
    Spend,
    Tickets,
    Trust,
}

impl Area {
    pub(crate) const ALL: [Self; 14] = [
        Self::Approvals,
        Self::Bin,
        Self::Cache,
        Self::Installs,
        Self::Ledger,
        Self::Modules,
        Self::Prompts,
        Self::Remote,
        Self::Runs,
        Self::Server,
        Self::Sessions,
        Self::Spend,
        Self::Tickets,
        Self::Trust,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Approvals => "approvals",
            Self::Bin => "bin",
            Self::Cache => "cache",
            Self::Installs => "installs",
            Self::Ledger => "ledger",
            Self::Modules => "modules",
            Self::Prompts => "prompts",
            Self::Remote => "remote",
            Self::Runs => "runs",
            Self::Server => "server",
            Self::Sessions => "sessions",
            Self::Spend => "spend",
            Self::Tickets => "tickets",
            Self::Trust => "trust",
        }
    }
}

struct Root {
    places: Places,
    dir: OnceLock<Dir>,
}

impl Root {
    fn dir(&self) -> io::Result<&Dir> {
        if let Some(dir) = self.dir.get() {
            return Ok(dir);
        }
        let Some(path) = &self.places.state else {
            return Err(io::Error::other("set HOME or CALLGATE_HOME to give it a place"));
        };
        let open = || Dir::open_ambient_dir(path, cap_std::ambient_authority());
        let dir = open().or_else(|_| {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            open()
        })?;
        Ok(self.dir.get_or_init(|| dir))
    }
}

/// What stores are made from. Nothing on disk is touched until one is used.
#[derive(Clone)]
pub struct State(Arc<Root>);

impl State {
    pub fn new(places: Places) -> Self {
        Self(Arc::new(Root { places, dir: OnceLock::new() }))
    }

    pub fn places(&self) -> &Places {
        &self.0.places
    }

    pub fn folder(&self, area: Area) -> Folder {
        Folder { root: self.0.clone(), area }
    }
}

/// One store's folder, and no way to any other.
#[derive(Clone)]
pub struct Folder {
    root: Arc<Root>,
    area: Area,
}

impl Folder {
    /// For messages, and for libraries that open files by their paths.
    pub fn path(&self) -> PathBuf {
        self.root.places.state.clone().unwrap_or_else(|| "callgate's state".into()).join(self.area.name())
    }

    /// Lends the folder's `Dir`. That is opened for each use, and made if it is missing, since people move or delete
    /// these folders while a gate runs.
    pub fn within<T>(&self, work: impl FnOnce(&Dir) -> io::Result<T>) -> Result<T, Error> {
        self.open().and_then(|dir| work(&dir)).map_err(|cause| self.error(cause))
    }

    pub(crate) fn error(&self, cause: io::Error) -> Error {
        explain(&self.root.places, Error::File { path: self.path(), cause })
    }

    /// Of all that is in it. There are none if it cannot be listed.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.open().and_then(|dir| dir.entries()).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
    }

    pub(crate) fn open(&self) -> io::Result<Dir> {
        files::private_folder(self.root.dir()?, self.area.name())
    }

    /// Whether a file is known to be there. The folder is not made.
    pub fn has(&self, name: &str) -> bool {
        matches!(self.stat(name), Ok(Some(_)))
    }

    /// Looks at one file in one system call. With no state folder there is no file.
    pub(crate) fn stat(&self, name: &str) -> Result<Option<Stat>, Error> {
        let Ok(root) = self.root.dir() else { return Ok(None) };
        let path = [self.area.name(), "/", name].concat();
        let about = rustix::fs::statat(root, path, AtFlags::SYMLINK_NOFOLLOW).map_err(io::Error::from);
        files::if_present(about).map_err(|cause| self.error(cause))
    }
}
