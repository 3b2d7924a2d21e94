//! A call, as the packages send it.

use std::path::PathBuf;

use callgate::Call;
use callgate_core::wit::Activity;
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct SentCall {
    tool: String,
    /// As JSON. Only the engine reads it.
    args: String,
    workspace: Vec<PathBuf>,
    cwd: PathBuf,
    agent: String,
    read_only: bool,
    server: Option<String>,
    activity: Option<Activity>,
    session: Option<String>,
    id: Option<String>,
    transcript: Option<PathBuf>,
}

impl SentCall {
    pub(crate) fn into_call(self) -> Call {
        let mut call = Call::new(self.tool, "").agent(self.agent).cwd(self.cwd);
        for root in self.workspace {
            call = call.workspace(root);
        }
        if let Some(file) = self.transcript {
            call = call.transcript(file);
        }
        call.inner.args = self.args;
        call.inner.server = self.server;
        call.inner.read_only = self.read_only;
        call.inner.activity = self.activity;
        call.session = self.session;
        call.id = self.id;
        call
    }
}
