//! Makes `callgate exec` stand in for its command, for whoever sends a signal or waits for an end.

#![allow(unsafe_code, reason = "rustix leaves signal masks to libc")]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, c_int};
use rustix::process::{DumpableBehavior, Signal, pidfd_send_signal, set_dumpable_behavior};

use super::system::checked;

const PASSED_ON: [c_int; 8] = [SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];

pub(super) struct Signals(OwnedFd);

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and both calls only write to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

impl Signals {
    /// Threads that start later inherit the mask.
    pub(super) fn catch() -> io::Result<Self> {
        let set = set_of(&PASSED_ON);
        // SAFETY: both calls only read the set, and the new descriptor has no other owner.
        unsafe {
            checked(libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut()))?;
            Ok(Self(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &set, libc::SFD_CLOEXEC))? as RawFd)))
        }
    }

    /// Takes one signal. The terminal sends its own to the whole group, so the command has had those already. Only a
    /// hang-up can go to a session's leader alone.
    pub(super) fn pass_on(&self, command: &OwnedFd) -> io::Result<()> {
        // SAFETY: the structure holds only numbers, and `read` is given its size.
        let taken = unsafe {
            let mut taken: libc::signalfd_siginfo = mem::zeroed();
            checked(libc::read(self.0.as_raw_fd(), (&raw mut taken).cast(), mem::size_of_val(&taken)) as i64)?;
            taken
        };
        let signal = Signal::from_named_raw(taken.ssi_signo as c_int);
        if let Some(signal) = signal.filter(|signal| taken.ssi_code != libc::SI_KERNEL || *signal == Signal::HUP) {
            // It may have ended just now.
            let _ = pidfd_send_signal(command, signal);
        }
        Ok(())
    }
}

/// Returns only if the signal ends no process.
pub(super) fn end_by(signal: c_int) {
    // A core dump of this process would be of no use, and would hold the secret variables.
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    // SAFETY: they restore a default, read a set and send a signal.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(&[signal]), ptr::null_mut());
        libc::raise(signal);
    }
}
