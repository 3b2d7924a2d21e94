//! What is known of each agent, beside its payloads and replies.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Dialect, Payload};
use crate::store::path_in;
use crate::{Call, Error};

/// The agent's timeout for the hook, in seconds, and the longest that a call is held within it.
pub(super) const TIMEOUT: u32 = 300;
pub(crate) const HOLD: u32 = 285;

pub(crate) struct Profile {
    pub(crate) name: &'static str,
    pub(super) dialect: fn(&Payload) -> Dialect,
    pub(super) call: fn(&Payload) -> Result<Call, Error>,
    /// A payload of this event, with these arguments for the shell tool, less its `cwd`.
    pub(crate) sample: fn(&str, Value) -> Value,
    /// What a hook cannot make it do.
    pub(crate) limits: &'static str,
    /// Its folder in the user's home.
    pub(super) folder: &'static str,
    /// The variable that moves that folder, and what no call may then change in it.
    pub(crate) moved_by: Option<(&'static str, &'static [&'static str])>,
    /// Where it writes its sessions, in that folder.
    pub(super) sessions: &'static str,
    pub(crate) settings: Settings,
}

/// The files that hold an agent's hooks.
pub(crate) struct Settings {
    pub(crate) in_project: &'static str,
    /// In its own folder.
    pub(crate) for_user: &'static str,
    /// The project's file is not one that people commit.
    pub(crate) is_personal: bool,
    pub(crate) allows_comments: bool,
    pub(crate) needs_version: bool,
    /// Each event, and what is added to its list to run this command.
    pub(crate) hooks: fn(&str) -> Vec<(&'static str, Value)>,
    /// Whether a hook in them blocks the call if it crashes, where the agent can be told to.
    pub(crate) fails_closed: fn(&Value) -> bool,
    /// Absent if it runs a hook without being told to trust it.
    pub(crate) trust: Option<Trust>,
}

/// What the user must do before the agent runs a hook.
pub(crate) struct Trust {
    pub(crate) in_project: &'static str,
    pub(crate) for_user: Option<&'static str>,
    /// Given its own folder, the settings file and that file's workspace: whether it is done, if its files show that.
    pub(crate) is_done: fn(&Path, &Path, Option<&Path>) -> Option<bool>,
}

impl Profile {
    pub(crate) fn folder(&self, home: &str) -> Option<PathBuf> {
        let usual = (!home.is_empty()).then(|| Path::new(home).join(self.folder));
        self.moved_by.and_then(|(variable, _)| path_in(variable)).or(usual)
    }

    pub(crate) fn sessions(&self, home: &str) -> Option<PathBuf> {
        Some(self.folder(home)?.join(self.sessions))
    }
}

/// A hook for every tool, in the shape that most agents take.
pub(super) fn for_every_tool(hook: Value) -> Value {
    json!({"matcher": "*", "hooks": [hook]})
}
