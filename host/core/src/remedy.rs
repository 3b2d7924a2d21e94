//! How a person can stop an ask from coming again.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::wit;

/// What the engine puts in place of a secret.
const MASK: &str = "***";

/// Which policy `callgate allow` edits.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edited {
    User,
    Project,
    /// The file that `--policy` names.
    Named(PathBuf),
}

/// An ask that `callgate allow` can end.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Remedy {
    /// As the ledger keeps it.
    pub call: wit::Call,
    pub edited: Edited,
    /// A short shell command that needs the same rules as the call, when it starts in the workspace's root.
    pub command: Option<String>,
}

/// Whether a secret was taken out of a call's arguments. A rule that is made from the rest would be for another call.
pub fn has_masked_secret(args: &str, is_masked: bool) -> bool {
    is_masked && args.contains(MASK)
}

impl Remedy {
    /// The command line that ends the ask. `call` is the words that say which call is meant.
    pub fn command_line(&self, call: &[&str]) -> String {
        let mut words = [&["callgate", "allow"], call].concat();
        match &self.edited {
            Edited::User => {}
            Edited::Project => words.push("--project"),
            Edited::Named(path) => words.extend(["--policy", path.to_str().unwrap_or_default()]),
        }
        shlex::try_join(words).unwrap_or_default()
    }

    /// The same for the call that has just prompted. A command is surer than `--last`, as the agent goes on.
    pub fn after_prompt(&self) -> String {
        self.command_line(&[self.command.as_deref().unwrap_or("--last")])
    }
}
