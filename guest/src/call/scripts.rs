//! Tools that run the model's JavaScript in a sandbox. Each tool that it calls is judged by itself, but `fetch` is not.

use std::borrow::Cow;

use super::Reader;
use crate::shell;
use crate::wild::{self, UNKNOWN};

impl Reader<'_> {
    /// The code is not understood, so this only adds the requests that are in plain sight.
    pub(super) fn script(&mut self) {
        let Some(code) = self.args.string("code") else { return };
        for (at, name) in code.match_indices("fetch") {
            let is_part_of_a_name = code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            let arguments = code[at + name.len()..].trim_start().strip_prefix('(').filter(|_| !is_part_of_a_name);
            let is_a_tool = code[..at].ends_with('.') && !code[..at].ends_with("globalThis.");
            if let Some(arguments) = arguments.filter(|_| !is_a_tool) {
                let url = plain_text(arguments.trim_start()).map_or(Cow::Borrowed(UNKNOWN), wild::literal);
                self.steps.push(shell::fetch(&url).into());
            }
        }
    }
}

/// The first argument, if it is one quoted text with no escape or substitution.
fn plain_text(arguments: &str) -> Option<&str> {
    let quote = arguments.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let (text, rest) = arguments[1..].split_once(quote)?;
    let is_whole = rest.trim_start().starts_with([',', ')']);
    (is_whole && !text.contains(['\\', '$'])).then_some(text)
}
