//! Tools that are not known. Their arguments' names still hint at what they do, which can bring an ask.

use super::commands::command_text;
use super::{Reader, tools};
use crate::action::Weight;
use crate::json;
use crate::shell;
use crate::wit::{Access, Reach};

/// Parts of the names of tools that change the files that they are given.
const CHANGING: &[&str] =
    &["create", "delete", "edit", "insert", "move", "patch", "remove", "replace", "save", "write"];

impl Reader<'_> {
    pub(super) fn guess_commands(&mut self) {
        for key in tools::COMMANDS.iter().chain(&["CommandLine", "command_line"]) {
            if let Some(command) = self.args.get(key).and_then(|value| command_text(value.get())) {
                shell::guess(&command, self.cwd, self.context, &mut self.steps);
            }
        }
    }

    pub(super) fn guess_paths(&mut self) {
        let tool = self.call.tool.to_ascii_lowercase();
        let changes = CHANGING.iter().any(|verb| tool.contains(verb));
        for (key, value) in &self.args.0 {
            let key = key.to_ascii_lowercase();
            if !["path", "file", "dir"].iter().any(|end| key.trim_end_matches('s').ends_with(end)) {
                continue;
            }
            let access = if changes || key.starts_with("out") { Access::Write } else { Access::Read };
            for item in json::items(value.get()).unwrap_or_else(|| vec![value]) {
                if let Some(path) = json::string(item.get()).filter(|path| !path.is_empty()) {
                    self.path(access, &path, Reach::One, Weight::Guessed);
                }
            }
        }
    }
}
