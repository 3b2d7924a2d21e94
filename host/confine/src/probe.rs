//! Finds out whether this machine confines a command, by confining one.

use std::env;
use std::io;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use callgate_core::policy::{Supposed, Wrapper};
use callgate_core::wit::Call;
use callgate_core::wit::confinement::Answer;

use crate::cell::{Cell, Failure, Job, Network};

/// Confines a command that opens one file, with every means that a real one needs. The process must have one thread.
pub fn try_here<C: Cell>() -> Result<(), Failure> {
    let command = ["/bin/sh", "-c", ": </dev/null"].map(Into::into);
    let mut cell = C::prepare(&Job { command: &command, network: Network::OwnLoopback, note: |_| {} })?;
    cell.start(&[])?;
    if cell.finish(&mut |_| Ok(Answer::Permitted))?.status.success() {
        return Ok(());
    }
    let why = "it keeps a process from reading the memory of its children. See kernel.yama.ptrace_scope";
    Err(Failure::Unavailable(why.into()))
}

/// The result of one trial, in a process of its own. It is not stored, since a system's settings change.
#[derive(Default)]
pub struct Probed(OnceLock<Result<(), String>>);

fn try_in_child() -> io::Result<Result<(), String>> {
    let mut command = Command::new(env::current_exe()?);
    let output = command.args(["exec", "--probe"]).stdin(Stdio::null()).stderr(Stdio::null()).output()?;
    Ok(if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stdout).trim().into()) })
}

impl Probed {
    /// The error says why it cannot, and how to turn it on.
    pub fn result(&self) -> &Result<(), String> {
        self.0.get_or_init(|| try_in_child().unwrap_or_else(|error| Err(format!("cannot try to confine: {error}"))))
    }
}

/// For calls that are only checked.
impl Wrapper for Probed {
    fn words(&self, call: &Call, roots: &[String]) -> Option<Vec<String>> {
        self.result().as_ref().ok()?;
        Supposed.words(call, roots)
    }
}
