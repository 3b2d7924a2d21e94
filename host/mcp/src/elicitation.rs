//! The question that puts an ask to the client's user, and their answer.

use callgate_core::Decision;
use callgate_core::gate::{Question, Said};
use callgate_core::text::{self, printable};
use serde_json::{Value, json};

use crate::message::{OWN_PREFIX, value_of};
use crate::reply::Reply;
use crate::tickets::Round;

const METHOD: &str = "elicitation/create";
/// The most of a call that a dialog is trusted to show.
const SHOWN_BYTES: usize = 8_000;
/// Names the proxy's question among the `inputRequests` of a result.
const INPUT_KEY: &str = "callgate";
const PERSON: &str = "the MCP client's user";

pub(crate) struct Elicitation {
    /// Random. It is the id of the request, or the name of the ticket.
    pub(crate) id: String,
    message: String,
}

impl Elicitation {
    /// `None` if the call cannot be shown whole in a dialog.
    pub(crate) fn new(question: &Question, server: &str) -> Option<Self> {
        let preview = question.preview().ok()?;
        if preview.len() > SHOWN_BYTES {
            return None;
        }
        let preview = preview.lines().map(printable).collect::<Vec<_>>().join("\n");
        let server = printable(server);
        let tool = printable(&question.call.tool);
        let Decision { rule, reason, .. } = question.decision;
        Some(Self {
            id: format!("{OWN_PREFIX}{}", text::random_id(16).ok()?),
            message: format!("Allow {server}/{tool}? [{rule}] {reason}\n\n{preview}"),
        })
    }

    fn params(&self) -> Value {
        json!({"message": self.message, "requestedSchema": {"type": "object", "properties": {}}})
    }

    /// For a legacy client, which answers with a response.
    pub(crate) fn request(&self) -> Reply {
        Reply::request(&self.id, METHOD, &self.params())
    }

    /// Withdraws [`Self::request`].
    pub(crate) fn cancellation(&self) -> Reply {
        Reply::notification("notifications/cancelled", &json!({"requestId": self.id}))
    }

    /// For a modern client, which answers by making the call again.
    pub(crate) fn result_of(&self, call_id: &Value) -> Reply {
        let mut params = self.params();
        params["mode"] = "form".into();
        let requests = json!({INPUT_KEY: {"method": METHOD, "params": params}});
        let result = json!({"resultType": "input_required", "inputRequests": requests, "requestState": self.id});
        Reply::result(call_id, &result)
    }
}

pub(crate) fn continuation() -> Said {
    Said::Continued { by: PERSON.into() }
}

/// `None` if the question was dismissed, as a client with nobody at it does.
pub(crate) fn said_in(answer: &Value) -> Option<Said> {
    match answer["action"].as_str() {
        Some("accept") => Some(Said::Approved { by: PERSON.into() }),
        Some("decline") => Some(Said::Denied { by: PERSON.into() }),
        _ => None,
    }
}

/// The answer that a retry brings to the proxy's question.
pub(crate) fn said_in_retry(round: &Round) -> Option<Said> {
    said_in(&value_of(round.input_responses.as_deref())[INPUT_KEY])
}
