//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use crate::wit;

/// Why a gate could not be opened, or could not answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A policy has a fault.
    #[error("{}: {message}", place(file, *line))]
    #[non_exhaustive]
    Policy {
        /// The file, or the name of the preset.
        file: String,
        /// From 1; 0 when the whole file is meant.
        line: u32,
        /// What is wrong there.
        message: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The input is malformed, or past a limit.
    #[error("{0}")]
    Input(String),
    /// The engine could not be loaded, or met a limit of its sandbox.
    #[error("the policy engine stopped: {0}")]
    Engine(String),
    /// The team server did not do what was asked.
    #[error("the server {failure}: {detail}")]
    #[non_exhaustive]
    Server {
        /// In what way.
        failure: ServerFailure,
        /// Its HTTP status, if it answered.
        status: Option<u16>,
        /// What it said, or what the network did.
        detail: String,
    },
    /// A module was refused, could not be loaded, or met a limit.
    #[error("module `{name}`: {message}")]
    #[non_exhaustive]
    Module {
        /// The name that it is added under.
        name: String,
        /// What is wrong with it.
        message: String,
    },
    /// A hook found no code for a module, and has no time to compile it.
    #[error("module `{name}`: it must be compiled again for this callgate and CPU, which has begun. Try again shortly")]
    #[non_exhaustive]
    NotCompiled {
        /// The name that it is added under.
        name: String,
    },
    /// A request cannot be changed in the way that was asked.
    #[error("{message}")]
    #[non_exhaustive]
    Request {
        /// Why not.
        refusal: Refusal,
        /// The same for people.
        message: String,
    },
    /// A hook ran out of time. The text says what it was doing.
    #[error("{0}")]
    Deadline(String),
    /// The machine has a team server, and this build cannot reach one.
    #[error("this machine's approvals go through a team server, and this program lacks callgate's `fleet` feature")]
    NoClient,
}

/// The kind of an [`Error`], without its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// See [`Error::Policy`].
    Policy,
    /// See [`Error::File`].
    File,
    /// See [`Error::Input`].
    Input,
    /// See [`Error::Engine`].
    Engine,
    /// See [`Error::Server`].
    Server(ServerFailure),
    /// See [`Error::Module`].
    Module,
    /// See [`Error::NotCompiled`].
    NotCompiled,
    /// See [`Error::Request`].
    Request(Refusal),
    /// See [`Error::Deadline`].
    Deadline,
    /// See [`Error::NoClient`].
    NoClient,
}

/// How a request to the team server failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerFailure {
    /// It refused. Asking again will not help.
    #[error("rejected the request")]
    Rejected,
    /// It has too much to do.
    #[error("shed the request")]
    Shed,
    /// It could not be reached, or failed.
    #[error("is unavailable")]
    Unavailable,
    /// Its answer made no sense.
    #[error("gave a bad response")]
    BadResponse,
}

/// Why a request for approval cannot be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// No request has that id.
    Unknown,
    /// Its time has passed.
    Expired,
    /// It was answered or withdrawn before.
    Answered,
    /// No lease can cover its call.
    NoLease,
    /// Its approval has been used.
    Spent,
    /// A team server refused for one of these reasons, and does not say which.
    Conflict,
    /// Its rule names who may approve it, and only a team server can tell who that is.
    NeedsApprover,
}

/// A file, with the line if there is one.
pub fn place(file: &str, line: u32) -> String {
    if line == 0 { file.into() } else { format!("{file}:{line}") }
}

impl Error {
    /// Its kind, which can be kept, compared and matched.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Policy { .. } => ErrorKind::Policy,
            Self::File { .. } => ErrorKind::File,
            Self::Input(_) => ErrorKind::Input,
            Self::Engine(_) => ErrorKind::Engine,
            Self::Server { failure, .. } => ErrorKind::Server(*failure),
            Self::Module { .. } => ErrorKind::Module,
            Self::NotCompiled { .. } => ErrorKind::NotCompiled,
            Self::Request { refusal, .. } => ErrorKind::Request(*refusal),
            Self::Deadline(_) => ErrorKind::Deadline,
            Self::NoClient => ErrorKind::NoClient,
        }
    }
}

/// For callgate's own crates, which cannot write these variants out.
#[doc(hidden)]
impl Error {
    pub fn file(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.as_ref().into(), cause }
    }

    /// A file whose content is at fault.
    pub fn bad_file(path: impl AsRef<Path>, why: impl Into<String>) -> Self {
        Self::file(path)(io::Error::other(why.into()))
    }

    pub fn problem(problem: wit::Problem) -> Self {
        Self::Policy { file: problem.source, line: problem.line, message: problem.message }
    }

    pub fn module(name: &str, message: impl Into<String>) -> Self {
        Self::Module { name: name.into(), message: message.into() }
    }

    pub fn server(failure: ServerFailure, status: Option<u16>, detail: impl Into<String>) -> Self {
        Self::Server { failure, status, detail: detail.into() }
    }

    pub fn request(refusal: Refusal, message: impl Into<String>) -> Self {
        Self::Request { refusal, message: message.into() }
    }
}
