//! What a gate is opened with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use callgate::{Builder, Gate};
use serde::Deserialize;
use serde_json::{Value, json};

/// For each tool, what it does to which of its arguments. The engine checks it.
type Tools = BTreeMap<String, BTreeMap<String, Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    policy: Vec<PathBuf>,
    policy_text: Option<String>,
    tools: Option<Tools>,
    home: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    tilde: Option<PathBuf>,
    prices: Option<PathBuf>,
}

/// A string, and a list of strings, are written alike in JSON and in TOML.
fn as_policy(tools: &Tools) -> String {
    let mut toml = String::from("version = 1\n");
    for (name, effects) in tools {
        toml += &format!("[tools.{}]\n", json!(name));
        for (effect, arguments) in effects {
            toml += &format!("{} = {arguments}\n", json!(effect));
        }
    }
    toml
}

impl Options {
    pub(crate) fn builder(self) -> Builder {
        let mut builder = Gate::builder();
        for policy in self.policy {
            builder = builder.policy(policy);
        }
        if let Some(text) = self.policy_text {
            builder = builder.policy_text("policy", text);
        }
        if let Some(tools) = self.tools.filter(|tools| !tools.is_empty()) {
            builder = builder.tools(as_policy(&tools));
        }
        if let Some(folder) = self.home {
            builder = builder.home(folder);
        }
        if let Some(folder) = self.user_folder {
            builder = builder.user_folder(folder);
        }
        if let Some(folder) = self.tilde {
            builder = builder.tilde(folder);
        }
        if let Some(file) = self.prices {
            builder = builder.prices(file);
        }
        builder
    }
}
