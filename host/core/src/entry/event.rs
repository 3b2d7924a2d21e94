//! What an entry tells of. The order of each type's fields is the order in which they are written.

use serde::{Deserialize, Serialize};

use super::decided::Decided;
use super::prompt::{PromptEnded, PromptStatus};
use crate::answer::{Extent, Status};
use crate::decision::Verdict;
use crate::wit::progress::Usage;

/// As JSON, it is an entry without its kind, its time and its place in the chain.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Event {
    Decision(Box<Decided>),
    Approval(Answered),
    Prompt(PromptEnded),
    Module(Swapped),
    Usage(Spent),
    Todos(TodoList),
    /// It is of a later kind, or was altered so that its fields do not fit its kind.
    Other(Other),
}

/// A person has answered or withdrawn a request.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Answered {
    pub request: String,
    pub status: Status,
    pub extent: Option<Extent>,
    pub by: Option<String>,
    pub note: Option<String>,
    pub session: Option<String>,
    pub task: Option<String>,
    pub run: Option<String>,
    pub agent: String,
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What the call acts on, with its secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Whose call it is. `by` is who answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

/// The modules in force have changed.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Swapped {
    pub name: String,
    pub status: SwapStatus,
    pub digest: String,
    pub by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SwapStatus {
    Added,
    #[serde(rename = "rolled back")]
    RolledBack,
    Removed,
}

impl SwapStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::RolledBack => "rolled back",
            Self::Removed => "removed",
        }
    }
}

/// One model request of a session.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spent {
    /// By this a server counts it once.
    pub id: String,
    pub session: String,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// When the request was made.
    pub at: String,
    pub model: String,
    pub usage: Usage,
}

/// A session's todos have changed.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TodoList {
    pub session: String,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    pub todos: Vec<MaskedTodo>,
}

/// A todo as it may be stored.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct MaskedTodo {
    pub id: String,
    pub content: String,
    pub status: String,
}

/// What can be made of an entry of any kind.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Other {
    #[serde(skip)]
    pub kind: String,
    pub name: Option<String>,
    pub status: Option<String>,
    pub by: Option<String>,
    pub session: Option<String>,
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    pub task: Option<String>,
    pub run: Option<String>,
    pub rule: Option<String>,
}

impl Event {
    pub(super) fn parse(kind: Option<&str>, json: &str) -> Self {
        let kind = kind.unwrap_or("decision");
        let known = match kind {
            "decision" => serde_json::from_str(json).ok().map(Self::Decision),
            "approval" => serde_json::from_str(json).ok().map(Self::Approval),
            "prompt" => serde_json::from_str(json).ok().map(Self::Prompt),
            "module" => serde_json::from_str(json).ok().map(Self::Module),
            "usage" => serde_json::from_str(json).ok().map(Self::Usage),
            "todos" => serde_json::from_str(json).ok().map(Self::Todos),
            _ => None,
        };
        known.unwrap_or_else(|| {
            Self::Other(Other { kind: kind.into(), ..serde_json::from_str(json).unwrap_or_default() })
        })
    }

    pub fn kind(&self) -> &str {
        match self {
            Self::Decision(_) => "decision",
            Self::Approval(_) => "approval",
            Self::Prompt(_) => "prompt",
            Self::Module(_) => "module",
            Self::Usage(_) => "usage",
            Self::Todos(_) => "todos",
            Self::Other(other) => &other.kind,
        }
    }

    pub fn decision(&self) -> Option<&Decided> {
        match self {
            Self::Decision(decided) => Some(decided),
            _ => None,
        }
    }

    pub fn session(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.session.as_deref(),
            Self::Approval(Answered { session, .. })
            | Self::Prompt(PromptEnded { session, .. })
            | Self::Other(Other { session, .. }) => session.as_deref(),
            Self::Usage(Spent { session, .. }) | Self::Todos(TodoList { session, .. }) => Some(session),
            Self::Module(_) => None,
        }
    }

    pub fn agent(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => Some(&decided.agent),
            Self::Approval(Answered { agent, .. })
            | Self::Prompt(PromptEnded { agent, .. })
            | Self::Usage(Spent { agent, .. })
            | Self::Todos(TodoList { agent, .. }) => Some(agent),
            Self::Other(other) => other.agent.as_deref(),
            Self::Module(_) => None,
        }
    }

    /// Whose agent it was, and not who answered for it.
    pub fn person(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.person.as_deref(),
            Self::Approval(Answered { person, .. })
            | Self::Prompt(PromptEnded { person, .. })
            | Self::Usage(Spent { person, .. })
            | Self::Todos(TodoList { person, .. })
            | Self::Other(Other { person, .. }) => person.as_deref(),
            Self::Module(_) => None,
        }
    }

    /// Where the agent worked.
    pub fn repository(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.repository.as_deref(),
            Self::Approval(Answered { repository, .. })
            | Self::Prompt(PromptEnded { repository, .. })
            | Self::Usage(Spent { repository, .. })
            | Self::Todos(TodoList { repository, .. })
            | Self::Other(Other { repository, .. }) => repository.as_deref(),
            Self::Module(_) => None,
        }
    }

    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.task.as_deref(),
            Self::Approval(Answered { task, .. })
            | Self::Prompt(PromptEnded { task, .. })
            | Self::Other(Other { task, .. }) => task.as_deref(),
            _ => None,
        }
    }

    pub fn run(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.run.as_deref(),
            Self::Approval(Answered { run, .. })
            | Self::Prompt(PromptEnded { run, .. })
            | Self::Other(Other { run, .. }) => run.as_deref(),
            _ => None,
        }
    }

    pub fn rule(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => Some(&decided.rule),
            Self::Approval(answered) => Some(&answered.rule),
            Self::Prompt(ended) => Some(&ended.rule),
            Self::Other(other) => other.rule.as_deref(),
            _ => None,
        }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Decision(decided) => decided.call.as_ref().map(|call| call.tool.as_str()),
            Self::Approval(answered) => answered.tool.as_deref(),
            Self::Prompt(ended) => Some(&ended.tool),
            _ => None,
        }
    }

    /// A decision's verdict. A person's denial or skip, and a refusal at the agent's own prompt, count as a deny.
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Decision(decided) => Some(decided.verdict),
            Self::Approval(Answered { status: Status::Denied | Status::Skipped, .. })
            | Self::Prompt(PromptEnded { status: PromptStatus::Denied, .. }) => Some(Verdict::Deny),
            _ => None,
        }
    }
}
