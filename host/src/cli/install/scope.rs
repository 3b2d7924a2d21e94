//! Whose settings are changed where no agent is named: the project's or the user's.

use std::path::Path;

use anyhow::Result;
use callgate_agents::Agent;
use callgate_agents::install::{Kind, Target};
use callgate_core::text::printable;
use callgate_core::workspace::Workspace;
use callgate_core::{Error, Places, State};

use crate::cli::Common;

pub(super) struct Scope {
    pub(super) state: State,
    pub(super) workspace: String,
    /// The folder is the home folder or holds it, and so is no project.
    pub(super) lacks_project: bool,
    pub(super) kind: Kind,
}

impl Scope {
    /// Where there is no project, it is the user's whatever is wanted.
    pub(super) fn new(wanted: Kind, common: &Common) -> Result<Self> {
        let state = State::new(Places::find());
        let workspace = common.workspace(None)?;
        let lacks_project = Workspace::find(std::slice::from_ref(&workspace), &state.places().home)?.roots.is_empty();
        let kind = if lacks_project { Kind::User } else { wanted };
        Ok(Self { state, workspace, lacks_project, kind })
    }

    pub(super) fn home(&self) -> &str {
        &self.state.places().home
    }

    pub(super) fn kind_for(&self, agent: Agent) -> Kind {
        if agent.has_project_hook() { self.kind } else { Kind::User }
    }

    pub(super) fn target(&self, agent: Agent, kind: Kind) -> Result<Target, Error> {
        Target::new(&self.state, agent, kind, Path::new(&self.workspace))
    }

    /// What follows a command to give it this scope.
    pub(super) fn flag(&self) -> &'static str {
        if self.kind == Kind::User { " --user" } else { "" }
    }

    /// From the project or from `~`, and safe to print.
    pub(super) fn short(&self, path: &Path) -> String {
        let in_project = path.strip_prefix(&self.workspace).ok().filter(|_| !self.lacks_project);
        let in_home = path.strip_prefix(self.home()).ok().filter(|_| !self.home().is_empty());
        let short = match (in_project, in_home) {
            (Some(rest), _) => rest.to_owned(),
            (None, Some(rest)) => Path::new("~").join(rest),
            (None, None) => path.to_owned(),
        };
        printable(&short.to_string_lossy()).into()
    }
}
