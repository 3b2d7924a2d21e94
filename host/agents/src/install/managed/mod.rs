//! The managed hook: the one in an admin's settings, which holds for every user of the machine.
//!
//! Nothing here uses a state folder, so nothing of root's is left in the home of whoever typed `sudo`.

mod access;
mod change;
pub(crate) mod merge;
mod record;
#[cfg(test)]
mod tests;

use std::path::Path;

use callgate_core::Error;
use callgate_core::places::{ADMIN_FOLDER, POLICY_FILE, SERVER_FILE};
use callgate_core::world::real_path;

pub(crate) use self::access::{file_flaw, program_flaw};
pub use self::change::Change;
use super::entry::Entry;
use super::program::Program;
use crate::agent::Agent;
use crate::dialect::PromptAnswers;
use crate::discovery::Discovery;
use crate::loading::Obstacle;
use crate::survey::Survey;
use crate::words::is_named_callgate;

/// The program that managed hooks run.
pub struct ManagedProgram(Program);

impl ManagedProgram {
    /// With no path, it is this program.
    pub fn new(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path else { return Self::this() };
        if !path.is_absolute() || !path.to_str().is_some_and(is_named_callgate) {
            let path = path.display();
            return Err(Error::Input(format!("{path} must be an absolute path, whose name starts with `callgate`")));
        }
        Ok(Self(Program { path: path.into(), is_on_path: false }))
    }

    /// A link on the `PATH` outlasts an upgrade, but one of a user's will not do.
    fn this() -> Result<Self, Error> {
        let found = Program::find()?;
        if program_flaw(&found.path).is_none() {
            return Ok(Self(found));
        }
        Ok(Self(Program { path: real_path(&found.path), is_on_path: false }))
    }

    /// How a user of this machine could replace it, or why one could not run it.
    pub fn flaw(&self) -> Option<String> {
        Program::package_flaw(&self.0.path).or_else(|| program_flaw(&self.0.path))
    }
}

/// One agent's managed hook.
#[derive(Clone, Copy)]
pub struct ManagedHook(pub Agent);

impl ManagedHook {
    /// Whether the agent is on the `PATH`, or has a folder of the admin's or of this user's.
    pub fn is_agent_found(self, home: &str) -> bool {
        let has_admin_folder = self.0.profile().managed.as_ref().is_some_and(|managed| (managed.folder)().is_dir());
        has_admin_folder || Discovery::of(self.0, home).is_trace()
    }

    /// `answers` applies only to an agent that tells the hook of its prompts.
    pub fn installation(self, program: &ManagedProgram, answers: PromptAnswers) -> Result<Change, Error> {
        let mut options = Vec::new();
        if answers == PromptAnswers::GrantsAndAllows && self.0.announces_prompts() {
            options.push(PromptAnswers::FLAG.into());
        }
        let entry = Entry::managed(self.0)?;
        Change::installation(&entry, &entry.command(&program.0, &options))
    }

    pub fn removal(self) -> Result<Change, Error> {
        Change::removal(&Entry::managed(self.0)?)
    }

    /// How a user can still run the agent without it.
    pub fn limits(self) -> &'static str {
        self.0.profile().managed.as_ref().map_or("It has no managed hook.", |managed| managed.limits)
    }

    /// What in the admin's other settings keeps it from running, once it is installed.
    pub fn shortfalls(self) -> Vec<String> {
        let Some(managed) = &self.0.profile().managed else { return Vec::new() };
        // No user's or project's settings are there.
        let folder = (managed.folder)();
        let obstacles = Survey::new(self.0, &folder, &folder, "").obstacles();
        let certain = |obstacle| if let Obstacle::Certain(why) = obstacle { Some(why) } else { None };
        obstacles.into_iter().filter_map(certain).collect()
    }
}

/// Why the policy behind a managed hook is not the admin's, if it is not.
pub fn policy_gap() -> Option<String> {
    let policy = Path::new(ADMIN_FOLDER).join(POLICY_FILE);
    let server = Path::new(ADMIN_FOLDER).join(SERVER_FILE);
    let flaw = file_flaw(&policy).or_else(|| file_flaw(&server));
    if flaw.is_some() || policy.exists() {
        return flaw;
    }
    // The copy of a server's policy is in the user's state folder, which a variable can move.
    let until = if server.exists() { " until the server's is fetched" } else { "" };
    Some(format!(
        "there is no {}, so the managed hook follows each user's own policy{until}. Put the rules that must hold there.",
        policy.display()
    ))
}
