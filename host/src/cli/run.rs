//! `callgate run`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_agents::run::{Approvals, FailOn, Notice, Plan, Run, Summary, Workspace};
use callgate_agents::{Agent, quoted};
use callgate_core::text::printable;
use callgate_core::{Places, State, workspace};

use super::common::note_refused;
use super::{Common, connect, names, output};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Failure {
    /// A budget of the policy is reached, or cannot be checked
    Budget,
    /// A call was denied, or was asked about and not seen to go ahead
    Denied,
    /// A todo is still open, or the todos cannot be read
    Todos,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 75 if a request is waiting, 77 if a person denied one, 78 if the agent used tools and the hook never fired, 79, 80 and 81 for --fail-on budget, todos and denied, and otherwise the agent's own."
)]
pub(super) struct RunCommand {
    /// The agent to gate (repeatable) [default: the one that the command names, or else all]
    #[arg(long, value_parser = names::agent())]
    agent: Vec<Agent>,
    /// What to do with an ask, in place of the policy's mode
    #[arg(long, value_name = "MODE", value_parser = names::one_of(Approvals::ALL, Approvals::name))]
    approvals: Option<Approvals>,
    /// Names the work. Approvals hold for every run of the same task [default: this run alone]
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Clone this repository as the workspace, if that is not there yet
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// When the agent stops with a request pending, wait for the decision and then run this shell command
    #[arg(long, value_name = "COMMAND")]
    resume: Option<String>,
    /// Write this run's ledger entries to a file at exit
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Fail if the run ends so
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Failure>,
    /// The agent's command line
    #[arg(last = true, required = true, value_name = "AGENT-COMMAND")]
    command: Vec<OsString>,
}

impl RunCommand {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let plan = self.plan(common)?;
        let state = State::new(Places::find());
        let gate = common.gate_in(&state, None)?;
        connect::catch_up(&gate);
        if plan.repository.is_none() {
            note_refused(&workspace::Workspace::find(&[common.workspace(None)?], &state.places().home)?);
        }
        let summary = Run { plan: &plan, state: &state, gate: &gate, tell }.execute()?;
        // On stderr, since stdout is the agent's.
        if common.json {
            output::json(&mut io::stderr(), &summary)?;
        } else {
            describe(&summary, &plan);
        }
        Ok(summary.exit_code.into())
    }

    fn plan(self, common: &Common) -> Result<Plan> {
        let folder = PathBuf::from(common.workspace(None)?);
        let mut words = self.command.into_iter();
        Ok(Plan {
            program: words.next().context("name the agent's command")?,
            arguments: words.collect(),
            agents: self.agent,
            workspace: if common.workspace.is_some() { Workspace::Named(folder) } else { Workspace::Found(folder) },
            repository: self.repo,
            policies: common.policy.clone(),
            prices: common.options().prices,
            approvals: self.approvals,
            task: self.task,
            resume: self.resume,
            export: self.export,
            fail_on: FailOn {
                budget: self.fail_on.contains(&Failure::Budget),
                denied: self.fail_on.contains(&Failure::Denied),
                todos: self.fail_on.contains(&Failure::Todos),
            },
        })
    }
}

fn tell(notice: Notice) {
    output::note(&printable(&match notice {
        Notice::NotRestored(error) => format!("could not restore: {error}"),
        Notice::NotShipped(error) => format!("the ledger is kept here, and shipped later: {error}"),
        Notice::Waits(request) => format!("waiting for a person: callgate approvals approve {request}"),
    }));
}

fn describe(summary: &Summary, plan: &Plan) {
    output::note(&format!("run {}: {}.", summary.run, summary.tally));
    if !summary.prompts.is_empty() {
        output::note(&format!("at the agent's own prompts, {}.", summary.prompts));
    }
    if let Some(why) = &summary.unrecorded_why {
        let missing = match summary.unrecorded {
            0 => "entries may be missing".into(),
            count => format!("{} could not be written to the ledger", output::count(count as u64, "entry", "entries")),
        };
        output::note(&format!("{missing}: {}", printable(why)));
    }
    if plan.fail_on.denied && summary.blocked > 0 {
        output::note(&format!("{} blocked.", output::count(summary.blocked, "call was", "calls were")));
    }
    for request in &summary.pending {
        tell(Notice::Waits(request));
    }
    if !summary.pending.is_empty() && plan.task.is_none() && plan.resume.is_none() {
        output::note(&format!("to use the approval, run again with --task {}", printable(&quoted(&summary.task))));
    }
    if let Some(reason) = &summary.budget {
        output::note(&printable(reason));
    }
    if let Some(open @ 1..) = summary.open_todos {
        output::note(&format!("{} still open.", output::count(open, "todo is", "todos are")));
    }
    if summary.has_unreadable_todos() {
        output::note("this agent's todos cannot be read.");
    }
    if summary.rejected {
        output::note("a person denied a call.");
    }
    if summary.ungated {
        output::note(
            "the agent used tools and the hook never fired, so this run was NOT gated. docs/agents.md says when each \
            agent skips its hook, as Codex does with one that is not trusted.",
        );
    }
}
