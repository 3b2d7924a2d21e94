//! A tool call.

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::fields::Fields;
use crate::wit;

/// The most bytes of a call's arguments, or of a hook's payload.
pub const PAYLOAD_BYTES: usize = 32 << 20;

/// One tool call of an agent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// What the engine is given.
    #[doc(hidden)]
    pub inner: wit::Call,
    #[doc(hidden)]
    pub session: Option<String>,
    #[doc(hidden)]
    pub id: Option<String>,
    #[doc(hidden)]
    pub transcript: Option<PathBuf>,
    /// Its session spends tokens, so that a missing transcript leaves them unmeasured.
    #[doc(hidden)]
    pub spends_tokens: bool,
    /// It has been counted at another door.
    #[doc(hidden)]
    pub is_repeat: bool,
    /// It has been counted at this door, and has waited since. It does not count against itself.
    #[doc(hidden)]
    pub is_resumed: bool,
    /// The folders that its relative paths may start from, where the cwd is not known. The strictest counts.
    #[doc(hidden)]
    pub starts: Vec<String>,
    /// Its agent runs it as a hook rewrites it.
    #[doc(hidden)]
    pub takes_rewrite: bool,
}

/// Relative paths start from this process's folder. Agents on Windows send paths with a drive.
fn absolute(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text.as_bytes() {
        [] | [b'/', ..] | [_, b':', b'\\' | b'/', ..] => text.into(),
        _ => std::path::absolute(path).map_or(text.into(), |path| path.to_string_lossy().into()),
    }
}

/// For callgate's own crates.
#[doc(hidden)]
impl Call {
    /// A call in no session.
    pub fn of_inner(inner: wit::Call) -> Self {
        Self {
            inner,
            session: None,
            id: None,
            transcript: None,
            spends_tokens: false,
            is_repeat: false,
            is_resumed: false,
            starts: Vec::new(),
            takes_rewrite: false,
        }
    }

    pub(crate) fn check_size(&self) -> Result<(), Error> {
        if self.inner.args.len() > PAYLOAD_BYTES {
            return Err(Error::Input("the call's arguments are larger than 32 MiB".into()));
        }
        Ok(())
    }

    /// The call whose name and arguments are under these keys.
    pub fn under_keys(fields: &Fields, name: &str, args: &str) -> Result<Self, Error> {
        let tool = fields.text(name)?.ok_or_else(|| Error::Input(format!("`{name}` is missing")))?;
        Ok(Self::new(tool, fields.raw(args).unwrap_or("{}")))
    }

    /// Reads `{"command"}` or `{"tool", "args", "server"}`, and nothing beside them.
    pub fn of_fields(fields: &Fields) -> Result<Self, Error> {
        if fields.has("tool") {
            let mut call = Self::under_keys(fields, "tool", "args")?;
            call.inner.server = fields.text("server")?;
            return Ok(call);
        }
        match fields.get::<String>("command")? {
            Some(command) => Ok(Self::shell(&command)),
            None => Err(Error::Input("the call has neither `command` nor `tool`".into())),
        }
    }
}

impl Call {
    /// A call of a tool by the agent's name for it, such as `Write` or `mcp__slack__post_message`.
    /// `args` is its arguments as a JSON object: a `serde_json::Value`, or its text.
    pub fn new(tool: impl Into<String>, args: impl ToString) -> Self {
        Self::of_inner(wit::Call {
            agent: String::new(),
            tool: tool.into(),
            server: None,
            args: args.to_string(),
            cwd: String::new(),
            workspace: Vec::new(),
            read_only: false,
            activity: None,
        })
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
        let fields = Fields::parse(json, "the call")?;
        let mut call = Self::of_fields(&fields)?
            .agent(fields.text("agent")?.unwrap_or_default())
            .cwd(fields.text("cwd")?.unwrap_or_default());
        call.session = fields.text("session")?;
        call.id = fields.text("id")?;
        let roots = match fields.get::<Vec<String>>("workspace") {
            Ok(list) => list.unwrap_or_default(),
            Err(_) => Vec::from_iter(fields.text("workspace")?),
        };
        for root in roots {
            call = call.workspace(root);
        }
        if let Some(file) = fields.text("transcript")? {
            call = call.transcript(file);
        }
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
        let root = absolute(root.as_ref());
        if !root.is_empty() {
            self.inner.workspace.push(root);
        }
        self
    }
}
