//! The proxy between a client on stdin and stdout, and a server that it starts.

mod from_client;
mod from_server;
mod lines;
mod pipes;

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::from_client::Reading;
use self::pipes::Pipes;
use crate::folders::Folders;
use crate::session::{Clients, Session};
use crate::setup::Setup;

/// How long each step of stopping may take.
const GRACE: Duration = Duration::from_secs(2);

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
    server: Child,
    from_client: Reading,
    from_server: JoinHandle<()>,
    is_signalled: Arc<AtomicBool>,
}

impl Proxy {
    fn start(mut setup: Setup, command: &[OsString]) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let is_signalled = catch_signals()?;
        let mut server = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = server.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let pipes = Arc::new(Pipes::new(server.stdin.take()));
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
        self.session.held_ids().is_empty()
    }

    fn wait_for_end(&mut self) -> EndedBy {
        while !self.has_client_left() && !self.from_server.is_finished() && !has_ended(&mut self.server) {
            self.pipes.fail_doubted();
            thread::sleep(Duration::from_millis(25));
        }
        if self.has_client_left() { EndedBy::Client } else { EndedBy::Server }
    }

    /// Stops the server, and answers every request that is left with an error.
    fn shut_down(&mut self, ended_by: EndedBy) -> io::Result<()> {
        if ended_by == EndedBy::Client {
            // Calls that only needed the queue are answered in a moment.
            wait_until(GRACE, || self.holds_no_call());
        }
        let held = self.session.held_ids();
        self.pipes.close();
        let awaits_answers = ended_by == EndedBy::Client && !self.is_signalled() && self.pipes.has_pending();
        let patience = if awaits_answers { 3 * GRACE } else { GRACE };
        let why = format!("the server has ended ({})", stop(&mut self.server, patience)?);
        wait_until(GRACE / 2, || self.from_server.is_finished() && self.holds_no_call());
        self.pipes.fail_pending(&why);
        for id in &held {
            self.pipes.fail(id, &why);
        }
        if ended_by == EndedBy::Server {
            self.session.setup.note(&why);
        }
        Ok(())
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

fn has_ended(server: &mut Child) -> bool {
    !matches!(server.try_wait(), Ok(None))
}

/// Lets the server end by itself, then asks it to, and then kills it.
fn stop(server: &mut Child, patience: Duration) -> io::Result<ExitStatus> {
    if !wait_until(patience, || has_ended(server)) {
        let _ = kill_process(Pid::from_child(server), Signal::TERM);
        if !wait_until(GRACE, || has_ended(server)) {
            server.kill()?;
        }
    }
    server.wait()
}

/// False if the time ran out.
fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}
