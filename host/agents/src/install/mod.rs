//! Puts callgate's hook into the agents' settings, and takes it out again.

mod edit;
mod entry;
mod foreign;
pub(crate) mod json;
pub mod managed;
pub(crate) mod program;
mod removal;
pub(crate) mod settings;
mod toml;
mod undo;

use std::path::{Path, PathBuf};

use callgate_core::policy::Choice;
use callgate_core::{Error, State};

pub use self::edit::Edit;
pub(crate) use self::edit::restore_abandoned;
pub(crate) use self::entry::Entry;
pub use self::entry::Kind;
pub(crate) use self::program::{OwnCopy, Program};
pub(crate) use self::undo::Undos;
use crate::agent::Agent;
use crate::dialect::PromptAnswers;
use crate::loading::Obstacle;
use crate::survey::Survey;

/// An installation that is worked out, and not yet made.
pub struct Installation {
    pub edit: Edit,
    /// The hook's command line.
    pub command: String,
    /// What the user must still do before the agent runs the hook.
    pub trust_step: Option<&'static str>,
    /// Present if the file is one that people commit.
    pub shared: Option<Shared>,
}

/// How a hook in a file that others will get names the program.
#[derive(Clone, Copy)]
pub enum Shared {
    /// The command has a path on this machine.
    WithPath,
    /// It relies on the `PATH` of whoever runs it.
    ByName,
}

/// One agent's hook, in a project or in the user's own settings.
pub struct Target {
    entry: Entry,
    undos: Undos,
    copy: OwnCopy,
    workspace: PathBuf,
    home: String,
}

impl Target {
    pub fn new(state: &State, agent: Agent, kind: Kind, workspace: &Path) -> Result<Self, Error> {
        let home = state.places().home.clone();
        let entry = Entry::new(agent, kind, workspace, &home)?;
        Ok(Self {
            entry,
            undos: Undos::new(state),
            copy: OwnCopy::for_installs(state),
            workspace: workspace.into(),
            home,
        })
    }

    /// The hook will use these policies, in place of the user's and the project's.
    pub fn installation(&self, policies: &[PathBuf], answers: PromptAnswers) -> Result<Installation, Error> {
        let mut options = Vec::new();
        for name in policies {
            options.push("--policy".into());
            options.push(Choice::absolute(name).to_string_lossy().into());
        }
        if answers == PromptAnswers::GrantsAndAllows {
            check_prompt_answers(&[self.entry.agent], answers)?;
            options.push(PromptAnswers::FLAG.into());
        }
        let (program, copy) = Program::for_hook(&self.copy)?;
        let command = self.entry.command(&program, &options);
        let naming = if command.contains('/') { Shared::WithPath } else { Shared::ByName };
        Ok(Installation {
            edit: Edit::installation(&self.undos, &self.entry, &command)?.after_making(copy),
            command,
            trust_step: self.entry.trust_step(),
            shared: self.entry.is_shared().then_some(naming),
        })
    }

    /// Where and why the agent would still run without the hook, once that is installed. Trust is a step of its own.
    pub fn shortfalls(&self) -> Vec<String> {
        let survey = Survey::new(self.entry.agent, &self.workspace, &self.workspace, &self.home);
        let mut shortfalls = Vec::from_iter(survey.stray_hook().or_else(|| survey.gaps()));
        for obstacle in survey.obstacles() {
            if let Obstacle::Certain(why) = obstacle {
                shortfalls.push(why);
            }
        }
        shortfalls
    }

    pub fn removal(&self) -> Result<Edit, Error> {
        Edit::removal(&self.undos, &self.entry.file, self.entry.kind)
    }
}

/// It is an error to let allows answer prompts where none of the agents tells its hook of them.
pub fn check_prompt_answers(agents: &[Agent], answers: PromptAnswers) -> Result<(), Error> {
    if answers == PromptAnswers::Grants || agents.iter().any(|agent| agent.announces_prompts()) {
        return Ok(());
    }
    let names: Vec<_> = Agent::all().filter(|agent| agent.announces_prompts()).map(Agent::name).collect();
    Err(Error::Input(format!("{} is only for {}", PromptAnswers::FLAG, names.join(" and "))))
}
