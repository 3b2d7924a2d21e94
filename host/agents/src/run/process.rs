//! Starts the agent, passes signals on to it, and sees that it does not outlive its gate.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Read, Write};
#[cfg(target_os = "linux")]
use std::os::unix::process::CommandExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{evidence, runs};

/// How long the agent has to end after a signal, before it is killed.
const GRACE: Duration = Duration::from_secs(5);
/// Something that the agent left running can keep its output open for ever, so the rest is awaited only so long.
const LAST_OUTPUT: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(20);
/// A sign of a tool call can straddle two reads by so much.
const OVERLAP_BYTES: usize = 64;

/// The last signal that asked this process to end.
pub(super) struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGTERM, SIGHUP, SIGINT] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal.unsigned_abs() as usize)?;
        }
        Ok(Self(caught))
    }

    pub(super) fn caught(&self) -> Option<i32> {
        i32::try_from(self.0.load(Ordering::Relaxed)).ok().filter(|&signal| signal != 0)
    }

    fn forget(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

pub(super) struct Ended {
    /// As a shell reports it.
    pub(super) code: i32,
    /// Its output showed a tool call.
    pub(super) used_tools: bool,
}

/// Runs commands as part of one run.
pub(super) struct Launcher {
    pub(super) cwd: PathBuf,
    /// The value of the variable that names the run.
    pub(super) marker: String,
    pub(super) signals: Signals,
}

/// Copies the agent's output on, and looks in it for tool calls.
fn relay(mut output: ChildStdout, used_tools: &AtomicBool) {
    let mut chunk = [0; 16 << 10];
    let mut recent = Vec::new();
    while let Ok(length @ 1..) = output.read(&mut chunk) {
        recent.drain(..recent.len().saturating_sub(OVERLAP_BYTES));
        recent.extend(&chunk[..length]);
        used_tools.fetch_or(evidence::shows_a_tool(&recent), Ordering::Relaxed);
        if io::stdout().write_all(&chunk[..length]).and_then(|()| io::stdout().flush()).is_err() {
            return;
        }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the setting must be made between fork and exec")]
fn bind_to_this_process(command: &mut Command) -> io::Result<()> {
    // Orphans then stay our descendants, and so stay in the run.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)) };
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn bind_to_this_process(_: &mut Command) -> io::Result<()> {
    Ok(())
}

impl Launcher {
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.cwd).env("PWD", &self.cwd).env(runs::VARIABLE, &self.marker);
        command
    }

    /// Runs what [`Self::command`] gave, until it ends.
    pub(super) fn execute(&self, command: &mut Command) -> io::Result<Ended> {
        if !io::stdout().is_terminal() {
            command.stdout(Stdio::piped());
        }
        bind_to_this_process(command)?;
        let mut child = command.spawn()?;
        let used_tools = Arc::new(AtomicBool::new(false));
        let relaying = child.stdout.take().map(|output| {
            let used_tools = used_tools.clone();
            thread::spawn(move || relay(output, &used_tools))
        });
        let status = self.wait(&mut child)?;
        let ended = Instant::now();
        while relaying.as_ref().is_some_and(|thread| !thread.is_finished()) && ended.elapsed() < LAST_OUTPUT {
            thread::sleep(TICK);
        }
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        Ok(Ended { code, used_tools: used_tools.load(Ordering::Relaxed) })
    }

    fn wait(&self, child: &mut Child) -> io::Result<ExitStatus> {
        let pid = Pid::from_child(child);
        let mut asked_to_end = None;
        loop {
            // Waiting for any child also buries the orphans that were adopted.
            match rustix::process::wait(WaitOptions::NOHANG)? {
                Some((ended, status)) if ended == pid => return Ok(ExitStatus::from_raw(status.as_raw())),
                Some(_) => continue,
                None => thread::sleep(TICK),
            }
            match (self.signals.caught(), asked_to_end) {
                // The terminal has sent it to the agent too, which may only be stopping a turn.
                (Some(SIGINT), None) if io::stdin().is_terminal() => self.signals.forget(),
                (Some(signal), None) => {
                    let _ = kill_process(pid, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
                    asked_to_end = Some(Instant::now());
                }
                (_, Some(asked)) if asked.elapsed() > GRACE => {
                    let _ = child.kill();
                }
                _ => {}
            }
        }
    }
}
