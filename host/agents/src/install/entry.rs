//! callgate's entry in an agent's settings: where it goes, and the command that it runs.

use std::path::{Path, PathBuf};

use callgate_core::Error;
use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::agent::Agent;
use crate::found::{MANAGED_ENTRY, RUN_ENTRY};
use crate::profile::{HOLD_SECONDS, Listener};
use crate::words::quoted;

/// Who put an entry there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Project,
    User,
    Run,
    Admin,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Project, Self::User, Self::Run, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::Run => RUN_ENTRY,
            Self::Admin => MANAGED_ENTRY,
        }
    }
}

/// callgate's hook in one agent's settings.
pub(crate) struct Entry {
    pub(crate) agent: Agent,
    pub(crate) kind: Kind,
    pub(crate) file: PathBuf,
    /// The workspace, if the file is in it.
    pub(crate) workspace: Option<PathBuf>,
}

impl Entry {
    pub(crate) fn new(agent: Agent, kind: Kind, workspace: &Path, home: &str) -> Result<Self, Error> {
        let settings = &agent.profile().settings;
        let is_in_project = match kind {
            Kind::Project => true,
            Kind::User => false,
            // A run's folder is fresh, so an agent that wants it trusted would skip the hook there.
            Kind::Run => settings.trust.is_none(),
            Kind::Admin => return Ok(Self::managed(agent)),
        };
        if is_in_project {
            let file = workspace.join(settings.in_project);
            return Ok(Self { agent, kind, file, workspace: Some(workspace.into()) });
        }
        let Some(folder) = agent.profile().folder(home) else {
            return Err(Error::Input(format!("set HOME, where {} keeps its settings", agent.name())));
        };
        Ok(Self { agent, kind, file: folder.join(settings.for_user), workspace: None })
    }

    pub(crate) fn managed(agent: Agent) -> Self {
        Self { agent, kind: Kind::Admin, file: agent.profile().managed.file(), workspace: None }
    }

    /// For a run whose agent starts in `folder`, from which it may not read the file at the workspace's root.
    pub(crate) fn for_run(agent: Agent, workspace: &Path, folder: &Path, home: &str) -> Result<Self, Error> {
        let mut entry = Self::new(agent, Kind::Run, workspace, home)?;
        let profile = agent.profile();
        let sources = (profile.loading.sources)(&agent.site(workspace, folder, home));
        if entry.workspace.is_some() && !sources.iter().any(|source| source.file == entry.file) {
            entry.file = folder.join(profile.settings.in_project);
        }
        Ok(entry)
    }

    /// Whether the file is one that people commit.
    pub(crate) fn is_shared(&self) -> bool {
        self.kind == Kind::Project && !self.agent.profile().settings.is_personal
    }

    /// The hook's command line. `options` follow the usual ones.
    pub(crate) fn command(&self, program: &Program, options: &[String]) -> String {
        let is_by_name = self.is_shared() && program.is_on_path;
        let path = if is_by_name { "callgate".into() } else { program.path.to_string_lossy() };
        let agent = self.agent.name();
        let kind = self.kind.name();
        let mut command = format!("{} hook {agent} --entry {kind} --hold {HOLD_SECONDS}", quoted(&path));
        for option in options {
            command.push(' ');
            command.push_str(&quoted(option));
        }
        command
    }

    /// What is added to the file to run this command.
    pub(crate) fn listeners(&self, command: &str) -> Vec<Listener> {
        let profile = self.agent.profile();
        let hooks = if self.kind == Kind::Admin { profile.managed.hooks } else { profile.settings.hooks };
        hooks(command)
    }

    /// What the user must still do before the agent runs the hook.
    pub(crate) fn trust_step(&self) -> Option<&'static str> {
        let trust = self.agent.profile().settings.trust.as_ref()?;
        if self.workspace.is_some() { Some(trust.in_project) } else { trust.for_user }
    }
}
