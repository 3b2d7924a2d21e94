//! What a call would do, in the detail that rules need.

use serde::{Deserialize, Serialize};

use crate::invocation::{Confining, Gap, Invocation, Site};
use crate::wild::WildString;
use crate::wild::Wildcard::{Close, Digits, Open};
use crate::wit::{self, Access, Reach};
use crate::{path, template};

pub(crate) enum Action {
    Run(Invocation),
    Path(PathUse),
    Fetch(WildString),
    Mcp(McpName),
    Tool(String),
    Unknown(String),
}

pub(crate) struct PathUse {
    pub(crate) access: Access,
    /// Absolute unless it starts with unknown text. `..` is kept: it follows symlinks.
    pub(crate) path: WildString,
    pub(crate) reach: Reach,
    pub(crate) purpose: Option<Purpose>,
}

/// Why a path is used, where that makes the use less of a risk. It changes nothing unless a rule names it.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Purpose {
    /// A program takes its variables from the file, counts its lines or copies it under its name, and nothing
    /// in the command prints them.
    Load,
    /// The file becomes a copy of an example file or of one with the same name, or is only touched.
    Seed,
    /// A new worktree is made there.
    Worktree,
    /// A confined program is about to use it.
    Confined,
}

impl PathUse {
    pub(crate) fn new(access: Access, path: WildString, reach: Reach) -> Self {
        Self { access, path, reach, purpose: None }
    }

    /// Whether a pattern chooses the files. What is only moved is still there afterwards, so it does not count.
    pub(crate) fn is_bulk(&self) -> bool {
        // Brackets are nearly always part of a name, as in `app/[id]/page.tsx`.
        self.reach != Reach::Carry && !self.path.is_exact_but_for(&[Digits, Open, Close])
    }
}

pub(crate) enum McpName {
    Split {
        server: Option<String>,
        tool: String,
    },
    /// Server and tool joined by a character that either may hold too.
    Joined {
        name: String,
        separator: char,
    },
}

/// How an action counts towards the call's verdict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weight {
    /// It needs its own allow.
    Full,
    /// It happens only on a side path, as when a `cd` fails, so it gives at most an ask.
    Tentative,
    /// Other actions say what it does. It needs no allow, but a rule that names it applies.
    Named,
    /// A tool whose other actions come from a policy's description. The user's layer takes it as named, and every
    /// other layer as full, so that a description gets nothing past them.
    Described,
    /// It happens in a container or on another machine, whose paths and variables are not this one's. It needs no
    /// allow, and of the rules on paths only a sure deny applies, or a sure ask if a whole folder is deleted.
    Remote,
    /// It is one reading of words whose meaning is not known. It counts like a remote action, but only where a rule
    /// surely matches, and gives at most an ask.
    Guessed,
}

impl Weight {
    pub(crate) fn needs_allow(self) -> bool {
        matches!(self, Self::Full | Self::Tentative)
    }
}

pub(crate) struct Step {
    pub(crate) action: Action,
    pub(crate) weight: Weight,
}

impl Step {
    /// The action in one safe line, with how sure it is.
    pub(crate) fn summary(&self) -> String {
        let remark = match self.weight {
            Weight::Full | Weight::Named | Weight::Described => "",
            Weight::Tentative | Weight::Guessed => " (perhaps)",
            Weight::Remote => " (remote)",
        };
        self.action.summary() + remark
    }

    pub(crate) fn site(&self) -> Option<&Site> {
        if let Action::Run(run) = &self.action { run.site.as_deref() } else { None }
    }

    pub(crate) fn confining(&self) -> Option<&Confining> {
        if let Action::Run(run) = &self.action { run.confining.as_deref() } else { None }
    }
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self { action, weight: Weight::Full }
    }
}

impl Action {
    pub(crate) fn gaps(&self) -> &[Gap] {
        if let Self::Run(run) = self { &run.gaps } else { &[] }
    }

    /// The command, path, URL or tool that the action is about.
    pub(crate) fn target(&self) -> String {
        match self {
            Self::Run(invocation) => {
                let mut line = String::new();
                for word in invocation.words().iter().take(crate::limits::QUOTED_CHARS) {
                    let word = word.show();
                    let quote = if word.is_empty() || word.contains(' ') { "'" } else { "" };
                    line.extend([if line.is_empty() { "" } else { " " }, quote, &word, quote]);
                }
                line
            }
            Self::Path(used) if used.path.starts_with('/') => path::normalize(&used.path).show().into_owned(),
            Self::Path(PathUse { path: text, .. }) | Self::Fetch(text) => text.show().into_owned(),
            Self::Mcp(McpName::Split { server: Some(server), tool }) => format!("{server}/{tool}"),
            Self::Mcp(McpName::Split { tool: text, .. } | McpName::Joined { name: text, .. })
            | Self::Tool(text)
            | Self::Unknown(text) => text.clone(),
        }
    }

    /// The action in one safe line.
    pub(crate) fn summary(&self) -> String {
        let verb = match self {
            Self::Run(_) => "run",
            Self::Path(used) => match (used.access, used.reach) {
                (Access::Read, Reach::One) => "read",
                (Access::Read, Reach::Search) => "search",
                (Access::Read, _) => "read all of",
                (Access::Write, Reach::One) => "write",
                (Access::Write, _) => "write all of",
                (Access::Delete, Reach::Carry) => "move",
                (Access::Delete, Reach::Tree) => "delete all of",
                (Access::Delete, _) => "delete",
            },
            Self::Fetch(_) => "fetch",
            Self::Mcp(_) => "call",
            Self::Tool(_) => "use",
            Self::Unknown(_) => "unknown:",
        };
        [verb, " ", &template::quote(&self.target())].concat()
    }

    pub(crate) fn to_wit(&self) -> wit::Action {
        match self {
            Self::Run(invocation) => {
                wit::Action::Run(invocation.words().iter().map(|word| word.show().into_owned()).collect())
            }
            Self::Path(used) => {
                wit::Action::Path(wit::PathUse { access: used.access, path: self.target(), reach: used.reach })
            }
            Self::Fetch(_) => wit::Action::Fetch(self.target()),
            Self::Mcp(McpName::Split { server, tool }) => {
                wit::Action::Mcp(wit::McpTool { server: server.clone(), tool: tool.clone() })
            }
            Self::Mcp(McpName::Joined { name, .. }) => {
                wit::Action::Mcp(wit::McpTool { server: None, tool: name.clone() })
            }
            Self::Tool(name) => wit::Action::Tool(name.clone()),
            Self::Unknown(why) => wit::Action::Unknown(why.clone()),
        }
    }
}
