//! Cline's tools, which take several commands, files or URLs at once. Each accepts its list in many shapes.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{Reader, tools};
use crate::action::Weight;
use crate::json::{self, Object};
use crate::wit::{Access, Reach};
use crate::{limits, shell, wild};

/// `input` is where a call that is only a text has it.
const COMMAND_LISTS: [&str; 3] = ["commands", "cmd", "input"];
const FILE_LISTS: [&str; 3] = ["files", "file_paths", "input"];

impl<'a> Reader<'a> {
    /// The values under these keys, with each list taken apart.
    fn entries(&self, keys: &[&str]) -> Vec<&'a RawValue> {
        let values = keys.iter().filter_map(|key| self.args.get(key));
        values.flat_map(|value| json::items(value.get()).unwrap_or_else(|| vec![value])).collect()
    }

    /// Each command starts afresh in the session's folder.
    pub(super) fn command_batch(&mut self) {
        let mut commands: Vec<_> = self.entries(&COMMAND_LISTS).into_iter().map(listed_command).collect();
        if self.has(&["command"]) {
            commands.push(structured_command(self.args));
        }
        if commands.is_empty() {
            self.lacks("the call holds no command");
        }
        if commands.len() > limits::BATCH_COMMANDS {
            return self.unknown("the call holds too many commands");
        }
        if commands.contains(&None) {
            self.unknown("the command is not text");
        }
        let mut commands: Vec<String> = commands.into_iter().flatten().collect();
        // One command can make a link that the next follows, which shows only when they are read together.
        if commands.len() > 1 {
            commands.push(commands.iter().map(|command| format!("(\n{command}\n)\n")).collect());
        }
        for command in commands {
            shell::read(&command, self.cwd, self.habits.shell, self.context, &mut self.steps);
        }
    }

    pub(super) fn file_batch(&mut self) {
        let entries = self.entries(&[&FILE_LISTS, tools::PATHS].concat());
        // An entry with no path gives the lines of the one before it.
        let paths: Vec<String> = entries.into_iter().flat_map(|entry| texts_in(entry, tools::PATHS)).collect();
        if paths.is_empty() {
            self.lacks("the call names no file");
        }
        for path in paths {
            self.path(Access::Read, &path, Reach::One, Weight::Full);
        }
    }

    pub(super) fn url_batch(&mut self) {
        let entries = self.entries(&["requests"]);
        let urls: Vec<String> = entries.into_iter().flat_map(|entry| texts_in(entry, &["url"])).collect();
        if urls.is_empty() {
            self.lacks("the call names no URL");
        }
        for url in urls {
            self.steps.push(shell::fetch(&wild::literal(&url)).into());
        }
    }
}

/// The entry itself if it is a text, or else its texts under these keys.
fn texts_in(entry: &RawValue, keys: &[&str]) -> Vec<String> {
    if let Some(text) = json::string(entry.get()) {
        return vec![text.into()];
    }
    let object = Object::parse(entry.get()).unwrap_or_default();
    keys.iter().filter_map(|key| object.string(key)).map(Cow::into_owned).collect()
}

fn listed_command(entry: &RawValue) -> Option<String> {
    match json::string(entry.get()) {
        Some(command) => Some(command.into()),
        None => structured_command(&Object::parse(entry.get()).ok()?),
    }
}

/// With a list `args`, `command` is a program that is started with no shell.
fn structured_command(object: &Object) -> Option<String> {
    let command = object.string("command")?;
    let Some(args) = object.get("args") else { return Some(command.into()) };
    let args: Vec<String> = serde_json::from_str(args.get()).ok()?;
    let words = [&*command].into_iter().chain(args.iter().map(String::as_str));
    Some(words.map(shell::in_single_quotes).collect::<Vec<_>>().join(" "))
}
