//! All that callgate knows of one agent.

use std::path::{Path, PathBuf};

use callgate_core::{Call, Error};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::form::Form;
use crate::loading::{Layer, Loading, Obstacle, Owner};
use crate::payload::{Keys, Payload};
use crate::plugin;
use crate::transcripts::{Transcripts, folder_in};
use crate::words::program_and_arguments;

/// The agent's timeout for the hook.
pub(crate) const TIMEOUT_SECONDS: u32 = 300;
/// The longest that a call is held within it.
pub(crate) const HOLD_SECONDS: u32 = 285;

pub(crate) struct Profile {
    /// On the command line, and in the ledger.
    pub(crate) name: &'static str,
    /// Unrelated programs have that name too, so one on the `PATH` shows nothing by itself.
    pub(crate) has_namesakes: bool,
    /// What a hook cannot make it do.
    pub(crate) limits: &'static str,
    /// An allow from a hook skips its own prompt.
    pub(crate) allow_skips_prompt: bool,
    /// Why its commands are never confined, if that is so.
    pub(crate) cannot_confine: Option<&'static str>,
    /// Its folder in the user's home.
    pub(crate) folder: &'static str,
    /// The variables that move that folder. The first that is set counts.
    pub(crate) moved_by: &'static [Mover],
    /// It can run its tools in a background service, which is no child of the program that the user starts.
    pub(crate) has_service: bool,
    pub(crate) protocol: Protocol,
    /// A payload of this event, with these arguments for the shell tool. Absent if the event denies nothing.
    pub(crate) sample: fn(&str, Value) -> Option<Value>,
    pub(crate) settings: Settings,
    /// Absent if it has no admin's file that holds hooks.
    pub(crate) managed: Option<Managed>,
    pub(crate) loading: Loading,
    pub(crate) transcripts: Transcripts,
    pub(crate) guard: Guard,
}

/// An environment variable that moves an agent's folder.
#[derive(Clone, Copy)]
pub(crate) enum Mover {
    /// It names the folder.
    Folder(&'static str),
    /// It stands in for the user's home.
    Home(&'static str),
    /// It names the folder above.
    Parent(&'static str),
}

impl Mover {
    pub(crate) fn variable(self) -> &'static str {
        match self {
            Self::Folder(variable) | Self::Home(variable) | Self::Parent(variable) => variable,
        }
    }
}

/// An agent that runs the hooks in Claude Code's settings. Nothing is installed for it.
pub(crate) struct Borrower {
    /// In the ledger.
    pub(crate) name: &'static str,
    pub(crate) protocol: Protocol,
}

/// What it sends to a hook, and what it obeys.
pub(crate) struct Protocol {
    /// Its events that come before a tool runs.
    pub(crate) events: &'static [&'static str],
    /// How sure it is that this agent has sent a payload.
    pub(crate) recognise: fn(&Payload) -> Option<Sign>,
    pub(crate) dialect: fn(&Payload) -> Dialect,
    /// For each of its calls: the tool, its arguments, its server and the roots that it names.
    pub(crate) calls: fn(&Payload) -> Result<Vec<Call>, Error>,
    /// Where it says the rest, if not under the usual keys.
    pub(crate) keys: Keys,
    /// Where the session began, if that may differ from `cwd`. The model cannot choose it.
    pub(crate) session_folder: fn(&Payload) -> Result<Option<PathBuf>, Error>,
}

/// What in a payload points to an agent, from the weakest to the strongest. Agents imitate each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    /// An event that others have taken over from it.
    Event,
    /// Its own variant of another agent's payload.
    Variant,
    /// A shape that no other agent has.
    OwnShape,
    /// Its name, or a key that tells it from the agent whose shape it has.
    Name,
}

/// The files that hold its hooks.
pub(crate) struct Settings {
    /// Absent if it loads no hook from a project.
    pub(crate) in_project: Option<&'static str>,
    /// Other files of a project, in which people put the hook by hand.
    pub(crate) also_in_project: &'static [&'static str],
    /// In its own folder.
    pub(crate) for_user: &'static str,
    /// The project's file is not one that people commit.
    pub(crate) is_personal: bool,
    pub(crate) form: Form,
    /// Another file that must take the hook in place of this one, and its form.
    pub(crate) instead: fn(&Path) -> Option<(PathBuf, Form)>,
    /// Whose file takes the hook of a run. A run's folder is fresh, so it may not be trusted.
    pub(crate) for_runs: Owner,
    /// The seconds within which the hook must answer, where the agent's timeout cannot be raised.
    pub(crate) deadline: Option<u32>,
    /// What is added to them to run this command.
    pub(crate) hooks: fn(&str) -> Vec<Listener>,
    /// Whether a hook in them blocks the call if it crashes, where the agent can be told to.
    pub(crate) fails_closed: fn(&Value) -> bool,
    /// Absent if it runs a hook without being told to trust it.
    pub(crate) trust: Option<Trust>,
}

impl Settings {
    /// Those of an agent that loads a plug-in from these two files.
    pub(crate) const fn of_plugin(form: Form, in_project: &'static str, for_user: &'static str) -> Self {
        Self {
            in_project: Some(in_project),
            also_in_project: &[],
            for_user,
            is_personal: false,
            form,
            instead: |_| None,
            for_runs: Owner::User,
            deadline: None,
            hooks: Listener::for_plugin,
            fails_closed: |_| true,
            trust: None,
        }
    }

    /// The file that takes the hook where this one usually would, and its form.
    pub(crate) fn place(&self, usual: &Path) -> (PathBuf, Form) {
        (self.instead)(usual).unwrap_or((usual.into(), self.form))
    }
}

/// The admin's file, whose hooks run for every user.
pub(crate) struct Managed {
    pub(crate) folder: fn() -> PathBuf,
    /// In that folder. Its name says whether it is TOML.
    pub(crate) name: &'static str,
    /// What is added to it to run this command.
    pub(crate) hooks: fn(&str) -> Vec<Listener>,
    /// Absent if a user's switch does not reach its hooks anyway.
    pub(crate) switch: Option<Switch>,
    /// How a user can still run the agent without them.
    pub(crate) limits: &'static str,
}

impl Managed {
    pub(crate) fn file(&self) -> PathBuf {
        (self.folder)().join(self.name)
    }
}

/// The key that keeps hooks on, whatever a user sets it to.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    /// Absent if the key is at the top of the file.
    pub(crate) table: Option<&'static str>,
    pub(crate) key: &'static str,
    /// The value with which hooks run.
    pub(crate) on: bool,
}

impl Switch {
    pub(crate) fn value_in(self, settings: &Value) -> Option<&Value> {
        self.table.map_or(settings, |table| &settings[table]).get(self.key)
    }

    pub(crate) fn name(self) -> String {
        self.table.map_or(self.key.into(), |table| format!("{table}.{}", self.key))
    }
}

/// An item for the list of one event.
pub(crate) struct Listener {
    pub(crate) event: &'static str,
    pub(crate) item: Value,
}

impl Listener {
    /// A hook for every tool, in the shape that most agents take.
    pub(crate) fn for_every_tool(event: &'static str, hook: Value) -> Self {
        Self { event, item: json!({"matcher": "*", "hooks": [hook]}) }
    }

    /// A plug-in starts the program directly, with no shell.
    pub(crate) fn for_plugin(command: &str) -> Vec<Self> {
        let (program, args) = program_and_arguments(command);
        vec![Self { event: plugin::EVENT, item: json!({"command": program, "args": args}) }]
    }
}

/// What the user must do before the agent runs a hook.
pub(crate) struct Trust {
    pub(crate) in_project: &'static str,
    pub(crate) for_user: Option<&'static str>,
}

impl Trust {
    pub(crate) fn not_done(&self, layer: &Layer) -> Obstacle {
        let step = self.for_user.filter(|_| layer.owner == Owner::User).unwrap_or(self.in_project);
        Obstacle::Untrusted(format!("{} is not trusted yet. {step}", layer.file.display()))
    }
}

/// The files by which a call could switch the hook off. No policy lets one be changed.
pub(crate) struct Guard {
    /// In its own folder.
    pub(crate) in_folder: &'static [&'static str],
    /// In the home folder, or in its own once that is moved.
    pub(crate) beside_folder: &'static [&'static str],
    /// From each root of the workspace.
    pub(crate) in_project: &'static [&'static str],
    /// Variables that each name one such file.
    pub(crate) file_variables: &'static [&'static str],
    /// The engine's rule `gate-hooks` names their usual places, so a gate need be told only of a folder that is moved.
    pub(crate) is_known_to_engine: bool,
}

impl Profile {
    pub(crate) fn can_deny_on(&self, event: &str) -> bool {
        (self.sample)(event, Value::Null).is_some()
    }

    /// Whether its hook also runs just before the agent prompts by itself. Only that event denies nothing.
    pub(crate) fn announces_prompts(&self) -> bool {
        (self.settings.hooks)("").iter().any(|listener| !self.can_deny_on(listener.event))
    }

    pub(crate) fn moved_folder(&self) -> Option<PathBuf> {
        let (mover, path) = self.mover()?;
        match mover {
            Mover::Folder(_) => Some(path),
            Mover::Home(_) => Some(path.join(self.folder)),
            Mover::Parent(_) => Some(path.join(Path::new(self.folder).file_name()?)),
        }
    }

    /// The variable that has moved its folder, and the path in it.
    pub(crate) fn mover(&self) -> Option<(Mover, PathBuf)> {
        // The agents start a relative path from their own folder.
        self.moved_by.iter().find_map(|&mover| Some((mover, folder_in(mover.variable())?)))
    }

    pub(crate) fn managed_file(&self) -> Option<PathBuf> {
        self.managed.as_ref().map(Managed::file)
    }

    /// The files of a project that can hold its hook.
    pub(crate) fn project_files(&self) -> Vec<&'static str> {
        [self.settings.in_project.as_slice(), self.settings.also_in_project].concat()
    }

    pub(crate) fn usual_folder(&self, home: &str) -> Option<PathBuf> {
        if home.is_empty() { None } else { Some(Path::new(home).join(self.folder)) }
    }

    pub(crate) fn folder(&self, home: &str) -> Option<PathBuf> {
        self.moved_folder().or_else(|| self.usual_folder(home))
    }
}
