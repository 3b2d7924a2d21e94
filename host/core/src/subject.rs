//! What a call acts on: its command, path or URL.

use serde_json::Value;

use crate::text;

/// The arguments that say the most about a call, best first.
const TELLING_KEYS: [&str; 6] = ["command", "cmd", "file_path", "filePath", "path", "url"];
/// Of a subject that is stored.
const BYTES: usize = 1_000;
const CUT: char = '…';

/// All the arguments, where none of them is telling.
pub fn target(args: &Value) -> String {
    match TELLING_KEYS.iter().find_map(|key| args[key].as_str()) {
        Some(telling) => telling.into(),
        None if let Some(commands) = listed_commands(args) => commands.join("; "),
        None if args.is_null() => String::new(),
        None => args.to_string(),
    }
}

/// Absent unless the call has a list of commands, each a plain text.
fn listed_commands(args: &Value) -> Option<Vec<&str>> {
    args["commands"].as_array().filter(|list| !list.is_empty())?.iter().map(Value::as_str).collect()
}

/// The subject to store, from arguments that the engine has masked.
pub(crate) fn of_masked(args: &str) -> Option<String> {
    let target = target(&serde_json::from_str(args).ok()?);
    (!target.is_empty()).then(|| one_line(&target))
}

/// One that is such a line already stays as it is.
pub(crate) fn one_line(subject: &str) -> String {
    let line = text::printable(subject);
    if line.len() <= BYTES {
        return line.into();
    }
    format!("{}{CUT}", text::start(&line, BYTES - CUT.len_utf8()))
}
