//! What a run has to tell, on its way or when it fails.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use callgate_core::Error;

/// Something that does not stop the run.
pub enum Notice<'a> {
    /// A settings file still has the hook of a run that has ended.
    NotRestored(&'a Error),
    /// The team server has yet to get the run's entries.
    NotShipped(&'a Error),
    /// The run is parked until the request with this id is decided.
    Waits(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Gate(#[from] Error),
    #[error(transparent)]
    System(#[from] io::Error),
    #[error("name the folder to clone into with --workspace")]
    NamelessRepository,
    #[error("cannot run git")]
    NoGit(#[source] io::Error),
    #[error("cannot clone the repository into {}", .0.display())]
    NotCloned(PathBuf),
    #[error("the workspace {}", .0.display())]
    Workspace(PathBuf, #[source] io::Error),
    #[error("cannot start {}", .0.display())]
    NotStarted(OsString, #[source] io::Error),
    #[error("cannot export to {}", .0.display())]
    ExportPath(PathBuf, #[source] io::Error),
    #[error("cannot export the ledger")]
    NotExported(#[source] io::Error),
}
