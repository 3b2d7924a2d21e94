//! The first process of the namespaces. It confines itself, starts the command, and reports how that has ended.

#![allow(unsafe_code, reason = "it closes descriptors that it does not own, and starts a process with fork")]

use std::os::fd::RawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::retry_on_intr;
use rustix::process::{self, DumpableBehavior, Pid, PidfdFlags, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::channel::{Channel, Ready, Report};
use super::filter;
use super::namespaces::{self, HOW_TO_PERMIT, Identity};
use crate::cell::{Job, Network};

const HOW_TO_GET_LANDLOCK: &str = "Boot with `landlock` in the kernel's `lsm=` list";
const HOW_TO_GET_SECCOMP: &str =
    "It needs Linux 5.19 or later, and no other supervisor, as some containers and WSL have";

pub(super) fn live(job: &Job, identity: Identity, channel: &Channel) -> ! {
    let is_sound = serve(job, identity, channel).is_ok();
    // SAFETY: it ends the process, without the clean-up that belongs to the parent.
    unsafe { libc::_exit(if is_sound { 0 } else { 1 }) }
}

fn serve(job: &Job, identity: Identity, channel: &Channel) -> io::Result<()> {
    // If the supervisor has gone before this, the channel is closed and nothing starts.
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    match confine(job.network, identity) {
        Ok(ready) => channel.report(&Report::Ready(ready))?,
        Err(why) => return channel.report(&Report::Unavailable(why)),
    }
    let withheld = channel.await_start()?;
    let command = match start(job, &withheld) {
        Ok(command) => command,
        Err(error) => return channel.report(&Report::NotStarted(error)),
    };
    channel.report(&Report::Started { command: process::pidfd_open(command, PidfdFlags::empty())? })?;
    channel.report(&Report::Ended(reap_until(command)?))
}

/// The error says which step was refused, and what to do about it.
fn confine(network: Network, identity: Identity) -> Result<Ready, String> {
    let in_namespace = |what: &str, error: io::Error| format!("{what}: {error}. {HOW_TO_PERMIT}");
    identity.assume().map_err(|error| in_namespace("a user namespace cannot be used", error))?;
    namespaces::enter_the_rest(network).map_err(|error| in_namespace("no further namespace can be made", error))?;
    namespaces::mount_own_folders().map_err(|error| in_namespace("/proc cannot be mounted", error))?;
    if network == Network::OwnLoopback {
        namespaces::start_loopback().map_err(|error| in_namespace("a loopback cannot be started", error))?;
    }
    let root = open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).map_err(|error| error.to_string())?;
    close_inherited().map_err(|error| error.to_string())?;
    give_up_privileges().map_err(|error| format!("privileges cannot be dropped: {error}"))?;
    forbid_changes().map_err(|error| format!("Landlock is not there: {error}. {HOW_TO_GET_LANDLOCK}"))?;
    let listener = filter::install().map_err(|error| format!("seccomp is refused: {error}. {HOW_TO_GET_SECCOMP}"))?;
    Ok(Ready { listener, root })
}

/// Beside the standard three, only pipes are handed on, as for `<(…)` or make's jobs.
fn close_inherited() -> io::Result<()> {
    let entries: Vec<_> = fs::read_dir("/proc/self/fd")?.collect::<Result<_, _>>()?;
    for entry in entries {
        let Some(number) = entry.file_name().to_str().and_then(|name| name.parse::<RawFd>().ok()) else { continue };
        let is_pipe = fs::metadata(entry.path()).is_ok_and(|about| about.file_type().is_fifo());
        if number > libc::STDERR_FILENO && !is_pipe {
            // SAFETY: it only sets a flag, which closes the descriptor when the command starts.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

fn give_up_privileges() -> io::Result<()> {
    // This process has the secret variables in its memory.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(rustix::thread::set_no_new_privs(true)?)
}

/// The supervisor makes every change, so a call that the filter does not know can make none.
fn forbid_changes() -> Result<(), RulesetError> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut rules = required.handle_access(AccessFs::from_write(ABI::V1))?.create()?;
    // A new terminal's second end is opened with an ioctl.
    if let Ok(terminals) = PathFd::new("/dev/pts") {
        rules = rules.add_rule(PathBeneath::new(terminals, AccessFs::WriteFile))?;
    }
    rules.restrict_self().map(drop)
}

fn start(job: &Job, withheld: &[String]) -> io::Result<Pid> {
    let (program, arguments) = job.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments);
    for name in withheld {
        command.env_remove(name);
    }
    // SAFETY: neither call does anything unsound. The first undoes an ignored SIGCHLD, under which no status could be
    // had. The second makes std use `execvp`, which runs a script with no `#!` as a shell would.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(|| Ok(()));
    }
    Ok(Pid::from_child(&command.spawn()?))
}

fn reap_until(command: Pid) -> io::Result<ExitStatus> {
    loop {
        if let Some((pid, status)) = retry_on_intr(|| process::wait(WaitOptions::empty()))?
            && pid == command
        {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        }
    }
}
