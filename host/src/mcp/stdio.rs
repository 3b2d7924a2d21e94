//! The proxy between a client on stdin and stdout, and a server that it starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::MESSAGE_BYTES;
use super::message::{self, INTERNAL_ERROR, INVALID_REQUEST, Message};
use super::relay::{Link, Relay, Setup, Watch};
use crate::run::Signals;
use crate::text;

/// How long each step of stopping may take, and how long a response may follow a malformed line.
const GRACE: Duration = Duration::from_secs(2);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request that the server has not answered.
struct Pending {
    id: Value,
    watch: Watch,
    /// When the server wrote a malformed line that may have been the answer.
    doubted: Option<Instant>,
}

struct Pipes {
    server: Mutex<Option<ChildStdin>>,
    pending: Mutex<BTreeMap<String, Pending>>,
    is_open: AtomicBool,
}

impl Link for Pipes {
    fn to_client(&self, mut message: Vec<u8>) {
        message.push(b'\n');
        let mut out = io::stdout().lock();
        if out.write_all(&message).and_then(|()| out.flush()).is_err() {
            self.is_open.store(false, Ordering::Relaxed);
        }
    }

    fn to_server(&self, mut message: Vec<u8>, id: &Value, watch: Watch) {
        if !id.is_null() {
            locked(&self.pending).insert(id.to_string(), Pending { id: id.clone(), watch, doubted: None });
        }
        message.push(b'\n');
        if locked(&self.server).as_mut().is_none_or(|server| server.write_all(&message).is_err()) {
            self.fail("the server no longer reads", |pending| pending.id == *id);
        }
    }

    fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }
}

impl Pipes {
    fn fail(&self, why: &str, chosen: impl Fn(&Pending) -> bool) {
        let failed: Vec<_> = locked(&self.pending).extract_if(.., |_, pending| chosen(pending)).collect();
        failed.iter().for_each(|(_, pending)| self.to_client(message::error(&pending.id, INTERNAL_ERROR, why)));
    }

    fn take_from_server(&self, line: Option<&[u8]>, relay: &Relay) {
        let Some((line, message)) = line.and_then(|line| Some((line, Message::parse(line).ok()?))) else {
            let shown =
                line.map_or("more than 32 MiB".into(), |line| String::from_utf8_lossy(&line[..line.len().min(200)]));
            (relay.setup.note)(&format!("the server wrote a line that is no message: {}", text::printable(&shown)));
            return locked(&self.pending)
                .values_mut()
                .for_each(|pending| pending.doubted = pending.doubted.or(Some(Instant::now())));
        };
        let answered = message.method.is_none().then(|| locked(&self.pending).remove(&message.id.to_string()));
        // Nobody waits for it, and it must not pass for the answer to a held call.
        if matches!(answered, Some(None)) && !message.id.is_null() {
            return;
        }
        relay.observe(&message, &answered.flatten().map_or(Watch::Nothing, |pending| pending.watch));
        self.to_client(line.into());
    }
}

/// Gives each line that is not blank, or `None` for one that is too long.
fn each_line(input: impl Read, mut take: impl FnMut(Option<&[u8]>)) {
    let (mut input, mut line) = (BufReader::with_capacity(64 << 10, input), Vec::new());
    while let Ok(1..) = input.by_ref().take(MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
        if line.len() > MESSAGE_BYTES && !line.ends_with(b"\n") {
            take(None);
            let _ = input.skip_until(b'\n');
        } else if let message @ [_, ..] = text::without_bom(&line).trim_ascii() {
            take(Some(message));
        }
        line.clear();
    }
}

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

/// Relays until either side ends. Says whether that was the client.
pub(crate) fn serve(setup: Setup, command: &[OsString]) -> io::Result<bool> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let signals = Signals::catch()?;
    let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let pipes = Arc::new(Pipes {
        server: Mutex::new(child.stdin.take()),
        pending: Mutex::default(),
        is_open: AtomicBool::new(true),
    });
    let relay = Relay::new(setup, false);
    let from_server = thread::spawn({
        let (pipes, relay) = (pipes.clone(), relay.clone());
        move || each_line(output, |line| pipes.take_from_server(line, &relay))
    });
    let from_client = thread::spawn({
        let (link, relay) = (pipes.clone() as Arc<dyn Link>, relay.clone());
        move || {
            each_line(io::stdin().lock(), |line| match line {
                Some(line) => relay.take(line, &link),
                None => {
                    link.to_client(message::error(&Value::Null, INVALID_REQUEST, "the message is larger than 32 MiB"))
                }
            });
        }
    });
    let mut has_ended = || !matches!(child.try_wait(), Ok(None));
    while !from_client.is_finished()
        && !from_server.is_finished()
        && !has_ended()
        && pipes.is_open()
        && signals.caught().is_none()
    {
        pipes.fail("the server's answer was malformed", |pending| {
            pending.doubted.is_some_and(|since| since.elapsed() > GRACE)
        });
        thread::sleep(Duration::from_millis(25));
    }
    let client_left = from_client.is_finished() || !pipes.is_open() || signals.caught().is_some();
    // Calls that only needed the queue are answered in a moment.
    wait_until(if client_left { GRACE } else { Duration::ZERO }, || relay.held().is_empty());
    let held = relay.held();
    pipes.is_open.store(false, Ordering::Relaxed);
    // A writer that is stuck on a full pipe holds the lock, and the signals below free it.
    drop(pipes.server.try_lock().map(|mut server| server.take()));
    let patience =
        if client_left && signals.caught().is_none() && !locked(&pipes.pending).is_empty() { 3 * GRACE } else { GRACE };
    if !wait_until(patience, || !matches!(child.try_wait(), Ok(None))) {
        let _ = kill_process(Pid::from_child(&child), Signal::TERM);
        if !wait_until(GRACE, || !matches!(child.try_wait(), Ok(None))) {
            child.kill()?;
        }
    }
    let why = format!("the server has ended ({})", child.wait()?);
    wait_until(GRACE / 2, || from_server.is_finished() && relay.held().is_empty());
    pipes.fail(&why, |_| true);
    held.iter().for_each(|id| pipes.to_client(message::error(id, INTERNAL_ERROR, &why)));
    if !client_left {
        (relay.setup.note)(&why);
    }
    Ok(client_left)
}
