//! `callgate hook`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::{Common, output, runner, watchdog};
use crate::agents::{Agent, Payload};
use crate::gate::PAYLOAD_BYTES;
use crate::store::files;
use crate::store::ledger::Record;
use crate::{Error, text};

#[derive(clap::Args)]
pub(super) struct Hook {
    /// The agent that calls. The payload's own shape wins over this
    agent: Option<Agent>,
    /// Deny if there is no decision by then. Keep it below the agent's own timeout
    #[arg(long, value_name = "SECONDS", default_value = "8", value_parser = seconds)]
    deadline: Duration,
    /// Runner mode: decide by this state file, and by no policy
    #[arg(long, value_name = "FILE", requires = "denials")]
    state: Option<PathBuf>,
    /// Runner mode: append denials to this file
    #[arg(long, value_name = "FILE", requires = "state")]
    denials: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it must be a number of seconds above 0")
}

pub(super) fn read_payload() -> Result<Vec<u8>, Error> {
    files::read_up_to(io::stdin().lock(), PAYLOAD_BYTES >> 20)
        .map_err(|error| Error::Input(format!("the payload cannot be read: {error}")))
}

impl Hook {
    pub(super) fn run(self, common: &Common) -> ! {
        watchdog::start(self.deadline, common.policy.clone());
        let answered = match self.state.zip(self.denials) {
            Some((state, denials)) => runner::answer(&state, denials),
            None => answer(self.agent, common),
        };
        match answered {
            Ok(never) => match never {},
            Err(error) => watchdog::fail(&error),
        }
    }
}

/// Ends the process without tearing the engine down, which would only take time.
fn answer(named: Option<Agent>, common: &Common) -> Result<std::convert::Infallible, Error> {
    let bytes = read_payload()?;
    let payload = Payload::parse(&bytes, "the payload")?;
    let agent = Agent::of(&payload, named);
    let dialect = agent.dialect(&payload);
    // Where the payload says too little, a guessed dialect could be ignored.
    if payload.has("hook_event_name") || payload.has("toolName") {
        watchdog::refuse_with(Box::new(move |decision| dialect.reply(decision).to_string()));
    }
    watchdog::record_as(Record::new(payload.session().as_deref(), dialect.agent));
    let Some(mut call) = agent.call(&payload)? else { watchdog::answer("{}") };
    if let Some(root) = &common.workspace {
        call.inner.workspace.clear();
        call = call.workspace(root);
    }
    let gate = common.builder().build_unchecked()?;
    let decision = gate.decide(&call);
    if let Some(why) = &decision.unrecorded {
        output::note(&format!("the decision is not in the ledger: {}", text::printable(why)));
    }
    watchdog::answer(&dialect.reply(&decision).to_string())
}
