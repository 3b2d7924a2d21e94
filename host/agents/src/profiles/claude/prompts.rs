//! What Claude Code's transcript shows of its prompts. A call's result says who let it run, or who stopped it.

use std::path::{Path, PathBuf};

use callgate_core::entry::{Answerer, PromptStatus};
use callgate_core::text;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::payload::Payload;
use crate::witness::{Mark, Seen, Sought, Witness, lines_with};

pub(super) const WITNESS: Witness = Witness { file, find, announced: None };

/// All that earlier versions say of a refusal, as JSON.
const REJECTED: &str = "\"User rejected tool use\"";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    message: Message,
    permission_decision: Option<Permission>,
    #[serde(default)]
    tool_denial_by_person: bool,
    /// Present if the call was interrupted. Its result then reads like a refusal.
    tool_call_ended: Option<String>,
    tool_use_result: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    tool_use_id: Option<String>,
    #[serde(default)]
    is_error: bool,
}

#[derive(Deserialize)]
struct Permission {
    decision: String,
    source: Option<String>,
}

/// A sub-agent's payload names its parent's transcript.
fn file(payload: &Payload, transcript: &Path) -> PathBuf {
    match payload.text("agent_id").ok().flatten().filter(|id| text::is_name(id)) {
        Some(id) => transcript.with_extension("").join(format!("subagents/agent-{id}.jsonl")),
        None => transcript.into(),
    }
}

fn find(part: &str, sought: &Sought) -> Seen {
    let Mark::Id(id) = &sought.mark else { return Seen::Nothing };
    for line in lines_with::<Line>(part, id) {
        if let Some(result) = line.message.content.iter().find(|block| block.tool_use_id.as_ref() == Some(id)) {
            return line.ending(result, sought).map_or(Seen::Nothing, |(status, by)| Seen::ended(id, status, by));
        }
    }
    Seen::NotYet
}

impl Line {
    fn ending(&self, result: &Block, sought: &Sought) -> Option<(PromptStatus, Option<Answerer>)> {
        if let Some(permission) = &self.permission_decision {
            return permission.ending();
        }
        if let Some(ended) = &self.tool_call_ended {
            return (ended == "stopped_during_run").then_some((PromptStatus::Approved, None));
        }
        let reads_as_refusal = self.tool_use_result.as_ref().is_some_and(|result| result.get() == REJECTED);
        if self.tool_denial_by_person || sought.was_asked && reads_as_refusal {
            return Some((PromptStatus::Denied, Some(Answerer::Person)));
        }
        (!result.is_error).then_some((PromptStatus::Approved, None))
    }
}

impl Permission {
    fn ending(&self) -> Option<(PromptStatus, Option<Answerer>)> {
        let by = match self.source.as_deref() {
            Some("user_abort") => return Some((PromptStatus::Dismissed, None)),
            Some("user_temporary" | "user_permanent" | "user_reject") => Some(Answerer::Person),
            Some("config" | "hook") => Some(Answerer::Agent),
            _ => None,
        };
        match self.decision.as_str() {
            "accept" => Some((PromptStatus::Approved, by)),
            "reject" => Some((PromptStatus::Denied, by)),
            _ => None,
        }
    }
}
