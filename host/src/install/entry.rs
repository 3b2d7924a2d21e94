//! Where each agent keeps its hooks, and what callgate's entry there looks like.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::store::path_in;
use crate::{Error, text};

/// The agent's timeout for the hook, in seconds, and the longest that a call is held within it.
const TIMEOUT: u32 = 300;
const HOLD: u32 = 285;

/// Who put an entry there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Project,
    User,
    Run,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::Run => "run",
        }
    }
}

/// How a hook can name this program.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) is_on_path: bool,
}

impl Program {
    /// Package managers keep the link on the `PATH` across upgrades, and move the file behind it.
    pub(crate) fn find() -> Result<Self, Error> {
        let real = env::current_exe().and_then(fs::canonicalize).map_err(Error::file("this program"))?;
        let is_this = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
        let first = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("callgate"))
            .find(|path| path.exists());
        let called = env::args_os().next().and_then(|name| std::path::absolute(name).ok());
        Ok(match first.filter(is_this) {
            Some(path) => Self { path, is_on_path: true },
            None => Self { path: called.filter(is_this).unwrap_or(real), is_on_path: false },
        })
    }
}

fn user_folder(agent: Agent, home: &str) -> Result<PathBuf, Error> {
    let (variable, usual) = match agent {
        Agent::Claude => (Some("CLAUDE_CONFIG_DIR"), ".claude"),
        Agent::Codex => (Some("CODEX_HOME"), ".codex"),
        Agent::Copilot => (Some("COPILOT_HOME"), ".copilot"),
        Agent::Cursor => (None, ".cursor"),
        Agent::Gemini => (None, ".gemini"),
    };
    let usual = (!home.is_empty()).then(|| Path::new(home).join(usual));
    variable
        .and_then(path_in)
        .or(usual)
        .ok_or_else(|| Error::Input(format!("set HOME, where {} keeps its settings", agent.name())))
}

impl Agent {
    /// Where the agent writes its sessions.
    pub(crate) fn sessions(self, home: &str) -> Option<PathBuf> {
        let name = match self {
            Self::Claude | Self::Cursor => "projects",
            Self::Codex => "sessions",
            Self::Copilot => "session-state",
            Self::Gemini => "tmp",
        };
        Some(user_folder(self, home).ok()?.join(name))
    }
}

/// callgate's hook in one agent's settings.
pub(crate) struct Entry {
    pub(crate) agent: Agent,
    pub(crate) kind: Kind,
    pub(crate) file: PathBuf,
    /// The workspace, if the file is in it.
    pub(crate) workspace: Option<PathBuf>,
}

impl Entry {
    pub(crate) fn new(agent: Agent, kind: Kind, workspace: &Path, home: &str) -> Result<Self, Error> {
        let (in_project, in_user) = match agent {
            Agent::Claude => (".claude/settings.local.json", "settings.json"),
            Agent::Codex => (".codex/hooks.json", "hooks.json"),
            Agent::Copilot => (".github/hooks/callgate.json", "hooks/callgate.json"),
            Agent::Cursor => (".cursor/hooks.json", "hooks.json"),
            Agent::Gemini => (".gemini/settings.json", "settings.json"),
        };
        // The others skip a project's hooks until its folder is trusted, which a fresh one is not.
        let is_local = kind == Kind::Project || kind == Kind::Run && matches!(agent, Agent::Claude | Agent::Cursor);
        let file = if is_local { workspace.join(in_project) } else { user_folder(agent, home)?.join(in_user) };
        Ok(Self { agent, kind, file, workspace: is_local.then(|| workspace.into()) })
    }

    /// Whether the file is one that people commit.
    pub(crate) fn is_shared(&self) -> bool {
        self.kind == Kind::Project && self.agent != Agent::Claude
    }

    /// The hook's command line. `options` follow the usual ones.
    pub(crate) fn command(&self, program: &Program, options: &[String]) -> String {
        let path =
            if self.is_shared() && program.is_on_path { "callgate".into() } else { program.path.to_string_lossy() };
        let options: String = options.iter().map(|word| format!(" {}", text::quoted(word))).collect();
        format!(
            "{} hook {} --entry {} --hold {HOLD}{options}",
            text::quoted(&path),
            self.agent.name(),
            self.kind.name()
        )
    }

    /// Each event, and what is added to its list.
    pub(super) fn additions(&self, command: &str) -> Vec<(&'static str, Value)> {
        let group = |hook: Value| json!({"matcher": "*", "hooks": [hook]});
        let blocking = group(json!({"type": "command", "command": command, "timeout": TIMEOUT, "onFailure": "block"}));
        let cursor = json!({"command": command, "timeout": TIMEOUT, "failClosed": true});
        match self.agent {
            Agent::Claude => vec![("PreToolUse", blocking)],
            // If this second hook fails, Codex only goes on to prompt.
            Agent::Codex => vec![
                ("PreToolUse", blocking),
                ("PermissionRequest", group(json!({"type": "command", "command": command, "timeout": 10}))),
            ],
            Agent::Gemini => vec![(
                "BeforeTool",
                group(json!({"type": "command", "name": "callgate", "command": command, "timeout": TIMEOUT * 1_000})),
            )],
            Agent::Copilot => vec![("preToolUse", json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT}))],
            // Only the specific events can prompt, or name an MCP server, so the general one leaves those calls to them.
            Agent::Cursor => {
                let mut general = cursor.clone();
                general["matcher"] = "^(?!Shell$|MCP:)".into();
                vec![("preToolUse", general), ("beforeShellExecution", cursor.clone()), ("beforeMCPExecution", cursor)]
            }
        }
    }
}

/// What the user must still do before the agent runs the hook.
pub(crate) fn trust_step(entry: &Entry) -> Option<&'static str> {
    match (entry.agent, entry.workspace.is_some()) {
        (Agent::Codex, true) => Some(
            "Start Codex here, trust the folder, and trust the hook in /hooks. Until then Codex skips it without a word.",
        ),
        (Agent::Codex, false) => {
            Some("Start Codex, and trust the hook in /hooks. Until then Codex skips it without a word.")
        }
        (Agent::Copilot, true) => {
            Some("Start Copilot here once, and trust the folder. Until then `copilot -p` skips the hook.")
        }
        (Agent::Gemini, true) => Some("Start Gemini here, trust the folder, and accept its notice of a new hook."),
        _ => None,
    }
}

/// Whether the agent's own settings show that step as done, where they can.
pub(crate) fn is_trusted_by(entry: &Entry, home: &str) -> Option<bool> {
    let read = |name| {
        user_folder(entry.agent, home).ok().and_then(|folder| fs::read(folder.join(name)).ok()).unwrap_or_default()
    };
    match (entry.agent, &entry.workspace) {
        (Agent::Codex, _) => {
            let config = String::from_utf8_lossy(&read("config.toml")).into_owned();
            Some(config.contains("trusted_hash") && config.contains(&*entry.file.to_string_lossy()))
        }
        (Agent::Copilot, Some(workspace)) => {
            let config = super::value_of(&read("config.json"), true).unwrap_or_default();
            Some(
                config["trustedFolders"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .any(|folder| workspace.starts_with(folder)),
            )
        }
        _ => None,
    }
}
