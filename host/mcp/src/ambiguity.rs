//! Refuses JSON that the server could read otherwise than the gate does. Parsers differ on which of two equal keys
//! counts, and some ignore the case of the protocol's own.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The keys that say which call is made.
const DECIDING_KEYS: [&str; 4] = ["method", "params", "name", "arguments"];
/// The keys of the message and of its `params` are the protocol's. Those further in are a tool's.
const PROTOCOL_DEPTH: usize = 2;

pub(crate) fn check(bytes: &[u8]) -> serde_json::Result<()> {
    UniqueKeys { depth: 0 }.deserialize(&mut serde_json::Deserializer::from_slice(bytes))
}

#[derive(Clone, Copy)]
struct UniqueKeys {
    depth: usize,
}

impl UniqueKeys {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1 }
    }

    /// What the most lenient parser would take a key for.
    fn folded(self, key: &str) -> String {
        if self.depth < PROTOCOL_DEPTH { key.to_uppercase().to_lowercase() } else { key.into() }
    }
}

impl<'de> DeserializeSeed<'de> for UniqueKeys {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(key) = map.next_key::<String>()? {
            let folded = self.folded(&key);
            let is_miscased = folded != key && DECIDING_KEYS.contains(&folded.as_str());
            let is_repeated = !seen.insert(folded);
            if is_miscased || is_repeated {
                return Err(A::Error::custom("a key is repeated, or differs from another only in case"));
            }
            map.next_value_seed(self.deeper())?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self.deeper())?.is_some() {}
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
