//! A call, as the packages send it.

use std::path::PathBuf;

use callgate::Call;
use serde::Deserialize;

use crate::failure::Failure;

#[derive(Deserialize)]
pub struct SentCall {
    pub tool: String,
    /// As JSON. Only the engine reads it.
    pub args: String,
    pub workspace: Vec<PathBuf>,
    pub cwd: PathBuf,
    pub agent: String,
    pub read_only: bool,
    pub server: Option<String>,
    /// As JSON.
    pub activity: Option<String>,
    pub session: Option<String>,
    pub id: Option<String>,
    pub transcript: Option<PathBuf>,
}

impl SentCall {
    pub fn from_json(json: &str) -> Result<Self, Failure> {
        Ok(serde_json::from_str(json)?)
    }

    pub(crate) fn into_call(self) -> Result<Call, Failure> {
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
        call.inner.activity = self.activity.as_deref().map(serde_json::from_str).transpose()?;
        call.session = self.session;
        call.id = self.id;
        Ok(call)
    }
}
