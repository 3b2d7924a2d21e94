//! callgate's entry in an agent's settings: where it goes, and the command that it runs.

use std::path::{Path, PathBuf};

use callgate_core::Error;
use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::agent::Agent;
use crate::form::Form;
use crate::found::{MANAGED_ENTRY, RUN_ENTRY};
use crate::loading::{Owner, is_toml};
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
    pub(crate) form: Form,
    /// The workspace, if the file is in it.
    pub(crate) workspace: Option<PathBuf>,
}

impl Entry {
    pub(crate) fn new(agent: Agent, kind: Kind, workspace: &Path, home: &str) -> Result<Self, Error> {
        let settings = &agent.profile().settings;
        let is_in_project = match kind {
            Kind::Project => true,
            Kind::User => false,
            Kind::Run => settings.for_runs == Owner::Project,
            Kind::Admin => return Self::managed(agent),
        };
        if is_in_project {
            let Some(name) = settings.in_project else {
                return Err(Error::Input(format!("{} loads no hook from a project. Add --user", agent.name())));
            };
            return Ok(Self::at(agent, kind, &workspace.join(name), Some(workspace.into())));
        }
        let Some(folder) = agent.profile().folder(home) else {
            return Err(Error::Input(format!("set HOME, where {} keeps its settings", agent.name())));
        };
        Ok(Self::at(agent, kind, &folder.join(settings.for_user), None))
    }

    fn at(agent: Agent, kind: Kind, usual: &Path, workspace: Option<PathBuf>) -> Self {
        let (file, form) = agent.profile().settings.place(usual);
        Self { agent, kind, file, form, workspace }
    }

    pub(crate) fn managed(agent: Agent) -> Result<Self, Error> {
        let Some(file) = agent.profile().managed_file() else {
            let name = agent.name();
            return Err(Error::Input(format!(
                "{name} has no managed hook. Each user can run: callgate install {name} --user"
            )));
        };
        let form = match agent.profile().settings.form {
            _ if is_toml(&file) => Form::Toml,
            json @ Form::Json { .. } => json,
            _ => Form::JSON_WITH_COMMENTS,
        };
        Ok(Self { agent, kind: Kind::Admin, file, form, workspace: None })
    }

    /// For a run whose agent starts in `folder`, from which it may not read the file at the workspace's root.
    pub(crate) fn for_run(agent: Agent, workspace: &Path, folder: &Path, home: &str) -> Result<Self, Error> {
        let mut entry = Self::new(agent, Kind::Run, workspace, home)?;
        let profile = agent.profile();
        let sources = (profile.loading.sources)(&agent.site(workspace, folder, home));
        let is_unread = entry.workspace.is_some() && !sources.iter().any(|source| source.file == entry.file);
        if let Some(name) = profile.settings.in_project.filter(|_| is_unread) {
            entry.file = folder.join(name);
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
        let timing = match self.agent.profile().settings.deadline {
            Some(seconds) => format!("--deadline {seconds}"),
            None => format!("--hold {HOLD_SECONDS}"),
        };
        let mut command = format!("{} hook {agent} --entry {kind} {timing}", quoted(&path));
        for option in options {
            command.push(' ');
            command.push_str(&quoted(option));
        }
        command
    }

    /// What is added to the file to run this command.
    pub(crate) fn listeners(&self, command: &str) -> Vec<Listener> {
        let profile = self.agent.profile();
        let managed = profile.managed.as_ref().filter(|_| self.kind == Kind::Admin);
        managed.map_or(profile.settings.hooks, |managed| managed.hooks)(command)
    }

    /// What the user must still do before the agent runs the hook.
    pub(crate) fn trust_step(&self) -> Option<&'static str> {
        let trust = self.agent.profile().settings.trust.as_ref()?;
        if self.workspace.is_some() { Some(trust.in_project) } else { trust.for_user }
    }
}
