//! Makes sure that a hook answers exactly once: in time, and in a way that blocks if it fails.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use super::output;
use crate::store::ledger::Record;
use crate::store::{Places, Store};
use crate::{Decision, Error};

/// Turns a deny into a reply that the agent obeys.
pub(super) type Refusal = Box<dyn Fn(&Decision) -> String + Send>;

/// What is known of the request so far. Whoever holds the lock is the one to answer.
struct Request {
    refusal: Option<Refusal>,
    record: Option<Record>,
    /// The state folder, where the hook's command line names one.
    state: Option<PathBuf>,
    /// A later deadline, for a call that waits for a person.
    extended: Option<Instant>,
}

static REQUEST: Mutex<Request> = Mutex::new(Request { refusal: None, record: None, state: None, extended: None });

fn request() -> MutexGuard<'static, Request> {
    REQUEST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the clock. Some agents run the tool when a hook times out or crashes.
pub(super) fn start(deadline: Duration, policies: Vec<PathBuf>, state: Option<PathBuf>) {
    request().state = state;
    panic::set_hook(Box::new(|panic| {
        output::note(&format!("blocked this call after an internal error: {panic}"));
        process::exit(2);
    }));
    let watch = move || {
        thread::sleep(deadline);
        let extended = request().extended;
        thread::sleep(extended.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now())));
        let request = request();
        if request.record.is_some() {
            finish_compiling(&policies);
        }
        let seconds = deadline.as_secs_f64();
        let why = match request.record {
            Some(_) => format!(
                "no decision within the deadline of {seconds} s. The first call after an install compiles the engine, so try again"
            ),
            None => format!("the payload did not arrive within the deadline of {seconds} s"),
        };
        refuse(request, &Error::Input(why))
    };
    if let Err(error) = thread::Builder::new().stack_size(256 << 10).spawn(watch) {
        fail(&Error::Input(format!("cannot start the watchdog: {error}")));
    }
}

/// On a machine too slow to compile within the deadline, every hook would otherwise start over.
pub(super) fn finish_compiling(policies: &[PathBuf]) {
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command.args(["check", "true"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    for policy in policies {
        command.arg("--policy").arg(policy);
    }
    let _ = command.spawn();
}

pub(super) fn extend(until: Instant) {
    request().extended = Some(until);
}

pub(super) fn refuse_with(refusal: Refusal) {
    request().refusal = Some(refusal);
}

pub(super) fn record_as(record: Record) {
    request().record = Some(record);
}

fn print(reply: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all([reply, "\n"].concat().as_bytes()).and_then(|()| out.flush())
}

/// Answers and ends the process.
pub(super) fn answer(reply: &str) -> ! {
    let _request = request();
    if let Err(error) = print(reply) {
        output::note(&format!("blocked this call, as its answer could not be written: {error}"));
        process::exit(2);
    }
    process::exit(0)
}

/// Blocks the call and ends the process.
pub(super) fn fail(error: &Error) -> ! {
    refuse(request(), error)
}

fn refuse(mut request: MutexGuard<Request>, error: &Error) -> ! {
    let decision = Decision::failed(error);
    // With no dialect to answer in, exit code 2 with a message blocks in every agent.
    let is_answered = request.refusal.as_ref().is_some_and(|refusal| print(&refusal(&decision)).is_ok());
    output::note(&format!("blocked this call: {}", decision.reason));
    let code = if is_answered { 0 } else { 2 };
    // The answer stands only once the process has ended, so the ledger may not hold it up for long.
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(Duration::from_millis(500));
        process::exit(code)
    });
    let store = Store::open(Places::find().with_state(request.state.take()));
    if let Err(error) = store.record(&request.record.take().unwrap_or_default(), &decision) {
        output::unrecorded(&error);
    }
    process::exit(code)
}
