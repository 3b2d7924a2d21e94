//! callgate's entry in an agent's settings: where it goes, and the command that it runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::agents::{Agent, HOLD};
use crate::{Error, text};

/// Who put an entry there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Project,
    User,
    Run,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::Run => "run",
        }
    }
}

/// How a hook can name this program.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) is_on_path: bool,
}

impl Program {
    /// Package managers keep the link on the `PATH` across upgrades, and move the file behind it.
    pub(crate) fn find() -> Result<Self, Error> {
        let real = env::current_exe().and_then(fs::canonicalize).map_err(Error::file("this program"))?;
        let is_this = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
        let first = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("callgate"))
            .find(|path| path.exists());
        let called = env::args_os().next().and_then(|name| std::path::absolute(name).ok());
        Ok(match first.filter(is_this) {
            Some(path) => Self { path, is_on_path: true },
            None => Self { path: called.filter(is_this).unwrap_or(real), is_on_path: false },
        })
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
        let (profile, settings) = (agent.profile(), &agent.profile().settings);
        // A run's folder is fresh, so an agent that wants it trusted would skip the hook there.
        let is_local = kind == Kind::Project || kind == Kind::Run && settings.trust.is_none();
        let homeless = || Error::Input(format!("set HOME, where {} keeps its settings", agent.name()));
        let file = match is_local {
            true => workspace.join(settings.in_project),
            false => profile.folder(home).ok_or_else(homeless)?.join(settings.for_user),
        };
        Ok(Self { agent, kind, file, workspace: is_local.then(|| workspace.into()) })
    }

    /// Whether the file is one that people commit.
    pub(crate) fn is_shared(&self) -> bool {
        self.kind == Kind::Project && !self.agent.profile().settings.is_personal
    }

    /// The hook's command line. `options` follow the usual ones.
    pub(crate) fn command(&self, program: &Program, options: &[String]) -> String {
        let path =
            if self.is_shared() && program.is_on_path { "callgate".into() } else { program.path.to_string_lossy() };
        let options: String = options.iter().map(|word| format!(" {}", text::quoted(word))).collect();
        format!(
            "{} hook {} --entry {} --hold {HOLD}{options}",
            text::quoted(&path),
            self.agent.name(),
            self.kind.name()
        )
    }

    /// What the user must still do before the agent runs the hook.
    pub(crate) fn trust_step(&self) -> Option<&'static str> {
        let trust = self.agent.profile().settings.trust.as_ref()?;
        if self.workspace.is_some() { Some(trust.in_project) } else { trust.for_user }
    }

    /// Whether the agent's own settings show that step as done, where they can.
    pub(crate) fn is_trusted(&self, home: &str) -> Option<bool> {
        let profile = self.agent.profile();
        (profile.settings.trust.as_ref()?.is_done)(&profile.folder(home)?, &self.file, self.workspace.as_deref())
    }
}
