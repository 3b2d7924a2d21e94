//! `callgate hook`.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Common, output, runner, watchdog};
use crate::agents::{Agent, Payload};
use crate::approvals::{self, Door, Outcome};
use crate::gate::PAYLOAD_BYTES;
use crate::install::Kind;
use crate::store::ledger::Record;
use crate::store::runs::Pointer;
use crate::store::{Places, Store, files};
use crate::{Error, Verdict, run};

/// The time left for recording and answering after a call has been held.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Hook {
    /// The agent that calls. The payload's own shape wins over this
    agent: Option<Agent>,
    /// Deny if there is no decision by then. Keep it below the agent's own timeout
    #[arg(long, value_name = "SECONDS", default_value = "8", value_parser = seconds)]
    deadline: Duration,
    /// In `wait` mode, hold a call this long at most. Keep it below the agent's own timeout [default: just under the deadline]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hold: Option<Duration>,
    /// Who put this hook in the agent's settings
    #[arg(long, hide = true)]
    entry: Option<Kind>,
    /// The state folder of the runs that this hook serves
    #[arg(long, hide = true)]
    runs_in: Option<PathBuf>,
    /// Runner mode: decide by this state file, and by no policy
    #[arg(long, value_name = "FILE", requires = "denials")]
    state: Option<PathBuf>,
    /// Runner mode: append denials to this file
    #[arg(long, value_name = "FILE", requires = "state")]
    denials: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero() && duration.as_secs() <= 86_400)
        .ok_or("it must be a number of seconds above 0, and a day at most")
}

pub(super) fn read_payload() -> Result<Vec<u8>, Error> {
    files::read_up_to(io::stdin().lock(), PAYLOAD_BYTES >> 20)
        .map_err(|error| Error::Input(format!("the payload cannot be read: {error}")))
}

impl Hook {
    pub(super) fn run(self, common: &Common) -> ! {
        let started = Instant::now();
        watchdog::start(self.deadline, common.policy.clone(), self.runs_in.clone());
        let answered = match self.state.as_ref().zip(self.denials.clone()) {
            Some((state, denials)) => runner::answer(state, denials),
            None => self.answer(common, started),
        };
        match answered {
            Ok(never) => match never {},
            Err(error) => watchdog::fail(&error),
        }
    }

    /// Ends the process without tearing the engine down, which would only take time.
    fn answer(&self, common: &Common, started: Instant) -> Result<Infallible, Error> {
        let bytes = read_payload()?;
        let places = Places::find().with_state(self.runs_in.clone());
        let is_for_runs = self.entry == Some(Kind::Run);
        let run = run::current(&Store::open(places), is_for_runs)?;
        if is_for_runs && run.is_none() {
            // The user's own editor reads the same settings.
            watchdog::answer("{}");
        }
        let payload = Payload::parse(&bytes, "the payload")?;
        let agent = Agent::of(&payload, self.agent);
        let dialect = agent.dialect(&payload);
        // Where the payload says too little, a guessed dialect could be ignored.
        if payload.has("hook_event_name") || payload.has("toolName") {
            watchdog::refuse_with(Box::new(move |decision| dialect.reply(decision).to_string()));
        }
        let task = run.as_ref().map(|run| run.task.clone()).or_else(approvals::task);
        let label =
            |record: &mut Record| (record.task, record.run) = (task.clone(), run.as_ref().map(|run| run.id.clone()));
        let mut record = Record::new(payload.session().as_deref(), agent.name());
        label(&mut record);
        watchdog::record_as(record);
        let Some(mut call) = agent.call(&payload)? else { watchdog::answer("{}") };
        if let Some(root) = run.as_ref().map(|run| &run.workspace).or(common.workspace.as_ref()) {
            call.inner.workspace.clear();
            call = call.workspace(root);
        }
        let mut builder = common.builder_in(run.as_ref());
        builder.state.clone_from(&self.runs_in);
        builder.is_hook = true;
        let gate = builder.build_unchecked()?;
        gate.keep_in_step();
        call.transcript = agent.transcript(&payload, &gate.0.store.places.home);
        let mut judged = gate.judge(&call);
        label(&mut judged.record);
        if judged.decision.rule == "error" && judged.decision.reason.contains(crate::modules::NOT_COMPILED) {
            watchdog::finish_compiling(&common.policy);
        }

        let hold_until = started + self.hold.unwrap_or(self.deadline.saturating_sub(MARGIN));
        let still_waiting = || {
            watchdog::extend(hold_until + MARGIN);
            true
        };
        let door = Door {
            // Codex reports a patch that is run through its shell a second time, as this tool.
            name: format!("{} {} {:?} {:?}", payload.event(), call.inner.tool == "apply_patch", self.agent, self.entry),
            prompts: dialect.enforces_ask,
            only_grants: dialect.only_grants,
            mode: run.as_ref().and_then(Pointer::mode),
            unattended: run.as_ref().is_some_and(|run| run.unattended),
            scope: approvals::scope(task.as_deref(), call.session.as_deref().unwrap_or_default()),
            transcript: call.transcript.clone(),
            hold_until: Some(hold_until),
            is_wanted: &still_waiting,
            is_afar: false,
        };
        let outcome = gate.settle(&mut judged, &door);
        // That event repeats a call that has been decided, and only a person's grant answers it.
        if dialect.only_grants && (judged.record.by.is_none() || judged.decision.verdict != Verdict::Allow) {
            watchdog::answer("{}");
        }
        let decision = gate.record(judged);
        if let Some(why) = &decision.unrecorded {
            output::unrecorded(why);
        }
        watchdog::answer(&match outcome {
            Outcome::Decided => dialect.reply(&decision).to_string(),
            Outcome::Blocked(advice) => dialect.hold(&decision, &advice).to_string(),
        })
    }
}
