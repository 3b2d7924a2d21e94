//! Makes sure that a hook's process answers exactly once: in time, and in a way that blocks if it fails.
//!
//! Some agents run the tool when a hook times out or crashes.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, mem, panic, thread};

use callgate_core::entry::{Decided, Event};
use callgate_core::gate::Options;
use callgate_core::ledger::Ledger;
use callgate_core::losses::Losses;
use callgate_core::modules::MissingCode;
use callgate_core::stage::Stages;
use callgate_core::{Decision, Error, Gate, PAYLOAD_BYTES, State, attribution, files, memory, text};

use super::answer::{Context, Hook, MARGIN};
use super::late::Phase;
use super::runner::Runner;
use super::watch::{Known, Reply, Watch};
use crate::run::{Pointer, Runs};

/// With a message on stderr, this blocks in every agent.
pub const BLOCKING_EXIT: i32 = 2;
/// A refusal stands only once the process has ended, so the ledger may not hold it up for longer.
const RECORDING_PATIENCE: Duration = Duration::from_millis(500);
/// The time after that for telling the run.
const TELLING_PATIENCE: Duration = Duration::from_millis(200);

static WATCH: Watch = Watch::new();
static PHASE: Mutex<Phase> = Mutex::new(Phase::AwaitingPayload);

pub enum Mode {
    Hook(Hook),
    Runner(Runner),
}

#[derive(Clone)]
pub struct Process {
    pub state: State,
    pub deadline: Duration,
    /// As the command line names them, for a process that goes on compiling.
    pub policies: Vec<PathBuf>,
    pub open: fn(&State, Options) -> Result<Gate, Error>,
    /// Tells the user something, on stderr.
    pub note: fn(&str),
}

/// Answers the payload on standard input, and ends the process.
pub fn serve(process: &Process, mode: &Mode, options: &Options) -> ! {
    let started = Instant::now();
    process.start_watchdog();
    match process.reply(mode, options, started) {
        Ok(reply) => process.answer(&reply),
        Err(error) => process.refuse(WATCH.lock(), &error),
    }
}

fn phase() -> MutexGuard<'static, Phase> {
    PHASE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_payload() -> Result<Vec<u8>, Error> {
    let bytes = files::read_up_to(io::stdin().lock(), PAYLOAD_BYTES >> 20);
    *phase() = Phase::ReadingPayload;
    bytes.map_err(|error| Error::Input(format!("the payload cannot be read: {error}")))
}

fn print(reply: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all([reply, "\n"].concat().as_bytes())?;
    out.flush()
}

impl Process {
    fn reply(&self, mode: &Mode, options: &Options, started: Instant) -> Result<Reply, Error> {
        let open = |run: Option<&Pointer>| self.open_gate(mode, options.clone(), run);
        let context = Context { state: &self.state, watch: &WATCH, deadline: self.deadline, open: &open };
        match mode {
            Mode::Hook(hook) => {
                let hold = hook.hold.unwrap_or(self.deadline.saturating_sub(MARGIN));
                hook.reply(&read_payload()?, started + hold, &context)
            }
            Mode::Runner(runner) => {
                let refusing = runner.clone();
                let note = self.note;
                WATCH.refuse_with(move |decision| refusing.refuse(decision, note));
                runner.reply(&read_payload()?, &context, note)
            }
        }
    }

    fn open_gate(&self, mode: &Mode, mut options: Options, run: Option<&Pointer>) -> Result<Gate, Error> {
        if let Some(run) = run {
            run.fill_in(&mut options);
        }
        if matches!(mode, Mode::Hook(_)) {
            options.missing_code = MissingCode::Fail;
        }
        options.stages = Stages(Some(|stage| *phase() = Phase::InGate(stage)));
        let gate = (self.open)(&self.state, options)?;
        // The process is about to end, and tearing the engine down would only take time.
        mem::forget(gate.clone());
        Ok(gate)
    }

    fn start_watchdog(&self) {
        let note = self.note;
        panic::set_hook(Box::new(move |panic| {
            note(&format!("blocked this call after an internal error: {panic}"));
            process::exit(BLOCKING_EXIT);
        }));
        let watchdog = self.clone();
        if let Err(error) = thread::Builder::new().stack_size(256 << 10).spawn(move || watchdog.refuse_when_late()) {
            self.refuse(
                WATCH.lock(),
                &Error::Input(memory::with_advice(format!("cannot start the watchdog: {error}"))),
            );
        }
    }

    fn refuse_when_late(&self) {
        thread::sleep(self.deadline);
        let extended = WATCH.lock().extended;
        if let Some(until) = extended {
            thread::sleep(until.saturating_duration_since(Instant::now()));
        }
        let known = WATCH.lock();
        let phase = *phase();
        if phase.is_compiling() {
            self.finish_compiling();
        }
        self.refuse(known, &phase.missed(self.deadline))
    }

    /// Starts a process with no deadline, which fills the cache.
    fn finish_compiling(&self) {
        let Ok(program) = env::current_exe() else { return };
        let mut command = Command::new(program);
        command.args(["check", "true"]);
        for policy in &self.policies {
            command.arg("--policy").arg(policy);
        }
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn();
    }

    fn note_unrecorded(&self, why: &str) {
        (self.note)(&format!("the decision is not in the ledger: {}", text::printable(why)));
    }

    fn answer(&self, reply: &Reply) -> ! {
        if reply.lacks_code {
            self.finish_compiling();
        }
        if let Some(why) = &reply.unrecorded {
            self.note_unrecorded(why);
        }
        let _sole_answer = WATCH.lock();
        if let Err(error) = print(&reply.text) {
            (self.note)(&format!("blocked this call, as its answer could not be written: {error}"));
            process::exit(BLOCKING_EXIT);
        }
        if let Some(complaint) = &reply.complaint {
            let _ = writeln!(io::stderr(), "{complaint}");
            process::exit(BLOCKING_EXIT);
        }
        process::exit(0)
    }

    fn refuse(&self, mut known: MutexGuard<Known>, error: &Error) -> ! {
        let decision = Decision::failed(error);
        let is_answered = known.refusal.as_ref().is_some_and(|refusal| print(&refusal(&decision)).is_ok());
        (self.note)(&format!("blocked this call: {}", decision.reason));
        let code = if is_answered { 0 } else { BLOCKING_EXIT };
        let _ = thread::Builder::new().spawn(move || {
            thread::sleep(RECORDING_PATIENCE + TELLING_PATIENCE);
            process::exit(code)
        });
        let mut entry = known.entry.take().unwrap_or_else(|| self.entry_without_payload());
        entry.person = attribution::this_person();
        entry.set_decision(&decision);
        self.record_refusal(&Event::Decision(Box::new(entry)), code);
        process::exit(code)
    }

    fn entry_without_payload(&self) -> Decided {
        let mut entry = Decided::default();
        if let Some(run) = Runs::new(&self.state).around_this_process() {
            entry.task = Some(run.task);
            entry.run = Some(run.id);
        }
        entry
    }

    /// Ends the process with `code` if the ledger is slow.
    fn record_refusal(&self, event: &Event, code: i32) {
        let this = self.clone();
        let late = event.clone();
        let _ = thread::Builder::new().spawn(move || {
            thread::sleep(RECORDING_PATIENCE);
            let why = "the ledger did not take it in time";
            Losses::new(&this.state).report(&late, why);
            this.note_unrecorded(why);
            process::exit(code)
        });
        if let Err(error) = Ledger::new(&self.state).append(event) {
            self.note_unrecorded(&error.to_string());
        }
    }
}
