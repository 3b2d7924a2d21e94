//! JSON-RPC messages, read only as far as the gate needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const INVALID_PARAMS: i32 = -32602;
pub(super) const INTERNAL_ERROR: i32 = -32603;

pub(super) type Members<'a> = BTreeMap<String, &'a RawValue>;

pub(super) fn members(raw: Option<&RawValue>) -> Members<'_> {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

pub(super) fn value(members: &Members, key: &str) -> Value {
    members.get(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

pub(crate) struct Message<'a> {
    pub(super) members: Members<'a>,
    /// Null for a notification.
    pub(crate) id: Value,
    /// Absent for a response.
    pub(crate) method: Option<String>,
}

impl<'a> Message<'a> {
    /// The error has the code to answer with.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, (i32, String)> {
        let invalid = |why: &str| (INVALID_REQUEST, why.to_owned());
        if bytes.starts_with(b"[") {
            return Err(invalid("batches are not accepted"));
        }
        let members: Members = serde_json::from_slice(bytes).map_err(|error| match error.is_data() {
            true => invalid("the message is not a JSON object"),
            false => (PARSE_ERROR, format!("the message is not valid JSON: {error}")),
        })?;
        let (id, method) = (value(&members, "id"), value(&members, "method"));
        let is_response =
            !members.contains_key("method") && (members.contains_key("result") || members.contains_key("error"));
        if !(id.is_null() || id.is_string() || id.is_number()) || !(method.is_string() || is_response) {
            return Err(invalid("the message is neither a request nor a response"));
        }
        Ok(Self { members, id, method: method.as_str().map(Into::into) })
    }

    pub(super) fn part(&self, key: &str) -> Members<'a> {
        members(self.members.get(key).copied())
    }
}

/// A message on one line. In JSON a line break is only spacing, and a reader could take it for the end.
pub(crate) fn one_line(message: &[u8]) -> Vec<u8> {
    message.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte }).collect()
}

pub(super) fn error(id: &Value, code: i32, why: &str) -> Vec<u8> {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": format!("callgate: {why}")}})
        .to_string()
        .into()
}

pub(super) fn result(id: &Value, result: &Value) -> Vec<u8> {
    json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string().into()
}

/// Refuses JSON that the server could read otherwise than the gate does. Parsers differ on which of
/// two equal keys counts, and some ignore the case of the protocol's own.
pub(crate) fn check_unambiguous(bytes: &[u8]) -> Result<(), String> {
    Keys { depth: 0 }.deserialize(&mut serde_json::Deserializer::from_slice(bytes)).map_err(|error| error.to_string())
}

#[derive(Clone, Copy)]
struct Keys {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Keys {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($name:ident($($kind:ty)?)),*) => {
        $(fn $name<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Keys {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Self { depth: self.depth + 1 })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(key) = map.next_key::<String>()? {
            let folded = if self.depth < 2 { key.to_uppercase().to_lowercase() } else { key.clone() };
            let is_miscased = folded != key && ["method", "params", "name", "arguments"].contains(&folded.as_str());
            if is_miscased || !seen.insert(folded) {
                return Err(A::Error::custom("a key is repeated, or differs from another only in case"));
            }
            map.next_value_seed(Self { depth: self.depth + 1 })?;
        }
        Ok(())
    }
}
