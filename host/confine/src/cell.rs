//! What a platform must provide.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;

use callgate_core::Error;
use callgate_core::wit::confinement::{Answer, FileUse};

use crate::refusals::Refusal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Machines,
    OwnLoopback,
}

pub struct Job<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    pub network: Network,
    /// Tells the user something while the command runs.
    pub note: fn(&str),
}

/// Says what a confined program may do to a file.
pub type Judge<'a> = &'a mut dyn FnMut(&FileUse) -> Result<Answer, Error>;

/// The confinement of one command.
pub trait Cell: Sized {
    /// Begins to set it up, with this process's environment as it is now. The process must have one thread.
    fn prepare(job: &Job) -> Result<Self, Failure>;

    /// Starts the command without these variables. It gets no file until [`Self::finish`] is called.
    fn start(&mut self, withheld: &[String]) -> Result<(), Failure>;

    /// Holds the command to the plan, and passes signals on to it. When this returns, or the process ends, nothing
    /// that the command has started is left.
    fn finish(self, judge: Judge) -> Result<Outcome, Failure>;

    /// Ends this process as the command has ended.
    fn end_like(status: ExitStatus) -> !;
}

pub struct Outcome {
    pub status: ExitStatus,
    /// The latest last.
    pub(crate) refusals: Vec<Refusal>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The text says why, and how to turn it on.
    #[error("this machine cannot confine a command: {0}")]
    Unavailable(String),
    #[error("cannot start the command: {0}")]
    NotStarted(io::Error),
    #[error("stopped the command, as its confinement failed: {0}")]
    Broken(#[from] io::Error),
    #[error(transparent)]
    Policy(#[from] Error),
}
