//! The files of an agent's settings.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::files;
use serde_json::Value;

use crate::form::Form;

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
    form: Form,
    holds_hooks: bool,
}

/// What such a file says. Whatever its form, its hooks are in lists by event under `hooks`.
pub(crate) struct Layer {
    pub(crate) file: PathBuf,
    pub(crate) owner: Owner,
    pub(crate) value: Value,
    pub(crate) holds_hooks: bool,
}

impl Source {
    pub(crate) fn new(owner: Owner, file: PathBuf) -> Self {
        let form = if is_toml(&file) { Form::Toml } else { Form::JSON };
        Self { file, owner, form, holds_hooks: true }
    }

    pub(crate) fn with_comments(self) -> Self {
        Self { form: self.form.with_comments(), ..self }
    }

    pub(crate) fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Only its switches are of interest.
    pub(crate) fn without_hooks(self) -> Self {
        Self { holds_hooks: false, ..self }
    }

    /// A missing file says nothing.
    pub(crate) fn read(&self) -> Result<Layer, String> {
        let bytes = files::read_ambient(&self.file, MEBIBYTES).map_err(|error| error.to_string())?;
        let value = self.form.value(&bytes.unwrap_or_default())?;
        Ok(Layer { file: self.file.clone(), owner: self.owner, value, holds_hooks: self.holds_hooks })
    }
}

pub(crate) fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "toml")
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
