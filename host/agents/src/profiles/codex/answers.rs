//! What Codex's rollout shows of its prompts. It announces each to the hook, with no call's id, and then writes down
//! whether the call ran. A person, its own reviewer and another hook all approve alike.

use callgate_core::entry::{Answerer, PromptStatus};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::prompt;
use crate::payload::Payload;
use crate::witness::{Mark, Seen, Sought, Witness, lines_with};

pub(super) const WITNESS: Witness =
    Witness { file: |_, transcript| transcript.into(), find, announced: Some(announced) };

/// A person's no also ends the turn, at once.
const AT_ONCE: SignedDuration = SignedDuration::from_secs(1);

#[derive(Deserialize)]
struct Line {
    timestamp: Timestamp,
    payload: Event,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    ItemCompleted { item: Item },
    TurnAborted,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    status: String,
    /// A shell, its options, and the command.
    #[serde(default)]
    command: Vec<String>,
}

impl Item {
    fn mark(&self) -> Option<Mark> {
        match self.kind.as_str() {
            "CommandExecution" => self.command.last().map(|command| Mark::of_command(command)),
            "FileChange" => Some(Mark::Patch),
            _ => None,
        }
    }
}

fn announced(payload: &Payload) -> Option<Mark> {
    if !prompt::dialect(payload).takes_allow {
        return None;
    }
    match payload.tool()?.as_str() {
        "apply_patch" => Some(Mark::Patch),
        "Bash" => Some(Mark::of_command(payload.get::<Value>("tool_input").ok()??["command"].as_str()?)),
        _ => None,
    }
}

fn find(part: &str, sought: &Sought) -> Seen {
    let mut lines = lines_with::<Line>(part, "\"event_msg\"").filter(|line| line.timestamp >= sought.time);
    while let Some(line) = lines.next() {
        match line.payload {
            Event::ItemCompleted { item } if item.mark().as_ref() != Some(&sought.mark) => {}
            Event::ItemCompleted { item } if item.status == "declined" => {
                let is_soon = |next: &Line| next.timestamp.duration_since(line.timestamp) < AT_ONCE;
                let ends_turn = lines.take_while(is_soon).any(|next| matches!(next.payload, Event::TurnAborted));
                return Seen::ended(&item.id, PromptStatus::Denied, ends_turn.then_some(Answerer::Person));
            }
            Event::ItemCompleted { item } => return Seen::ended(&item.id, PromptStatus::Approved, None),
            // A patch takes no time, so it was still at the prompt. A command may have been running.
            Event::TurnAborted if sought.mark == Mark::Patch => return Seen::refused_with_no_id(),
            Event::TurnAborted => return Seen::Nothing,
        }
    }
    Seen::NotYet
}
