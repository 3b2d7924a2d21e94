//! The tools that run a shell command.

use std::borrow::Cow;

use super::{Reader, gemini, tools};
use crate::shell;
use crate::wild::{self, WildString};
use crate::{json, limits};

impl Reader<'_> {
    pub(super) fn shell(&mut self) {
        if let Some(url) = self.args.nested("ws.url").and_then(|url| json::string(url.get())) {
            self.steps.push(shell::fetch(&wild::literal(&url)).into());
        } else if !self.has(tools::COMMANDS) {
            self.lacks("the call holds no command");
        }
        let folders = self.shell_folders();
        let shells = self.shells();
        for value in tools::COMMANDS.iter().filter_map(|key| self.args.get(key)) {
            let Some(command) = command_text(value.get()) else {
                self.unknown("the command is not text");
                continue;
            };
            let rewritten: Vec<&str> = if self.is_gemini() { gemini::commands(&command).collect() } else { Vec::new() };
            let completed = self.completed(&command);
            for command in [&*command].into_iter().chain(rewritten).chain(completed.as_deref()) {
                for cwd in &folders {
                    for &shell in &shells {
                        shell::read(command, cwd, shell, self.context, &mut self.steps);
                    }
                }
            }
        }
    }

    /// Each folder that the command may start in. A model can add a key that its agent ignores.
    pub(super) fn shell_folders(&mut self) -> Vec<WildString> {
        let mut given: Vec<String> = self.strings(tools::FOLDERS).into_iter().map(Cow::into_owned).collect();
        given.extend(given.iter().flat_map(|folder| (self.habits.other_paths)(folder)).collect::<Vec<_>>());
        let mut folders: Vec<WildString> = given.iter().map(|folder| self.absolute(folder)).collect();
        let is_given = |key: &&str| self.args.string(key).is_some_and(|folder| !folder.is_empty());
        let moves = self.habits.folders.is_none_or(|keys| keys.iter().any(is_given));
        if folders.is_empty() || !moves {
            folders.push(self.cwd.into());
        }
        folders.sort();
        folders.dedup();
        if folders.len() > limits::START_FOLDERS {
            self.unknown("the call names too many folders");
            folders.truncate(limits::START_FOLDERS);
        }
        folders
    }
}

/// A command, or a list of its words as one.
pub(super) fn command_text(raw: &str) -> Option<Cow<'_, str>> {
    json::string(raw).or_else(|| {
        let words: Vec<String> = serde_json::from_str(raw).ok()?;
        let quoted: Vec<String> = words.iter().map(|word| shell::in_single_quotes(word)).collect();
        Some(Cow::Owned(quoted.join(" ")))
    })
}
