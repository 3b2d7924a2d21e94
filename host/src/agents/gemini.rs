//! Gemini CLI. An allow does nothing there, and an ask hangs a headless run and overrides its own denials.

use serde::Deserialize;
use serde_json::json;

use super::{Dialect, Payload};
use crate::{Call, Error};

pub(super) const DIALECT: Dialect = Dialect {
    takes_allow: false,
    only_grants: false,
    enforces_ask: false,
    write: |verdict, reason| json!({"decision": verdict, "reason": reason}),
};

#[derive(Deserialize)]
struct Mcp {
    server_name: String,
    tool_name: String,
}

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    if let Some(mcp) = payload.get::<Mcp>("mcp_context")? {
        (call.inner.server, call.inner.tool) = (Some(mcp.server_name), mcp.tool_name);
    }
    Ok(call)
}
