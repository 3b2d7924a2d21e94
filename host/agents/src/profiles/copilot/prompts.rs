//! What Copilot's events show of its prompts. Its hook is told no call's id, so a call is found by what and when it was.

use callgate_core::entry::{Answerer, PromptStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::witness::{Mark, Seen, Sought, Witness, lines_with};

pub(super) const WITNESS: Witness = Witness { file: |_, transcript| transcript.into(), find, announced: None };

/// It comes just before the call's hook.
const STARTED: &str = "tool.execution_start";
const ANSWERED: &str = "permission.completed";
const COMPLETED: &str = "tool.execution_complete";

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Timestamp,
    data: Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    tool_call_id: String,
    #[serde(default)]
    arguments: Value,
    result: Option<Outcome>,
    decision_source: Option<String>,
}

#[derive(Deserialize)]
struct Outcome {
    kind: Option<String>,
}

fn find(part: &str, sought: &Sought) -> Seen {
    let events: Vec<Event> = lines_with(part, "\"toolCallId\"").collect();
    let mut candidates = Vec::new();
    for (at, start) in events.iter().enumerate().filter(|(_, event)| event.could_start(sought)) {
        let end = events.iter().skip(at).find(|event| event.ends(start));
        if end.is_none_or(|end| end.timestamp.as_millisecond() > sought.time.as_millisecond()) {
            candidates.push(end);
        }
    }
    match candidates.as_slice() {
        [] | [None] => Seen::NotYet,
        [Some(end)] if end.kind == ANSWERED => end.data.answer(),
        _ => Seen::Nothing,
    }
}

impl Event {
    fn could_start(&self, sought: &Sought) -> bool {
        self.kind == STARTED && self.timestamp <= sought.time && Mark::of_args(&self.data.arguments) == sought.mark
    }

    fn ends(&self, start: &Self) -> bool {
        self.data.tool_call_id == start.data.tool_call_id && [ANSWERED, COMPLETED].contains(&self.kind.as_str())
    }
}

impl Data {
    fn answer(&self) -> Seen {
        let status = match self.result.as_ref().and_then(|result| result.kind.as_deref()) {
            Some(kind) if kind.starts_with("approved") => PromptStatus::Approved,
            Some(kind) if kind.starts_with("denied") => PromptStatus::Denied,
            Some("cancelled") => PromptStatus::Dismissed,
            _ => return Seen::Nothing,
        };
        let by = match self.decision_source.as_deref() {
            Some("human_response") => Some(Answerer::Person),
            Some("unattended_fallback") => Some(Answerer::Agent),
            _ => None,
        };
        Seen::ended(&self.tool_call_id, status, by)
    }
}
