//! What a run is to do, and where.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::notice::RunError;
use super::pointer::Approvals;
use crate::agent::Agent;

pub struct Plan {
    /// The agent's program.
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// With none, the one that the program's name stands for, or else all.
    pub agents: Vec<Agent>,
    pub workspace: Workspace,
    /// A repository to clone as the workspace, if that is not there yet.
    pub repository: Option<String>,
    /// As the command line names them.
    pub policies: Vec<PathBuf>,
    /// An absolute path.
    pub prices: Option<PathBuf>,
    pub approvals: Option<Approvals>,
    pub task: Option<String>,
    /// The shell command that takes the run up again after a person's decision.
    pub resume: Option<String>,
    pub export: Option<PathBuf>,
    pub fail_on: FailOn,
}

pub enum Workspace {
    Named(PathBuf),
    /// It is the one around the current folder. A clone gets a folder of its own.
    Found(PathBuf),
}

#[derive(Clone, Copy)]
pub struct FailOn {
    pub budget: bool,
    pub denied: bool,
    pub todos: bool,
}

/// The name that git would give to a clone.
fn folder_name(url: &str) -> Option<&str> {
    let path = url.trim_end_matches('/').trim_end_matches("/.git");
    let name = path.rsplit(['/', ':']).next()?.trim_end_matches(".git");
    (!name.trim_matches('.').is_empty()).then_some(name)
}

fn clone_if_missing(url: &str, workspace: &Path) -> Result<(), RunError> {
    if workspace.join(".git").exists() {
        return Ok(());
    }
    let mut git = Command::new("git");
    git.args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--", url]).arg(workspace).stdout(io::stderr());
    if git.status().map_err(RunError::NoGit)?.success() { Ok(()) } else { Err(RunError::NotCloned(workspace.into())) }
}

impl Plan {
    pub(super) fn gated_agents(&self) -> Vec<Agent> {
        if !self.agents.is_empty() {
            return self.agents.clone();
        }
        let name = Path::new(&self.program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
        match Agent::all().find(|agent| agent.name() == name.trim_end_matches("-agent")) {
            Some(agent) => vec![agent],
            None => Agent::all().collect(),
        }
    }

    /// The workspace's real path, once it is there.
    pub(super) fn prepare_workspace(&self) -> Result<PathBuf, RunError> {
        let workspace = match (&self.workspace, &self.repository) {
            (Workspace::Found(_), Some(url)) => {
                env::current_dir()?.join(folder_name(url).ok_or(RunError::NamelessRepository)?)
            }
            (Workspace::Named(folder) | Workspace::Found(folder), _) => folder.clone(),
        };
        if let Some(url) = &self.repository {
            clone_if_missing(url, &workspace)?;
        }
        workspace.canonicalize().map_err(|cause| RunError::Workspace(workspace, cause))
    }

    /// A program's path is meant from here, wherever the agent then starts.
    pub(super) fn located_program(&self) -> io::Result<OsString> {
        let is_path = self.program.as_encoded_bytes().contains(&b'/') && Path::new(&self.program).exists();
        if is_path { Ok(std::path::absolute(&self.program)?.into()) } else { Ok(self.program.clone()) }
    }
}
