//! What every stream format is turned into.

use serde::{Deserialize, Serialize};

use crate::wit::progress::{CallStatus, TodoStatus};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Agent {
    Claude,
    Cline,
    Codex,
    Copilot,
    Cursor,
    Droid,
    Gemini,
    Kimi,
    LangGraph,
    OpenCode,
    Pi,
    Qwen,
}

impl Agent {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Cline => "cline",
            Self::Codex => "codex",
            Self::Copilot => "copilot",
            Self::Cursor => "cursor",
            Self::Droid => "droid",
            Self::Gemini => "gemini",
            Self::Kimi => "kimi",
            Self::LangGraph => "langgraph",
            Self::OpenCode => "opencode",
            Self::Pi => "pi",
            Self::Qwen => "qwen",
        }
    }
}

/// Tokens. `write_1h` is the part of `write` that is cached for an hour.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Counts {
    pub(crate) input: u64,
    pub(crate) read: u64,
    pub(crate) write: u64,
    pub(crate) write_1h: u64,
    pub(crate) output: u64,
    /// All of the input, as the provider counts it.
    pub(crate) prompt: u64,
}

/// Tokens as a provider states them.
pub(crate) struct Stated {
    pub(crate) input: u64,
    pub(crate) read: u64,
    pub(crate) write: u64,
    pub(crate) output: u64,
}

impl Counts {
    /// From an input that leaves the cached tokens out.
    pub(crate) fn excluding_cache(Stated { input, read, write, output }: Stated) -> Self {
        Self { input, read, write, write_1h: 0, output, prompt: input.saturating_add(read).saturating_add(write) }
    }

    /// From an input that includes them.
    pub(crate) fn including_cache(Stated { input: prompt, read, write, output }: Stated) -> Self {
        Self { input: prompt.saturating_sub(read).saturating_sub(write), read, write, write_1h: 0, output, prompt }
    }

    pub(crate) fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            input: join(self.input, other.input),
            read: join(self.read, other.read),
            write: join(self.write, other.write),
            write_1h: join(self.write_1h, other.write_1h),
            output: join(self.output, other.output),
            prompt: join(self.prompt, other.prompt),
        }
    }

    pub(crate) fn total(self) -> u64 {
        self.prompt.saturating_add(self.output)
    }
}

/// A service tier: what a provider charges more or less for. Any name can be one, since providers add them.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Tier(String);

impl Tier {
    pub(crate) fn named(name: &str) -> Self {
        Self(match name {
            "standard" | "default" | "auto" => String::new(),
            "batches" => "batch".into(),
            name => name.into(),
        })
    }

    pub(crate) fn fast() -> Self {
        Self::named("fast")
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_fast(&self) -> bool {
        self.0 == "fast"
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }
}

/// One request to a model.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Request {
    /// Empty if it has none, and then it is never taken for a repeat.
    pub(crate) id: String,
    /// Empty for the source's current one.
    pub(crate) model: String,
    pub(crate) counts: Counts,
    /// The input that chooses a long context's rates, where that is not all of `counts`.
    pub(crate) context: Option<u64>,
    pub(crate) tier: Tier,
    /// It had to run in the United States.
    pub(crate) in_us: bool,
    /// The session that made it, where a fork has copied it from there.
    pub(crate) origin: Option<String>,
    /// What the agent says that it has cost.
    pub(crate) usd: Option<f64>,
}

/// The thread that one of Codex's comes from.
#[derive(Deserialize, Serialize)]
pub(crate) enum Descent {
    Forked(String),
    /// As a sub-agent.
    Spawned(String),
}

/// The first line of a Codex rollout.
#[derive(Deserialize, Serialize)]
pub(crate) struct Thread {
    pub(crate) id: String,
    /// A sub-agent's is its parent's.
    pub(crate) session: String,
    pub(crate) folder: String,
    pub(crate) began: Option<u64>,
    pub(crate) descent: Option<Descent>,
}

/// An agent's own sum over requests that the stream may not show.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Total {
    /// Totals with different runs add up. Within one, each includes the earlier ones.
    pub(crate) run: String,
    pub(crate) model: String,
    pub(crate) counts: Counts,
    pub(crate) requests: u64,
    pub(crate) usd: Option<f64>,
}

/// Who acts.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) enum Actor {
    #[default]
    Main,
    SubAgent(String),
    /// LangGraph's namespace.
    Namespace {
        /// Its first segment.
        first: String,
        is_nested: bool,
    },
}

impl Actor {
    /// By the id of a sub-agent, which is empty for the main one.
    pub(crate) fn of(sub_agent: String) -> Self {
        if sub_agent.is_empty() { Self::Main } else { Self::SubAgent(sub_agent) }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Start {
    pub(crate) actor: Actor,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) server: Option<String>,
    pub(crate) args: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct End {
    pub(crate) actor: Actor,
    pub(crate) id: String,
    pub(crate) status: CallStatus,
    /// The result or the error.
    pub(crate) text: String,
    pub(crate) prompted: bool,
    /// What the result says of the todos.
    pub(crate) todos: Option<Change>,
}

impl End {
    pub(crate) fn new(id: String, status: CallStatus, text: String) -> Self {
        Self { actor: Actor::Main, id, status, text, prompted: false, todos: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum TextKind {
    Reply,
    Thinking,
}

/// Something that a model wrote.
#[derive(Deserialize, Serialize)]
pub(crate) struct Passage {
    pub(crate) actor: Actor,
    pub(crate) key: String,
    pub(crate) kind: TextKind,
    pub(crate) content: String,
}

/// A todo as a tool was given it. What is absent is kept in a merge.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Item {
    pub(crate) id: Option<String>,
    pub(crate) content: Option<String>,
    pub(crate) status: Option<TodoStatus>,
    pub(crate) created_at: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) enum Change {
    Replace(Vec<Item>),
    Merge(Vec<Item>),
    /// The whole list as it now stands. Items that were there keep their age.
    Snapshot(Vec<Item>),
    /// A snapshot that does not know what is in progress, and so gives way to any other source.
    Outline(Vec<Item>),
    Remove(String),
    /// They were changed in a way that cannot be read.
    Hidden,
}

/// A decoder can begin at any line, so what depends on earlier lines is left to the fold.
#[derive(Deserialize, Serialize)]
pub(crate) enum Event {
    /// Starts the events of a line that is in a known format.
    Line {
        agent: Agent,
        time: Option<u64>,
    },
    /// The session of this line and those after it.
    Session(String),
    /// The session of the lines before.
    WasSession(String),
    Folder(String),
    /// In place of the last of those, once more.
    SameFolder,
    Model(String),
    Tier(Tier),
    Thread(Box<Thread>),
    /// A turn of that thread begins.
    Turn {
        /// When it first did, if its id says so.
        began: Option<u64>,
    },
    /// The session's lines that are older than this one are copies, in whatever source they come.
    Forked {
        /// Empty if it is not known.
        origin: String,
    },
    /// The session before this one.
    Follows(String),
    /// The history was summed up. A session that begins so has taken over the total of the one that it follows.
    Compacted,
    /// The line looks like usage, and some or all of that was not taken.
    Unread,
    Request(Request),
    /// Any counts in the line only repeat those of other lines.
    SameRequest,
    /// The sum of all requests so far, and the last alone. It counts only where no request is shown.
    Running {
        sum: Counts,
        last: Counts,
    },
    Total(Total),
    /// All that the session has used, on any model. It names the present one.
    SoFar(Total),
    Started(Start),
    Arguments {
        actor: Actor,
        id: String,
        chunk: String,
    },
    Output {
        actor: Actor,
        id: String,
        chunk: String,
    },
    Ended(End),
    Todos(Change),
    /// Pieces with the same key are one text.
    Text(Passage),
    /// A whole text, which replaces any with the same key.
    Message(Passage),
}

impl Event {
    pub(crate) fn changes_place(&self) -> bool {
        matches!(self, Self::Session(_) | Self::WasSession(_) | Self::Folder(_) | Self::Thread(_))
    }

    pub(crate) fn has_tokens(&self) -> bool {
        match self {
            Self::Request(Request { counts, .. }) | Self::Total(Total { counts, .. }) => counts.total() > 0,
            Self::Running { sum, last } => sum.total() > 0 || last.total() > 0,
            Self::SameRequest | Self::SoFar(_) => true,
            _ => false,
        }
    }
}
