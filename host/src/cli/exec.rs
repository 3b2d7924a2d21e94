//! `callgate exec`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus};
use std::{env, io, mem};

use callgate_agents::run::Runs;
use callgate_confine::{Cell, Failure, Job, NativeCell, Network, Ticket, notes, try_here};
use callgate_core::gate::Options;
use callgate_core::text::printable;
use callgate_core::{Call, Error, Gate, Places, State};
use serde_json::json;

use super::common::note_refused;
use super::{Common, output};
use crate::open;

/// As `env` and `timeout` exit for a fault of their own, for a command that cannot run, and for one that is not found.
const OWN_FAULT: i32 = 125;
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

#[derive(clap::Args)]
pub(super) struct Exec {
    /// Give the command only a loopback of its own
    #[arg(long)]
    offline: bool,
    /// Hand it this variable, though it is named like a secret (repeatable)
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,
    /// Do not confine it. In an agent's call, this asks a person for approval
    #[arg(long, conflicts_with_all = ["offline", "keep"])]
    unconfined: bool,
    /// Take the policy and the workspace from the hook that has written this file
    #[arg(long, hide = true, conflicts_with_all = ["policy", "workspace"])]
    ticket: Option<PathBuf>,
    /// Only try whether this machine can confine a command, and print why not
    #[arg(long, hide = true, conflicts_with = "command")]
    probe: bool,
    /// The program and its arguments
    #[arg(last = true, required_unless_present = "probe", value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Whose rules confine the command.
struct Setting {
    gate: Gate,
    roots: Vec<String>,
}

impl Exec {
    pub(super) fn run(self, common: &Common) -> ! {
        if self.probe {
            probe();
        }
        let ended = if self.unconfined { Err(self.run_unconfined()) } else { self.run_confined(common) };
        let failure = match ended {
            Ok(status) => NativeCell::end_like(status),
            Err(failure) => failure,
        };
        let program = self.command[0].to_string_lossy();
        let (code, message) = match failure {
            Failure::NotStarted(error) if error.kind() == io::ErrorKind::NotFound => {
                (NOT_FOUND, format!("{program}: command not found. Aliases and shell functions do not count here"))
            }
            Failure::NotStarted(error) => (CANNOT_RUN, format!("{program}: {error}")),
            Failure::Unavailable(_) => (OWN_FAULT, format!("{program} was not run, as {failure}")),
            _ => (OWN_FAULT, failure.to_string()),
        };
        output::note(&printable(&message));
        process::exit(code)
    }

    fn run_unconfined(&self) -> Failure {
        Failure::NotStarted(Command::new(&self.command[0]).args(&self.command[1..]).exec())
    }

    fn run_confined(&self, common: &Common) -> Result<ExitStatus, Failure> {
        let network = if self.offline { Network::OwnLoopback } else { Network::Machines };
        let job = Job { command: &self.command, network, note: output::note };
        let variables = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let variables: Vec<String> = variables.filter(|name| !self.keep.contains(name)).collect();
        // The namespaces are made while the policy loads, and the command starts while its plan is derived.
        let mut cell = NativeCell::prepare(&job)?;

        let Setting { gate, roots } = self.setting(common)?;
        let generation = gate.policies().current(&roots)?;
        note_refused(&generation.workspace);
        let withheld = generation.withheld(&variables)?;
        cell.start(&withheld)?;
        let mut plan = generation.plan(&self.as_call(roots).inner)?;
        let outcome = cell.finish(&mut |file| plan.judge(file))?;

        for line in notes(&job, &outcome, &withheld, &generation.workspace.roots) {
            output::note(&line);
        }
        // The process is about to end, and tearing the engine down would only take time.
        mem::forget((gate, generation, plan));
        Ok(outcome.status)
    }

    fn setting(&self, common: &Common) -> Result<Setting, Error> {
        let Some(file) = &self.ticket else { return own_setting(common) };
        let ticket = Ticket::read(file)?;
        #[allow(unsafe_code, reason = "the environment has no safe interface")]
        // SAFETY: only a gate starts threads, and none is open yet.
        unsafe {
            ticket.replace_environment();
        }
        let state = State::new(Places::find().with_state(ticket.state.clone()));
        let gate = open::gate(&state, Options { policies: ticket.policies(), ..common.options() })?;
        Ok(Setting { gate, roots: ticket.workspace })
    }

    fn as_call(&self, roots: Vec<String>) -> Call {
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        let mut call = Call::new("Bash", json!({ "command": words })).cwd(".");
        call.inner.workspace = roots;
        call
    }
}

/// Within a `callgate run`, its policy and workspace apply.
fn own_setting(common: &Common) -> Result<Setting, Error> {
    let state = State::new(Places::find());
    let run = Runs::new(&state).around_this_process();
    let root = match &run {
        Some(run) => run.workspace.to_string_lossy().into(),
        None => common.workspace(None).map_err(|error| Error::Input(format!("{error:#}")))?,
    };
    Ok(Setting { gate: common.gate_in(&state, run.as_ref())?, roots: vec![root] })
}

fn probe() -> ! {
    let Err(failure) = try_here::<NativeCell>() else { process::exit(0) };
    let _ = io::Write::write_all(&mut io::stdout(), format!("{failure}\n").as_bytes());
    process::exit(OWN_FAULT)
}
