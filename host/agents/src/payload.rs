//! What an agent sends to its hook.

use std::ops::Deref;

use callgate_core::fields::Fields;
use callgate_core::{Call, Error};

const EVENT_KEYS: [&str; 2] = ["hook_event_name", "hookEventName"];

/// Where an agent's payloads have these, beside the usual keys. A dot leads into an object.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub(crate) session: &'static [&'static str],
    pub(crate) call_id: &'static [&'static str],
    pub(crate) cwd: &'static [&'static str],
    pub(crate) transcript: &'static [&'static str],
}

impl Keys {
    pub(crate) const USUAL: Self = Self { session: &[], call_id: &[], cwd: &[], transcript: &[] };
}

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

    /// The members of the object under a key.
    pub(crate) fn object(&self, key: &str) -> Result<Fields<'a>, Error> {
        Fields::parse(self.raw(key).unwrap_or("{}").as_bytes(), &format!("`{key}`"))
    }

    /// The first text under one of these [`Keys`].
    pub(crate) fn first_text(&self, keys: &[&str]) -> Result<Option<String>, Error> {
        for key in keys {
            let text = match key.split_once('.') {
                Some((outer, inner)) => self.object(outer)?.text(inner)?,
                None => self.text(key)?,
            };
            if text.is_some() {
                return Ok(text);
            }
        }
        Ok(None)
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

    /// Whether the agent says that it is in one of these modes.
    pub(crate) fn is_in_mode(&self, modes: &[&str]) -> bool {
        self.text("permission_mode").is_ok_and(|mode| mode.is_some_and(|mode| modes.contains(&mode.as_str())))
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
