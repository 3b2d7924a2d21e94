//! The entry for how an agent's own prompt ended. The order of the fields is the order in which they are written.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PromptEnded {
    /// The numbers of the entries that left the call to the agent. One call can pass several hooks.
    pub decisions: Vec<u64>,
    pub status: PromptStatus,
    /// Absent where the agent does not say.
    pub by: Option<Answerer>,
    pub session: Option<String>,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    pub rule: String,
    pub tool: String,
    /// The agent's own id for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptStatus {
    Approved,
    Denied,
    /// It was closed with no answer, and the call did not run.
    Dismissed,
}

impl PromptStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Dismissed => "dismissed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answerer {
    Person,
    /// Its settings or another of its hooks answered, or it had nobody to ask.
    Agent,
    /// An allow of callgate's.
    Policy,
}
