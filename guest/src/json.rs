//! A JSON object whose members are parsed only when they are needed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of an object, in order. Of repeated keys the last counts, as in the agents.
#[derive(Default)]
pub(crate) struct Object<'a>(pub(crate) Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a RawValue> {
        let member = self.0.iter().rev().find(|(name, _)| name == key);
        member.map(|(_, value)| *value).filter(|value| value.get() != "null")
    }

    pub(crate) fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        string(self.get(key)?.get())
    }

    /// The value at a dotted path. A key that itself holds the dots is preferred.
    pub(crate) fn nested(&self, path: &str) -> Option<&'a RawValue> {
        self.get(path).or_else(|| {
            let (first, rest) = path.split_once('.')?;
            Self::parse(self.get(first)?.get()).ok()?.nested(rest)
        })
    }
}

/// The text of a JSON string.
pub(crate) fn string(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr2(b'\\', b'"', inner.as_bytes()).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    serde_json::from_str::<Text>(json).ok().map(|text| text.0)
}

/// The items of a JSON array.
pub(crate) fn items(json: &str) -> Option<Vec<&RawValue>> {
    json.starts_with('[').then(|| serde_json::from_str(json).ok())?
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some((Text(key), value)) = map.next_entry()? {
                    members.push((key, value));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// Compact JSON with sorted keys. Numbers keep their digits, so large ones stay distinct.
pub(crate) fn canonical(object: &Object) -> String {
    canonical_at(object, 0)
}

fn canonical_at(object: &Object, depth: usize) -> String {
    fn value(raw: &str, depth: usize) -> String {
        if depth > crate::limits::NESTING {
            raw.into()
        } else if let Some(text) = string(raw) {
            serde_json::Value::from(text).to_string()
        } else if let Some(items) = items(raw) {
            format!("[{}]", items.iter().map(|item| value(item.get(), depth + 1)).collect::<Vec<_>>().join(","))
        } else {
            Object::parse(raw).map_or_else(|_| raw.into(), |object| canonical_at(&object, depth + 1))
        }
    }
    let sorted: BTreeMap<&str, &str> = object.0.iter().map(|(key, raw)| (key.as_ref(), raw.get())).collect();
    let members =
        sorted.into_iter().map(|(key, raw)| format!("{}:{}", serde_json::Value::from(key), value(raw, depth)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}
