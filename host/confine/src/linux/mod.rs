//! Confinement on Linux.
//!
//! The command runs in namespaces of its own, under a first process that `init` describes. There Landlock leaves it no
//! right to change a file, and seccomp stops each call that would open or change one, or connect a socket. This
//! process stays outside as the `supervisor`: it asks the plan, and makes the call in the command's place. So a rule
//! on a name holds at any depth, for files that do not exist yet, and with nothing searched for or mounted over.

mod channel;
mod filter;
mod init;
mod namespaces;
mod signals;
mod supervisor;
mod system;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use self::channel::{Channel, Ready, Report};
use self::signals::Signals;
use self::supervisor::Supervisor;
#[cfg(feature = "fuzzing")]
pub use self::supervisor::fuzzing::supervisor as fuzz_supervisor;
use crate::cell::{Cell, Failure, Job, Judge, Network, Outcome};

pub struct LinuxCell {
    _init: Init,
    channel: Channel,
    signals: Signals,
    /// Present once the command has been told to start.
    ready: Option<Ready>,
    network: Network,
    note: fn(&str),
}

/// The first process of the namespaces. The kernel ends all the others with it.
struct Init(Pid);

impl Drop for Init {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::KILL);
        let _ = retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()));
    }
}

impl Cell for LinuxCell {
    fn prepare(job: &Job) -> Result<Self, Failure> {
        let (channel, inits_channel) = Channel::pair()?;
        let identity = namespaces::Identity::of_this_process();
        let Some(pid) = namespaces::fork_into_own()? else {
            drop(channel);
            init::live(job, identity, &inits_channel)
        };
        let init = Init(pid);
        Ok(Self { _init: init, channel, signals: Signals::catch()?, ready: None, network: job.network, note: job.note })
    }

    fn start(&mut self, withheld: &[String]) -> Result<(), Failure> {
        match self.channel.receive()? {
            Report::Ready(ready) => self.ready = Some(ready),
            Report::Unavailable(why) => return Err(Failure::Unavailable(why)),
            _ => return Err(out_of_turn()),
        }
        supervisor::prepare_process()?;
        Ok(self.channel.order_start(withheld)?)
    }

    fn finish(mut self, judge: Judge) -> Result<Outcome, Failure> {
        let ready = self.ready.take().ok_or_else(out_of_turn)?;
        let mut supervisor = Supervisor::new(ready, judge, self.network, self.note)?;
        let command = match self.channel.receive()? {
            Report::Started { command } => command,
            Report::NotStarted(error) => return Err(Failure::NotStarted(error)),
            _ => return Err(out_of_turn()),
        };
        let status = self.supervise(&mut supervisor, &command)?;
        Ok(Outcome { status, refusals: supervisor.refusals() })
    }

    fn end_like(status: ExitStatus) -> ! {
        if let Some(signal) = status.signal() {
            signals::end_by(signal);
        }
        process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }
}

impl LinuxCell {
    fn supervise(&self, supervisor: &mut Supervisor, command: &OwnedFd) -> Result<ExitStatus, Failure> {
        loop {
            let mut watched = [
                PollFd::new(supervisor, PollFlags::IN),
                PollFd::new(&self.signals, PollFlags::IN),
                PollFd::new(&self.channel, PollFlags::IN),
            ];
            retry_on_intr(|| poll(&mut watched, None)).map_err(io::Error::from)?;
            let [call, signal, report] = watched.map(|fd| fd.revents());
            if !report.is_empty() {
                let Report::Ended(status) = self.channel.receive()? else { return Err(out_of_turn()) };
                return Ok(status);
            }
            if signal.contains(PollFlags::IN) {
                self.signals.pass_on(command)?;
            }
            if call.contains(PollFlags::IN) {
                supervisor.serve_one()?;
            }
        }
    }
}

fn out_of_turn() -> Failure {
    io::Error::other("its first process has sent a report out of turn").into()
}
