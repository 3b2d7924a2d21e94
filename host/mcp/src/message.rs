//! JSON-RPC messages, read only as far as the gate needs.

use std::collections::BTreeMap;

use callgate_core::text;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// The most bytes in one message.
pub(crate) const MESSAGE_BYTES: usize = callgate_core::PAYLOAD_BYTES;
/// Starts the ids and states that the proxy makes up.
pub(crate) const OWN_PREFIX: &str = "callgate-";

/// A JSON object whose members are parsed only when they are needed.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Members<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes).map(Self)
    }

    fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied()
    }

    /// Null if there is none.
    pub(crate) fn value(&self, key: &str) -> Value {
        value_of(self.raw(key))
    }

    /// Empty if there is none, or it is no object.
    pub(crate) fn object(&self, key: &str) -> Self {
        let Some(raw) = self.raw(key) else { return Self::default() };
        Self(serde_json::from_str(raw.get()).unwrap_or_default())
    }

    /// `None` removes the member.
    pub(crate) fn set(&mut self, key: &str, raw: Option<&'a RawValue>) {
        match raw {
            Some(raw) => self.0.insert(key.into(), raw),
            None => self.0.remove(key),
        };
    }
}

/// Null if there is none.
pub(crate) fn value_of(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

pub(crate) struct Message<'a> {
    pub(crate) members: Members<'a>,
    /// Null for a notification.
    pub(crate) id: Value,
    /// Absent for a response.
    pub(crate) method: Option<String>,
}

/// Why bytes are no message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("the message is not valid JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("batches are not accepted")]
    Batch,
    #[error("the message is not a JSON object")]
    NotAnObject,
    #[error("the message is neither a request nor a response")]
    NotJsonRpc,
}

impl<'a> Message<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        if bytes.starts_with(b"[") {
            return Err(Malformed::Batch);
        }
        let members = match Members::parse(bytes) {
            Ok(members) => members,
            Err(error) if error.is_data() => return Err(Malformed::NotAnObject),
            Err(error) => return Err(Malformed::NotJson(error)),
        };
        let id = members.value("id");
        let method = members.value("method").as_str().map(String::from);
        let has_valid_id = id.is_null() || id.is_string() || id.is_number();
        let is_response = !members.has("method") && (members.has("result") || members.has("error"));
        if !has_valid_id || (method.is_none() && !is_response) {
            return Err(Malformed::NotJsonRpc);
        }
        Ok(Self { members, id, method })
    }

    pub(crate) fn is_response(&self) -> bool {
        self.method.is_none()
    }

    pub(crate) fn params(&self) -> Members<'a> {
        self.members.object("params")
    }
}

/// Without a byte order mark, and without the spacing around it.
pub(crate) fn trimmed(bytes: &[u8]) -> &[u8] {
    text::without_bom(bytes).trim_ascii()
}

/// A message on one line. In JSON a line break is only spacing, and a reader could take it for the end.
pub(crate) fn one_line(message: &[u8]) -> Vec<u8> {
    message.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte }).collect()
}
