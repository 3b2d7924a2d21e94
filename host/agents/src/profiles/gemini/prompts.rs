//! What Gemini's session shows of its prompts: a refusal. A call that a person approved looks like any other.

use callgate_core::entry::{Answerer, PromptStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::witness::{Mark, Seen, Sought, Witness, lines_with};

pub(super) const WITNESS: Witness = Witness { file: |_, transcript| transcript.into(), find, announced: None };

const CANCELLED: &str = "cancelled";
const ENDED: [&str; 3] = ["success", "error", CANCELLED];
const REFUSAL: &str = "[Operation Cancelled] Reason: User denied execution.";

/// It is written again as its calls end.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    tool_calls: Vec<ToolCall>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    args: Value,
    status: String,
    /// When it came to that status.
    timestamp: Timestamp,
    #[serde(default)]
    result: Value,
}

fn find(part: &str, sought: &Sought) -> Seen {
    for Message { mut tool_calls } in lines_with(part, "\"toolCalls\"") {
        tool_calls.retain(|call| Mark::of_args(&call.args) == sought.mark);
        if !tool_calls.iter().any(|call| call.timestamp > sought.time && ENDED.contains(&call.status.as_str())) {
            continue;
        }
        return match tool_calls.as_slice() {
            [call] if call.is_refused() => Seen::ended(&call.id, PromptStatus::Denied, Some(Answerer::Person)),
            _ => Seen::Nothing,
        };
    }
    Seen::NotYet
}

impl ToolCall {
    fn is_refused(&self) -> bool {
        self.status == CANCELLED && self.result[0]["functionResponse"]["response"]["error"] == REFUSAL
    }
}
