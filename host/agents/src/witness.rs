//! What an agent's transcript shows of its own prompts.

use std::path::{Path, PathBuf};

use callgate_core::entry::{Answerer, PromptStatus};
use callgate_core::text;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::payload::Payload;

#[derive(Clone, Copy)]
pub(crate) struct Witness {
    /// The file that will tell of a payload's call, given the session's transcript.
    pub(crate) file: fn(&Payload, &Path) -> PathBuf,
    /// Looks for the call in a part of that file, which can start and end within a line.
    pub(crate) find: fn(&str, &Sought) -> Seen,
    /// For an agent that tells the hook of each prompt: the call that a payload announces one for. No other is sought.
    pub(crate) announced: Option<fn(&Payload) -> Option<Mark>>,
}

/// A call that was left to the agent.
#[derive(Deserialize, Serialize)]
pub(crate) struct Sought {
    pub(crate) mark: Mark,
    /// When its hook ran.
    pub(crate) time: Timestamp,
    /// The verdict was ask, or the agent has announced it, so a prompt is certain. After a pass there may be none.
    pub(crate) was_asked: bool,
}

/// What tells a call from the others of its session.
#[derive(PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mark {
    Id(String),
    /// The digest of its arguments, where the hook is told no id.
    Args(String),
    /// The digest of its command, where the hook is not told its other arguments either.
    Command(String),
    /// It is the next patch to end.
    Patch,
}

impl Mark {
    pub(crate) fn of_command(command: &str) -> Self {
        Self::Command(text::sha256(command))
    }

    pub(crate) fn of_args(args: &Value) -> Self {
        // Some payloads have the object as a string.
        let inner = args.as_str().and_then(|json| serde_json::from_str(json).ok());
        let mut args: Value = inner.unwrap_or_else(|| args.clone());
        args.sort_all_objects();
        Self::Args(text::sha256(args.to_string()))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    NotYet,
    /// The call is over, or cannot be told from another, and no answer shows.
    Nothing,
    Ended(Ending),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ending {
    pub(crate) call_id: Option<String>,
    pub(crate) status: PromptStatus,
    pub(crate) by: Option<Answerer>,
}

impl Seen {
    pub(crate) fn ended(call_id: &str, status: PromptStatus, by: Option<Answerer>) -> Self {
        Self::Ended(Ending { call_id: Some(call_id.into()), status, by })
    }

    pub(crate) fn refused_with_no_id() -> Self {
        Self::Ended(Ending { call_id: None, status: PromptStatus::Denied, by: Some(Answerer::Person) })
    }
}

/// The lines that have this shape. Only those that hold `word` are parsed.
pub(crate) fn lines_with<T: DeserializeOwned>(part: &str, word: &str) -> impl Iterator<Item = T> {
    let lines = part.lines().filter(move |line| line.contains(word));
    lines.filter_map(|line| serde_json::from_slice(text::without_bom(line.as_bytes())).ok())
}
