//! Starts the agent, passes signals on to it, and sees that it does not outlive its gate.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Run, ancestry, evidence};

/// How long the agent has to end after a signal, before it is killed.
const GRACE: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(20);

/// The last signal that asked this process to end.
pub(crate) struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGTERM, SIGHUP, SIGINT] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal.unsigned_abs() as usize)?;
        }
        Ok(Self(caught))
    }

    pub(crate) fn caught(&self) -> Option<i32> {
        i32::try_from(self.0.load(Ordering::Relaxed)).ok().filter(|&signal| signal != 0)
    }
}

pub(crate) struct Ended {
    /// As a shell reports it.
    pub(crate) code: i32,
    /// Its output showed a tool call.
    pub(crate) used_tools: bool,
}

/// Copies the agent's output on, and looks in it for tool calls.
fn relay(mut output: ChildStdout, used_tools: &AtomicBool) {
    let (mut chunk, mut recent) = ([0; 16 << 10], Vec::new());
    while let Ok(length @ 1..) = output.read(&mut chunk) {
        recent.drain(..recent.len().saturating_sub(64));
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

impl Run<'_> {
    /// Runs a command as part of the run, until it ends.
    pub(crate) fn execute(
        &self,
        words: &[OsString],
        cwd: &std::path::Path,
        extra: &[(&str, String)],
        signals: &Signals,
    ) -> io::Result<Ended> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(cwd).env("PWD", cwd).envs(extra.iter().cloned());
        command.env(super::VARIABLE, ancestry::marker(self.store, &self.pointer.id));
        if !io::stdout().is_terminal() {
            command.stdout(Stdio::piped());
        }
        bind_to_this_process(&mut command)?;
        let mut child = command.spawn()?;
        let (pid, used_tools) = (Pid::from_child(&child), Arc::new(AtomicBool::new(false)));
        let relaying = child.stdout.take().map(|output| {
            let used_tools = used_tools.clone();
            thread::spawn(move || relay(output, &used_tools))
        });
        let mut asked = None;
        let status = loop {
            // Waiting for any child also buries the orphans that were adopted.
            match rustix::process::wait(rustix::process::WaitOptions::NOHANG)? {
                Some((ended, status)) if ended == pid => break std::process::ExitStatus::from_raw(status.as_raw()),
                Some(_) => continue,
                None => thread::sleep(TICK),
            }
            match (signals.caught(), asked) {
                // The terminal has sent it to the agent too, which may only be stopping a turn.
                (Some(SIGINT), None) if io::stdin().is_terminal() => signals.0.store(0, Ordering::Relaxed),
                (Some(signal), None) => {
                    let _ = kill_process(pid, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
                    asked = Some(Instant::now());
                }
                (_, Some(asked)) if asked.elapsed() > GRACE => drop(child.kill()),
                _ => {}
            }
        };
        // Something that the agent left running can keep its output open for ever.
        let ended = Instant::now();
        while relaying.as_ref().is_some_and(|thread| !thread.is_finished()) && ended.elapsed() < Duration::from_secs(2)
        {
            thread::sleep(TICK);
        }
        Ok(Ended {
            code: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1),
            used_tools: used_tools.load(Ordering::Relaxed),
        })
    }
}
