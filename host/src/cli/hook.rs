//! `callgate hook`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use callgate_agents::hook::{self, Mode, Process, Runner};
use callgate_agents::install::Kind;
use callgate_agents::{Agent, PromptAnswers, WhereSure};
use callgate_confine::Ticketed;
use callgate_core::gate::Options;
use callgate_core::{Error, Gate, Places, State};

use super::{Common, names, output};
use crate::open;

#[derive(clap::Args)]
pub(super) struct Hook {
    /// The agent that calls. The payload's own shape wins over this
    #[arg(value_parser = names::agent())]
    agent: Option<Agent>,
    /// Deny if there is no decision by then. Keep it below the agent's own timeout
    #[arg(long, value_name = "SECONDS", default_value = "8", value_parser = seconds)]
    deadline: Duration,
    /// In `wait` mode, hold a call this long at most. Keep it below the agent's own timeout [default: just under the deadline]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hold: Option<Duration>,
    /// Let the policy's allow answer Codex's own prompt. The call then runs outside Codex's sandbox
    #[arg(long)]
    answer_prompts: bool,
    /// Who put this hook in the agent's settings
    #[arg(long, hide = true, value_parser = names::one_of(Kind::ALL, Kind::name))]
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

/// A gate whose allows can have their programs confined.
fn open_gate(state: &State, options: Options) -> Result<Gate, Error> {
    let ticketed = Ticketed::new(state, &options, callgate_agents::settings_variables);
    let wrapper = WhereSure { wrapper: ticketed, home: state.places().home.clone() };
    open::gate(state, Options { wrapper: Some(Arc::new(wrapper)), ..options })
}

impl Hook {
    pub(super) fn run(self, common: &Common) -> ! {
        let Self { agent, deadline, hold, answer_prompts, entry, runs_in, state, denials } = self;
        let prompt_answers = PromptAnswers::of_flag(answer_prompts);
        let workspace = common.workspace.clone();
        let has_own_options = !common.policy.is_empty() || common.prices.is_some() || workspace.is_some();
        let mode = match state.zip(denials) {
            Some((state_file, denials_file)) => Mode::Runner(Runner { state_file, denials_file }),
            None => Mode::Hook(hook::Hook { agent, entry, workspace, hold, prompt_answers, has_own_options }),
        };
        let process = Process {
            state: State::new(Places::find().with_state(runs_in)),
            deadline,
            policies: common.policy.clone(),
            open: open_gate,
            note: output::note,
        };
        hook::serve(&process, &mode, &common.options())
    }
}
