//! The server's process, with all that it starts. `sh -c` and `npx` put the real server a level or two down.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Waits for the end of its input, which comes when the proxy is gone, and then kills its own process group.
const WATCHDOG: &str = "trap '' TERM HUP INT; read -r never; kill -s KILL 0";

/// It leads a process group of its own.
pub(super) struct Server {
    process: Child,
    /// Ends the group if the proxy is killed outright. Absent on a system with no shell.
    watchdog: Option<Child>,
}

pub(super) struct Started {
    pub(super) server: Server,
    pub(super) input: ChildStdin,
    pub(super) output: ChildStdout,
}

impl Server {
    pub(super) fn start(command: &[OsString]) -> io::Result<Started> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut process = command.spawn()?;
        let input = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let output = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let watchdog = start_watchdog(Pid::from_child(&process)).ok();
        Ok(Started { server: Self { process, watchdog }, input, output })
    }

    /// Whether the process that the command names has ended. Others of its group may be left.
    pub(super) fn has_ended(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    pub(super) fn ask_to_end(&self) {
        self.signal_all(Signal::TERM);
    }

    /// Kills what is left of the group.
    pub(super) fn kill(&mut self) -> io::Result<ExitStatus> {
        self.signal_all(Signal::KILL);
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.wait()?;
        }
        // It may have moved to another group.
        self.process.kill()?;
        self.process.wait()
    }

    /// It fails only if nobody is left.
    fn signal_all(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.process), signal);
    }
}

fn start_watchdog(group: Pid) -> io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WATCHDOG]).env_clear().process_group(group.as_raw_pid());
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
