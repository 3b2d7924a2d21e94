//! A JSON object whose members are parsed only when they are needed.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::error::Error;
use crate::text;

/// Of repeated keys the last counts, as in the agents.
pub struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// `what` names the bytes in an error.
    pub fn parse(bytes: &'a [u8], what: &str) -> Result<Self, Error> {
        let fault = |why: &str| Error::Input(format!("{what} {why}"));
        let json = text::utf8(bytes).map_err(|why| fault(&format!("cannot be read: {why}")))?.trim_ascii();
        if json.is_empty() {
            return Err(fault("is empty"));
        }
        if !json.starts_with('{') {
            return Err(fault("is not a JSON object"));
        }
        match serde_json::from_str(json) {
            Ok(members) => Ok(Self(members)),
            Err(error) if error.is_eof() => Err(fault("is cut short: its JSON has no end")),
            Err(error) => Err(fault(&format!("is not valid JSON: {error}"))),
        }
    }

    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|raw| raw.get()).filter(|raw| *raw != "null")
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// A member of a known type. The error does not quote it, since it could be a secret.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let Some(raw) = self.raw(key) else { return Ok(None) };
        serde_json::from_str(raw).map(Some).map_err(|_| Error::Input(format!("`{key}` has the wrong type")))
    }

    /// A member that is text, unless it is empty.
    pub fn text(&self, key: &str) -> Result<Option<String>, Error> {
        Ok(self.get::<String>(key)?.filter(|text| !text.is_empty()))
    }
}
