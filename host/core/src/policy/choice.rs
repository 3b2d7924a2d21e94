//! A policy that is named, in place of the user's and the project's.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub enum Choice {
    Preset(String),
    File(PathBuf),
    Text { name: String, text: String },
}

impl Choice {
    /// The name's form decides, so that a file which an agent makes can never stand in for a preset.
    pub fn named(name: impl AsRef<Path>) -> Self {
        let name = name.as_ref();
        match name.to_str().filter(|name| !name.contains(['/', '.'])) {
            Some(preset) => Self::Preset(preset.into()),
            None => Self::File(std::path::absolute(name).unwrap_or_else(|_| name.into())),
        }
    }

    /// The name in a form that means the same from any folder.
    pub fn absolute(name: impl AsRef<Path>) -> PathBuf {
        match Self::named(&name) {
            Self::File(path) => path,
            _ => name.as_ref().into(),
        }
    }
}
