//! The files of an agent's settings.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::{files, text};
use serde_json::Value;

use crate::jsonc::{self, Syntax};

/// The largest settings file.
pub(crate) const MEBIBYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Admin,
    User,
    Project,
}

/// A file that an agent reads, if it is there.
pub(crate) struct Source {
    pub(crate) file: PathBuf,
    pub(crate) owner: Owner,
    /// Unless its name says that it is TOML.
    syntax: Syntax,
    holds_hooks: bool,
}

/// What such a file says.
pub(crate) struct Layer {
    pub(crate) file: PathBuf,
    pub(crate) owner: Owner,
    pub(crate) value: Value,
    pub(crate) holds_hooks: bool,
}

impl Source {
    pub(crate) fn new(owner: Owner, file: PathBuf) -> Self {
        Self { file, owner, syntax: Syntax::Json, holds_hooks: true }
    }

    pub(crate) fn with_comments(self) -> Self {
        Self { syntax: Syntax::JsonWithComments, ..self }
    }

    /// Only its switches are of interest.
    pub(crate) fn without_hooks(self) -> Self {
        Self { holds_hooks: false, ..self }
    }

    /// A missing file says nothing.
    pub(crate) fn read(&self) -> Result<Layer, String> {
        let bytes = files::read_ambient(&self.file, MEBIBYTES).map_err(|error| error.to_string())?;
        let bytes = bytes.unwrap_or_default();
        let value = if is_toml(&self.file) { toml_value(&bytes)? } else { jsonc::value_of(&bytes, self.syntax)? };
        Ok(Layer { file: self.file.clone(), owner: self.owner, value, holds_hooks: self.holds_hooks })
    }
}

pub(crate) fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "toml")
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

/// The JSON files of a folder that are not hidden, in the order of their names.
pub(crate) fn drop_ins(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "json"));
    files.sort();
    files
}

/// The strongest layer that sets a key, and its value. The key is a JSON pointer.
pub(crate) fn last_set<'a>(layers: impl IntoIterator<Item = &'a Layer>, key: &str) -> Option<(&'a Layer, &'a Value)> {
    layers.into_iter().filter_map(|layer| Some((layer, layer.value.pointer(key)?))).last()
}
