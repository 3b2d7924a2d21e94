//! The arguments with which some shell tools say how a command starts: `args`, `env` and `shell`.

use std::collections::BTreeMap;

use super::Reader;
use crate::shell::{Shell, in_single_quotes};

/// Where a system keeps its shells. A file elsewhere can be any program, whatever its name.
const SHELL_FOLDERS: &[&str] =
    &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"];

/// The name of a program, if it is one of the system's.
fn system_name(path: &str) -> Option<&str> {
    match path.rsplit_once('/') {
        Some((folder, name)) => SHELL_FOLDERS.contains(&folder).then_some(name),
        None => Some(path),
    }
}

impl Reader<'_> {
    /// The shells that may run the command. An agent may ignore the one that the call names.
    pub(super) fn shells(&mut self) -> Vec<Shell> {
        let usual = match self.habits.shell {
            Shell::Users if self.has(&["shell"]) => Shell::MaybeZsh,
            shell => shell,
        };
        let Some(path) = self.args.string("shell").filter(|path| !path.is_empty()) else { return vec![usual] };
        match system_name(&path) {
            Some("sh" | "dash") => return vec![usual, Shell::MaybeDash],
            Some("bash" | "zsh") => {}
            _ => self.unknown("the call names a shell that callgate does not read"),
        }
        vec![usual]
    }

    /// The command with the call's variables before it and its further words after it, if there are any.
    pub(super) fn completed(&mut self, command: &str) -> Option<String> {
        let variables: BTreeMap<String, String> = self.parsed_argument("env");
        let words: Vec<String> = self.parsed_argument("args");
        if variables.is_empty() && words.is_empty() {
            return None;
        }
        let mut text = String::new();
        for (name, value) in variables {
            text += &format!("export {}\n", in_single_quotes(&format!("{name}={value}")));
        }
        text += command.trim_end();
        for word in words {
            text += &format!(" {}", in_single_quotes(&word));
        }
        Some(text)
    }

    fn parsed_argument<T: serde::de::DeserializeOwned + Default>(&mut self, key: &str) -> T {
        let Some(value) = self.args.get(key) else { return T::default() };
        serde_json::from_str(value.get()).unwrap_or_else(|_| {
            self.unknown(&format!("the argument `{key}` has a form that callgate does not read"));
            T::default()
        })
    }
}
