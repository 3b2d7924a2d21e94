//! A tool call.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::agents::Payload;
use crate::runtime::wit;

/// One tool call of an agent.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) inner: wit::Call,
    pub(crate) session: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) transcript: Option<PathBuf>,
    /// Its session spends tokens, so that a missing transcript leaves them unmeasured.
    pub(crate) is_an_agents: bool,
    /// It has been counted at another door.
    pub(crate) is_repeat: bool,
}

/// Relative paths start from this process's folder. Agents on Windows send paths with a drive.
fn absolute(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text.as_bytes() {
        [] | [b'/', ..] | [_, b':', b'\\' | b'/', ..] => text.into(),
        _ => std::path::absolute(path).map_or(text.into(), |path| path.to_string_lossy().into()),
    }
}

impl Call {
    /// A call of a tool by the agent's name for it, such as `Write` or `mcp__slack__post_message`.
    /// `args` is its arguments as a JSON object: a `serde_json::Value`, or its text.
    pub fn new(tool: impl Into<String>, args: impl ToString) -> Self {
        let (agent, cwd, workspace) = Default::default();
        Self {
            inner: wit::Call {
                agent,
                tool: tool.into(),
                server: None,
                args: args.to_string(),
                cwd,
                workspace,
                read_only: false,
                activity: None,
            },
            session: None,
            id: None,
            transcript: None,
            is_an_agents: false,
            is_repeat: false,
        }
    }

    /// A shell command.
    pub fn shell(command: &str) -> Self {
        Self::new("Bash", serde_json::json!({ "command": command }))
    }

    /// Reads `{"command"}` or `{"tool", "args", "server"}`, with any of `agent`, `session`, `id`, `cwd`,
    /// `transcript` and `workspace`, which is a folder or a list of them.
    ///
    /// # Errors
    /// When it is not such an object.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let fields = Payload::parse(json, "the call")?;
        let mut call = Self::of_fields(&fields)?
            .agent(fields.text("agent")?.unwrap_or_default())
            .cwd(fields.text("cwd")?.unwrap_or_default());
        (call.session, call.id) = (fields.text("session")?, fields.text("id")?);
        let roots = fields
            .get::<Vec<String>>("workspace")
            .or_else(|_| fields.text("workspace").map(|root| Some(Vec::from_iter(root))))?;
        let call = fields.text("transcript")?.into_iter().fold(call, Self::transcript);
        Ok(roots.into_iter().flatten().fold(call, Self::workspace))
    }

    /// The tool and its arguments alone.
    pub(crate) fn of_fields(fields: &Payload) -> Result<Self, Error> {
        if !fields.has("tool") {
            let command = fields.get::<String>("command")?;
            return Ok(Self::shell(
                &command.ok_or_else(|| Error::Input("the call has neither `command` nor `tool`".into()))?,
            ));
        }
        let mut call = fields.call("tool", "args")?;
        call.inner.server = fields.text("server")?;
        Ok(call)
    }

    /// Says that the tool belongs to this MCP server.
    #[must_use]
    pub fn server(mut self, name: impl Into<String>) -> Self {
        self.inner.server = Some(name.into());
        self
    }

    /// Names the agent, for the ledger.
    #[must_use]
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.inner.agent = name.into();
        self
    }

    /// Names the session. Its first call fixes the workspace for those that give none.
    #[must_use]
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    /// Gives the agent's own id for the call, by which a report finds it in a stream.
    #[must_use]
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Names the file that the session's events are appended to. Budgets read what it has gained.
    #[must_use]
    pub fn transcript(mut self, file: impl AsRef<Path>) -> Self {
        self.transcript = Some(absolute(file.as_ref()).into());
        self
    }

    /// Sets the folder that relative paths start from. The default is the workspace.
    #[must_use]
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.inner.cwd = absolute(folder.as_ref());
        self
    }

    /// Adds a root folder of the workspace. With none, it is the repository that holds the cwd.
    #[must_use]
    pub fn workspace(mut self, root: impl AsRef<Path>) -> Self {
        self.inner.workspace.extend(Some(absolute(root.as_ref())).filter(|root| !root.is_empty()));
        self
    }
}
