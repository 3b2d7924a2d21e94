//! The messages that the proxy itself writes to the client.

use serde_json::{Value, json};

use crate::message::Malformed;

/// The codes of JSON-RPC's errors, and one of MCP's.
#[derive(Clone, Copy)]
pub(crate) enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    InvalidParams = -32602,
    InternalError = -32603,
    HeaderMismatch = -32020,
}

pub(crate) enum Kind {
    /// The request was sound, and this is what came of it.
    Outcome,
    Error,
    /// A request or a notification. The client's own request is still to be answered.
    Interim,
}

pub(crate) struct Reply {
    pub(crate) kind: Kind,
    pub(crate) bytes: Vec<u8>,
}

impl Reply {
    fn new(kind: Kind, message: &Value) -> Self {
        Self { kind, bytes: message.to_string().into() }
    }

    pub(crate) fn result(id: &Value, result: &Value) -> Self {
        Self::new(Kind::Outcome, &json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    pub(crate) fn error(id: &Value, code: Code, why: &str) -> Self {
        let error = json!({"code": code as i32, "message": format!("callgate: {why}")});
        Self::new(Kind::Error, &json!({"jsonrpc": "2.0", "id": id, "error": error}))
    }

    /// An error about what a sound request names.
    pub(crate) fn failure(id: &Value, code: Code, why: &str) -> Self {
        Self { kind: Kind::Outcome, ..Self::error(id, code, why) }
    }

    pub(crate) fn malformed(why: &Malformed) -> Self {
        let code = match why {
            Malformed::NotJson(_) => Code::ParseError,
            Malformed::Batch | Malformed::NotAnObject | Malformed::NotJsonRpc => Code::InvalidRequest,
        };
        Self::error(&Value::Null, code, &why.to_string())
    }

    pub(crate) fn request(id: &str, method: &str, params: &Value) -> Self {
        Self::new(Kind::Interim, &json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    pub(crate) fn notification(method: &str, params: &Value) -> Self {
        Self::new(Kind::Interim, &json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }
}
