//! The proxy between a client on stdin and stdout, and a server that it starts.

mod from_client;
mod from_server;
mod lines;
mod outbox;
mod pending;
mod pipes;
mod server;
mod stray;

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::from_client::Reading;
use self::pipes::Pipes;
use self::server::{Server, Started};
use crate::folders::Folders;
use crate::session::{Clients, Session};
use crate::setup::Setup;

/// How long each step of stopping may take.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(20);

/// Which side ended first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EndedBy {
    /// It closed a pipe, or sent a signal.
    Client,
    Server,
}

/// Relays until either side ends.
pub fn serve(setup: Setup, command: &[OsString]) -> io::Result<EndedBy> {
    let mut proxy = Proxy::start(setup, command)?;
    let ended_by = proxy.wait_for_end();
    proxy.shut_down(ended_by)?;
    Ok(ended_by)
}

struct Proxy {
    session: Arc<Session>,
    pipes: Arc<Pipes>,
    server: Server,
    from_client: Reading,
    from_server: JoinHandle<()>,
    is_signalled: Arc<AtomicBool>,
}

impl Proxy {
    fn start(mut setup: Setup, command: &[OsString]) -> io::Result<Self> {
        let is_signalled = catch_signals()?;
        let Started { server, input, output } = Server::start(command)?;
        let pipes = Arc::new(Pipes::new(input)?);
        setup.folders = Folders::of_command(command);
        let session = Session::new(setup, Clients::One);
        let from_server = from_server::start(output, session.clone(), pipes.clone());
        let from_client = from_client::start(session.clone(), pipes.clone());
        Ok(Self { session, pipes, server, from_client, from_server, is_signalled })
    }

    fn is_signalled(&self) -> bool {
        self.is_signalled.load(Ordering::Relaxed)
    }

    fn has_client_left(&self) -> bool {
        self.from_client.is_finished() || !self.pipes.is_open() || self.is_signalled()
    }

    fn holds_no_call(&self) -> bool {
        self.session.held.is_empty()
    }

    fn wait_for_end(&mut self) -> EndedBy {
        while !self.has_client_left() && !self.from_server.is_finished() && !self.server.has_ended() {
            self.pipes.fail_lost();
            self.pipes.pump(TICK);
        }
        if self.has_client_left() { EndedBy::Client } else { EndedBy::Server }
    }

    /// Stops the server, and answers every request that is left with an error.
    fn shut_down(&mut self, ended_by: EndedBy) -> io::Result<()> {
        if ended_by == EndedBy::Client {
            // Calls that only needed the queue are answered in a moment.
            self.wait_until(GRACE, |proxy| proxy.holds_no_call());
        }
        let held = self.session.held.ids();
        self.pipes.close();
        let awaits_answers = ended_by == EndedBy::Client && !self.pipes.pending().is_empty();
        let patience = if awaits_answers { 3 * GRACE } else { GRACE };
        let why = format!("the server has ended ({})", self.stop_server(patience)?);
        self.wait_until(GRACE / 2, |proxy| proxy.from_server.is_finished() && proxy.holds_no_call());
        self.pipes.fail_pending(&why);
        self.pipes.fail(&held, &why);
        // Longer than an append waits for the ledger's lock.
        self.wait_until(2 * GRACE, |proxy| proxy.session.unrecorded.is_empty());
        if ended_by == EndedBy::Server {
            self.session.setup.note(&why);
        }
        Ok(())
    }

    /// Lets the server end by itself, then asks it to, and then kills it. A signal to the proxy skips the first step.
    fn stop_server(&mut self, patience: Duration) -> io::Result<ExitStatus> {
        self.wait_until(patience, |proxy| proxy.server.has_ended() || proxy.is_signalled());
        self.server.ask_to_end();
        // Its output stays open while any process that it started still has it.
        self.wait_until(GRACE, |proxy| proxy.server.has_ended() && proxy.from_server.is_finished());
        self.server.kill()
    }

    fn wait_until(&mut self, patience: Duration, is_done: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_done(self) && start.elapsed() < patience {
            self.pipes.pump(TICK);
        }
    }
}

/// Gives a flag that is set in place of ending the process, so that the server can be stopped first.
fn catch_signals() -> io::Result<Arc<AtomicBool>> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGHUP, SIGINT] {
        signal_hook::flag::register(signal, is_signalled.clone())?;
    }
    Ok(is_signalled)
}
