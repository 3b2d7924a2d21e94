//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use crate::runtime::wit;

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

pub(crate) fn place(file: &str, line: u32) -> String {
    if line == 0 { file.into() } else { format!("{file}:{line}") }
}

impl Error {
    pub(crate) fn file(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.as_ref().into(), cause }
    }

    pub(crate) fn problem(problem: wit::Problem) -> Self {
        Self::Policy { file: problem.source, line: problem.line, message: problem.message }
    }

    pub(crate) fn engine(error: wasmtime::Error) -> Self {
        Self::Engine(cause(&error))
    }

    pub(crate) fn module(name: &str, message: impl Into<String>) -> Self {
        Self::Module { name: name.into(), message: message.into() }
    }
}

/// Why a component stopped.
pub(crate) fn cause(error: &wasmtime::Error) -> String {
    match error.downcast_ref::<wasmtime::Trap>() {
        Some(wasmtime::Trap::OutOfFuel) => "the call takes more work than its limit".into(),
        Some(wasmtime::Trap::StackOverflow) => "the call is nested deeper than its limit".into(),
        _ => error.root_cause().to_string(),
    }
}
