//! Where an agent loads its hooks from, and what makes it skip one that is installed.

mod source;

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::world::real_path;
use serde_json::Value;

pub(crate) use self::source::{Layer, MEBIBYTES, Owner, Source, drop_ins, is_toml, last_set};
use crate::found::{self, Found};
use crate::repository::Repository;

/// What one agent does when it starts.
pub(crate) struct Loading {
    /// The settings that it reads, from the weakest to the strongest.
    pub(crate) sources: fn(&Site) -> Vec<Source>,
    /// Where it finds a project's hook, and what to do about that.
    pub(crate) reach: &'static str,
    pub(crate) obstacles: fn(&Installed) -> Vec<Obstacle>,
    /// Where its settings list further folders to work in, as a JSON pointer.
    pub(crate) added_folders: Option<&'static str>,
    /// Where they switch on a sandbox for its commands, likewise.
    pub(crate) own_sandbox: Option<&'static str>,
}

/// Where an agent is started. The project's paths are real ones, as the agent sees them.
pub(crate) struct Site {
    pub(crate) folder: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) repository: Option<Repository>,
    /// The user's folder for this agent. Absent if there is no home.
    pub(crate) agent_folder: Option<PathBuf>,
}

/// One of callgate's hooks, in the settings that an agent loads.
pub(crate) struct Installed<'a> {
    pub(crate) site: &'a Site,
    /// All of those settings.
    pub(crate) layers: &'a [Layer],
    /// The one that has the hook.
    pub(crate) layer: &'a Layer,
    pub(crate) found: Found<'a>,
}

/// A reason for which an agent skips a hook. Its text says what to do.
#[derive(PartialEq, Eq)]
pub(crate) enum Obstacle {
    Certain(String),
    /// The user has yet to trust a new hook.
    Untrusted(String),
    /// The agent's files do not show whether it applies.
    Possible(String),
}

impl Installed<'_> {
    /// Whether `install --admin` has written it.
    pub(crate) fn is_managed(&self) -> bool {
        self.layer.owner == Owner::Admin && found::is_managed(&self.found.words)
    }
}

impl Obstacle {
    pub(crate) fn switch(layer: &Layer, key: &str) -> Self {
        let remedy = if layer.owner == Owner::Admin { "Ask your admin to remove that" } else { "Remove that" };
        Self::Certain(format!("{} switches all hooks off with `{key}`. {remedy}.", layer.file.display()))
    }

    /// Present if this variable is on, with which the agent starts without the hook.
    pub(crate) fn variable(variable: &str) -> Option<Self> {
        let is_set = env::var(variable).is_ok_and(|text| is_on(&text));
        is_set.then(|| Self::Certain(format!("the variable {variable} switches all hooks off. Unset it.")))
    }

    pub(crate) fn lockdown(layer: &Layer, key: &str) -> Self {
        let file = layer.file.display();
        Self::Certain(format!("{file} lets only the admin's hooks run, with `{key}`. Ask your admin to add the hook."))
    }
}

impl Site {
    /// A folder outside the workspace stands for its root.
    pub(crate) fn new(agent_folder: Option<PathBuf>, workspace: &Path, folder: &Path) -> Self {
        let workspace = real_path(workspace);
        let folder = Some(real_path(folder)).filter(|folder| folder.starts_with(&workspace));
        Self {
            folder: folder.unwrap_or_else(|| workspace.clone()),
            repository: Repository::around(&workspace),
            agent_folder,
            workspace,
        }
    }

    /// The root of the checkout, or the folder where there is none.
    pub(crate) fn root(&self) -> &Path {
        self.repository.as_ref().map_or(&self.folder, |repository| &repository.root)
    }

    /// The same for the repository's main checkout.
    pub(crate) fn main_root(&self) -> &Path {
        self.repository.as_ref().map_or(&self.folder, Repository::main_root)
    }

    pub(crate) fn user_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.agent_folder.as_ref()?.join(name))
    }

    /// The folders from the checkout's root down to the one where the agent starts.
    pub(crate) fn folders_from_root(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self.folder.ancestors().take_while(|it| it.starts_with(self.root())).collect();
        folders.reverse();
        folders
    }
}

/// How the agents read a variable that is a switch.
pub(crate) fn is_on(text: &str) -> bool {
    matches!(text.trim().to_ascii_lowercase().as_str(), "1" | "true" | "yes" | "on")
}

pub(crate) fn path_named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The texts in a list.
pub(crate) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// An admin's folder on this system: in macOS's place for those, or in `/etc`.
pub(crate) fn admin_folder(on_macos: &str, elsewhere: &str) -> PathBuf {
    if cfg!(target_os = "macos") {
        Path::new("/Library/Application Support").join(on_macos)
    } else {
        Path::new("/etc").join(elsewhere)
    }
}
