//! Tells what a line of the server is, if it is no message. Many servers log to stdout, and answer all the same.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::{Deserializer, Value};

const KEYS_OF_AN_ANSWER: [&str; 4] = ["jsonrpc", "id", "result", "error"];

pub(super) enum Stray {
    Log,
    BrokenAnswer(Owner),
}

/// Which request a broken answer was for.
pub(super) enum Owner {
    Named(Value),
    Unknown,
}

impl Owner {
    pub(super) fn could_be(&self, id: &Value) -> bool {
        match self {
            Self::Named(named) => named == id,
            Self::Unknown => true,
        }
    }
}

impl Stray {
    pub(super) fn of(line: &[u8]) -> Self {
        let mut start = Start::default();
        let is_whole = Deserializer::from_slice(line).deserialize_map(&mut start).is_ok();
        let has_only_its_keys = start.keys.iter().all(|key| KEYS_OF_AN_ANSWER.contains(&key.as_str()));
        let is_meant_as_answer =
            if is_whole { start.keys.iter().any(|key| key == "jsonrpc") } else { !start.keys.is_empty() };
        if has_only_its_keys && is_meant_as_answer {
            Self::BrokenAnswer(start.id.map_or(Owner::Unknown, Owner::Named))
        } else {
            Self::Log
        }
    }
}

/// What an object has before its first fault.
#[derive(Default)]
struct Start {
    keys: Vec<String>,
    id: Option<Value>,
}

impl<'de> Visitor<'de> for &mut Start {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            let is_id = key == "id";
            self.keys.push(key);
            if is_id {
                self.id = members.next_value()?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
