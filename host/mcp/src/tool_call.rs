//! A `tools/call` request that has not been forwarded yet.

use callgate_core::{Call, text};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::message::{Members, Message};
use crate::progress::Ticker;
use crate::setup::Setup;
use crate::tickets::Round;

const FIRST_MODERN_VERSION: &str = "2026-07-28";
const REQUEST_STATE: &str = "requestState";
const INPUT_RESPONSES: &str = "inputResponses";

/// Which protocol a request is of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Era {
    /// The client gave its capabilities in `initialize`, and can be sent requests.
    Legacy,
    /// Each request gives the client's capabilities, and a question is its result.
    Modern { has_forms: bool },
}

pub(crate) struct ToolCall<'a> {
    pub(crate) id: &'a Value,
    pub(crate) name: String,
    pub(crate) arguments: &'a str,
    pub(crate) era: Era,
    pub(crate) round: Round,
    /// The answer must be a task, whose result the client fetches later.
    pub(crate) wants_task: bool,
    /// Present if the client wants to hear of progress.
    pub(crate) ticker: Option<Ticker>,
    /// What the server is sent.
    pub(crate) line: Vec<u8>,
}

/// Whether capabilities include elicitation by a form, which an empty declaration means too.
pub(crate) fn has_forms(capabilities: &Value) -> bool {
    capabilities["elicitation"].as_object().is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

impl Era {
    fn of(meta: &Value) -> Self {
        match meta["io.modelcontextprotocol/protocolVersion"].as_str() {
            Some(version) if version >= FIRST_MODERN_VERSION => {
                Self::Modern { has_forms: has_forms(&meta["io.modelcontextprotocol/clientCapabilities"]) }
            }
            _ => Self::Legacy,
        }
    }
}

impl<'a> ToolCall<'a> {
    /// `None` unless it has an id, a name, and arguments that are an object.
    pub(crate) fn of(message: &'a Message, line: Vec<u8>) -> Option<Self> {
        let params = message.params();
        let name = params.value("name").as_str()?.to_owned();
        let arguments = match params.raw("arguments") {
            Some(raw) if raw.get() != "null" => raw.get(),
            _ => "{}",
        };
        if message.id.is_null() || name.is_empty() || !arguments.starts_with('{') {
            return None;
        }
        let round = Round {
            request_state: params.raw(REQUEST_STATE).map(ToOwned::to_owned),
            input_responses: params.raw(INPUT_RESPONSES).map(ToOwned::to_owned),
        };
        let meta = params.value("_meta");
        let era = Era::of(&meta);
        let wants_task = era == Era::Legacy && params.value("task").is_object();
        Some(Self { id: &message.id, name, arguments, era, round, wants_task, ticker: Ticker::of(&meta), line })
    }

    pub(crate) fn for_gate(&self, setup: &Setup) -> Call {
        // Under this prefix, no name of a tool is taken for another server's.
        let looks_qualified = self.name.starts_with("mcp__") || self.name.starts_with("MCP:");
        let tool = if looks_qualified { format!("MCP:{}", self.name) } else { self.name.clone() };
        let mut call = Call::new(tool, self.arguments).server(&setup.server).agent("mcp");
        if let Some(root) = &setup.workspace {
            call = call.workspace(root);
        }
        call
    }

    /// Of its name and arguments, which are the same in every round.
    pub(crate) fn digest(&self) -> String {
        let arguments: Value = serde_json::from_str(self.arguments).unwrap_or_default();
        text::sha256(json!([self.name, arguments]).to_string())
    }

    /// Puts the server's own round back in place of the proxy's.
    pub(crate) fn restore(&mut self, round: Round) -> serde_json::Result<()> {
        let mut message = Members::parse(&self.line)?;
        let mut params = message.object("params");
        params.set(REQUEST_STATE, round.request_state.as_deref());
        params.set(INPUT_RESPONSES, round.input_responses.as_deref());
        let params = to_raw_value(&params)?;
        message.set("params", Some(&params));
        self.line = serde_json::to_vec(&message)?;
        self.round = round;
        Ok(())
    }
}
