//! A hook's payload, whose members are parsed only when they are needed.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{Call, Error, text};

/// Of repeated keys the last counts, as in the agents.
pub(crate) struct Payload<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Payload<'a> {
    pub(crate) fn parse(bytes: &'a [u8], what: &str) -> Result<Self, Error> {
        let fault = |why: &str| Error::Input(format!("{what} {why}"));
        match text::utf8(bytes).map_err(|why| fault(&format!("cannot be read: {why}")))?.trim_ascii() {
            "" => Err(fault("is empty")),
            json if !json.starts_with('{') => Err(fault("is not a JSON object")),
            json => serde_json::from_str(json).map(Self).map_err(|error| match error.is_eof() {
                true => fault("is cut short: its JSON has no end"),
                false => fault(&format!("is not valid JSON: {error}")),
            }),
        }
    }

    pub(crate) fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|raw| raw.get()).filter(|raw| *raw != "null")
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// A member of a known type. The error does not quote it, since it could be a secret.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        self.raw(key)
            .map(|raw| serde_json::from_str(raw).map_err(|_| Error::Input(format!("`{key}` has the wrong type"))))
            .transpose()
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>, Error> {
        Ok(self.get::<String>(key)?.filter(|text| !text.is_empty()))
    }

    pub(crate) fn event(&self) -> String {
        self.text("hook_event_name").ok().flatten().unwrap_or_default()
    }

    pub(crate) fn session(&self) -> Option<String> {
        ["session_id", "sessionId", "conversation_id"].iter().find_map(|key| self.text(key).ok()?)
    }

    /// The call whose name and arguments are under these keys.
    pub(crate) fn call(&self, name: &str, args: &str) -> Result<Call, Error> {
        let tool = self.text(name)?.ok_or_else(|| Error::Input(format!("`{name}` is missing")))?;
        Ok(Call::new(tool, self.raw(args).unwrap_or("{}")))
    }
}
