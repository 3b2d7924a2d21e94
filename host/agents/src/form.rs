//! The forms in which agents keep their hooks.

use callgate_core::text;
use serde_json::{Map, Value, json};

use crate::jsonc::{self, Syntax};
use crate::plugin::Plugin;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// A list for each event, under `hooks`.
    Json { syntax: Syntax, needs_version: bool },
    /// Those lists at the top of the file.
    BareJson,
    /// A list for each event, in the table `hooks`.
    Toml,
    /// One list `hooks`, whose items each name their event.
    TomlList,
    /// A file of callgate's own, which the agent runs.
    Plugin(Plugin),
}

impl Form {
    pub(crate) const JSON: Self = Self::Json { syntax: Syntax::Json, needs_version: false };
    pub(crate) const JSON_WITH_COMMENTS: Self = Self::Json { syntax: Syntax::JsonWithComments, needs_version: false };

    pub(crate) fn with_comments(self) -> Self {
        if matches!(self, Self::Json { .. }) { Self::JSON_WITH_COMMENTS } else { self }
    }

    /// What a file says, with its hooks in a list for each event under `hooks`. An empty file says nothing.
    pub(crate) fn value(self, bytes: &[u8]) -> Result<Value, String> {
        match self {
            Self::Json { syntax, .. } => jsonc::value_of(bytes, syntax),
            Self::BareJson => Ok(json!({"hooks": jsonc::value_of(bytes, Syntax::JsonWithComments)?})),
            Self::Toml => toml_value(bytes),
            Self::TomlList => toml_value(bytes).map(grouped_by_event),
            Self::Plugin(plugin) => plugin.value(bytes),
        }
    }
}

fn grouped_by_event(mut settings: Value) -> Value {
    let mut lists = Map::new();
    for hook in settings["hooks"].as_array().into_iter().flatten() {
        let event = hook["event"].as_str().unwrap_or_default();
        if let Value::Array(list) = lists.entry(event).or_insert(json!([])) {
            list.push(hook.clone());
        }
    }
    settings["hooks"] = lists.into();
    settings
}

/// The parser's own report quotes the line, which could hold a key.
pub(crate) fn toml_value(bytes: &[u8]) -> Result<Value, String> {
    let text = text::utf8(bytes)?;
    toml::from_str(text).map_err(|error| {
        let before = text::start(text, error.span().map_or(0, |span| span.start));
        let line = 1 + before.matches('\n').count();
        format!("line {line} is not valid TOML: {}", error.message())
    })
}
