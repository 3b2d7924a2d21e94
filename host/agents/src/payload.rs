//! What an agent sends to its hook.

use std::ops::Deref;

use callgate_core::fields::Fields;
use callgate_core::{Call, Error};

pub(crate) struct Payload<'a> {
    fields: Fields<'a>,
    /// Empty if it names none.
    pub(crate) event: String,
}

impl<'a> Payload<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let fields = Fields::parse(bytes, "the payload")?;
        let event = fields.text("hook_event_name").ok().flatten().unwrap_or_default();
        Ok(Self { fields, event })
    }

    pub(crate) fn session(&self) -> Option<String> {
        ["session_id", "sessionId", "conversation_id"].iter().find_map(|key| self.text(key).ok()?)
    }

    /// The call under the keys that most agents use.
    pub(crate) fn usual_call(&self) -> Result<Call, Error> {
        Call::under_keys(self, "tool_name", "tool_input")
    }
}

impl<'a> Deref for Payload<'a> {
    type Target = Fields<'a>;

    fn deref(&self) -> &Fields<'a> {
        &self.fields
    }
}
