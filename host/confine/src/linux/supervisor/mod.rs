//! Makes the calls that a confined program may not make itself.
//!
//! A call is never checked and then left to go on, since another thread could change its arguments in between. The
//! supervisor copies them, follows each path itself, asks the plan about the names that it has found, and acts on
//! those very files. It takes one call at a time, so no confined process can rename anything meanwhile.

mod attributes;
mod caller;
mod files;
#[cfg(feature = "fuzzing")]
pub(super) mod fuzzing;
mod listener;
mod locate;
mod moves;
mod names;
mod open;
mod permits;
pub(super) mod requests;
mod sockets;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use callgate_core::Error;
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use self::caller::Caller;
use self::listener::{Listener, Reply};
use self::locate::Tree;
use self::open::Streams;
use self::permits::Permits;
use self::requests::Request;
use self::sockets::OwnSockets;
use super::channel::Ready;
use super::namespaces::HOW_TO_PERMIT;
use crate::cell::{Failure, Judge, Network};
use crate::refusals::{Refusal, Refusals};

/// Why a call is not made.
enum Fault {
    /// The caller gets this error.
    Call(Errno),
    /// The plan can answer no more.
    Policy(Error),
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::Call(errno)
    }
}

type Served<T> = Result<T, Fault>;

pub(super) struct Supervisor<'a> {
    listener: Listener,
    tree: Tree,
    permits: Permits<'a>,
    streams: Streams,
    sockets: OwnSockets,
    refusals: Refusals,
    network: Network,
    note: fn(&str),
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

/// Root keeps its way past files' permissions, and nothing that a confined program could borrow, such as reading
/// another's memory.
fn give_up_privileges() -> io::Result<()> {
    let kept = CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH | CapabilitySet::FOWNER;
    let mut sets = capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    Ok(set_capabilities(None, sets)?)
}

/// Makes this process fit to supervise.
pub(super) fn prepare_process() -> Result<(), Failure> {
    if let Err(errno) = caller::try_reading() {
        return Err(Failure::Unavailable(format!("the calls of a process cannot be read: {errno}. {HOW_TO_PERMIT}")));
    }
    give_up_privileges()?;
    // It holds on to files and sockets that the command has made.
    let most = getrlimit(Resource::Nofile).maximum;
    Ok(setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).map_err(io::Error::from)?)
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(ready: Ready, judge: Judge<'a>, network: Network, note: fn(&str)) -> io::Result<Self> {
        let refusals = Refusals::default();
        let tree = Tree::new(ready.root)?;
        Ok(Self {
            listener: Listener::new(ready.listener),
            tree,
            permits: Permits::new(judge, refusals.clone()),
            streams: Streams::of_this_process(),
            sockets: OwnSockets::default(),
            refusals,
            network,
            note,
        })
    }

    pub(super) fn refusals(&self) -> Vec<Refusal> {
        self.refusals.latest()
    }

    pub(super) fn serve_one(&mut self) -> Result<(), Failure> {
        let Some(call) = self.listener.receive()? else { return Ok(()) };
        let caller = Caller::new(call.pid);
        let request = Request::read(&call.data, &caller);
        // Had the caller gone, its id might be another process's by now.
        if !self.listener.is_waiting(call.id) {
            return Ok(());
        }
        let reply = match request.map_err(Fault::from).and_then(|request| self.serve(request, &caller)) {
            Ok(reply) => Ok(reply),
            Err(Fault::Call(errno)) => Err(errno),
            Err(Fault::Policy(error)) => return Err(error.into()),
        };
        self.listener.reply(call.id, reply);
        Ok(())
    }

    fn serve(&mut self, request: Request, caller: &Caller) -> Served<Reply> {
        let done = |result: Served<()>| result.map(|()| Reply::Done);
        match request {
            Request::Open { path, flags, mode } => self.open(caller, &path, flags, mode),
            Request::Make { path, kind } => done(self.make(caller, &path, &kind)),
            Request::Remove { path, flags } => done(self.remove(caller, &path, flags)),
            Request::Link { from, to } => done(self.link(caller, &from, &to)),
            Request::Rename { from, to, flags } => done(self.rename(caller, &from, &to, flags)),
            Request::Change { file, change } => done(self.change(caller, &file, &change)),
            Request::Bind { socket, address } => self.bind(caller, &socket, &address),
            Request::Connect { socket, address } => self.connect(caller, socket, address),
            Request::SignalGroup => self.signal_group(caller),
        }
    }

    /// The group that the command starts in can hold the agent too. No process gets back into it once it has left.
    fn signal_group(&self, caller: &Caller) -> Served<Reply> {
        if caller.has_own_group()? {
            return Ok(Reply::GoOn);
        }
        self.refusals.add(Refusal::GroupSignal);
        Err(Errno::PERM.into())
    }
}
