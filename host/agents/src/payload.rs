//! What an agent sends to its hook.

use std::ops::Deref;

use callgate_core::fields::Fields;
use callgate_core::{Call, Error};

const EVENT_KEYS: [&str; 2] = ["hook_event_name", "hookEventName"];

pub(crate) struct Payload<'a> {
    fields: Fields<'a>,
    /// Empty if it names none.
    pub(crate) event: String,
}

impl<'a> Payload<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let fields = Fields::parse(bytes, "the payload")?;
        let event = EVENT_KEYS.iter().find_map(|key| fields.text(key).ok()?).unwrap_or_default();
        Ok(Self { fields, event })
    }

    pub(crate) fn session(&self) -> Option<String> {
        ["session_id", "sessionId", "conversation_id"].iter().find_map(|key| self.text(key).ok()?)
    }

    pub(crate) fn names_an_event(&self) -> bool {
        EVENT_KEYS.iter().any(|key| self.has(key))
    }

    pub(crate) fn call_id(&self) -> Option<String> {
        ["tool_use_id", "toolUseId"].iter().find_map(|key| self.text(key).ok()?)
    }

    /// The tool's name, under the key that most agents use.
    pub(crate) fn tool(&self) -> Option<String> {
        self.text("tool_name").ok()?
    }

    /// The call under the keys that most agents use.
    pub(crate) fn usual_call(&self) -> Result<Call, Error> {
        Call::under_keys(self, "tool_name", "tool_input")
    }

    pub(crate) fn usual_calls(&self) -> Result<Vec<Call>, Error> {
        Ok(vec![self.usual_call()?])
    }
}

impl<'a> Deref for Payload<'a> {
    type Target = Fields<'a>;

    fn deref(&self) -> &Fields<'a> {
        &self.fields
    }
}
