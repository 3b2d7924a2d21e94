//! What a proxy is started with.

use std::path::PathBuf;

use callgate_core::gate::{Asks, Door};
use callgate_core::queue::{self, PROXY_DOOR};
use callgate_core::wit::Mode;
use callgate_core::{Error, Gate, workspace};

use crate::folders::Folders;

/// The `callgate run` that the proxy is started within.
#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub task: String,
    pub workspace: PathBuf,
    pub mode: Option<Mode>,
    pub is_unattended: bool,
}

/// Where the workspace is, outside a run.
pub enum Workspace {
    Named(String),
    /// Around the folder that the proxy is started in. Desktop clients start their servers in `/`, which is no
    /// workspace.
    Around {
        folder: String,
        home: String,
    },
}

#[derive(Clone)]
pub struct Setup {
    pub(crate) gate: Gate,
    /// The server's name in rules.
    pub(crate) server: String,
    pub(crate) workspace: Option<String>,
    /// As they are before any client has given roots.
    pub(crate) folders: Folders,
    run: Option<Run>,
    note: fn(&str),
}

impl Setup {
    /// Fails if the policy has a fault. `note` tells the user what the client cannot be told.
    pub fn new(
        gate: Gate,
        server: String,
        workspace: Workspace,
        run: Option<Run>,
        note: fn(&str),
    ) -> Result<Self, Error> {
        let workspace = match (&run, workspace) {
            (Some(run), _) => Some(run.workspace.to_string_lossy().into()),
            (None, Workspace::Named(root)) => Some(root),
            (None, Workspace::Around { folder, home }) => workspace::around(&folder, &home),
        };
        gate.policies().current(workspace.as_slice())?;
        Ok(Self { gate, server, workspace, folders: Folders::default(), run, note })
    }

    pub(crate) fn note(&self, message: &str) {
        (self.note)(message);
    }

    pub(crate) fn door(&self) -> Door<'static> {
        let workspace = self.workspace.as_deref().unwrap_or_default();
        let mut door = Door {
            name: PROXY_DOOR.into(),
            asks: Asks::Settle,
            alerts: true,
            // A client that starts the proxy again must find its approval.
            session: Some(format!("mcp {} {workspace}", self.server)),
            ..Door::default()
        };
        match &self.run {
            Some(run) => {
                door.task = Some(run.task.clone());
                door.run = Some(run.id.clone());
                door.mode = run.mode;
                door.is_unattended = run.is_unattended;
            }
            None => door.task = queue::task_of_this_process(),
        }
        door
    }
}
