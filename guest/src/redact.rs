//! Makes a call fit to be stored: secrets masked, file contents reduced to digests.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::call::{self, tools};
use crate::json::{self, Object};
use crate::secrets::{self, mask};
use crate::wit::{Call, Redacted};
use crate::{limits, patch, shell};

/// Any text longer than this, but a command, is taken for a document.
const LONG_TEXT: usize = 4_096;

/// The call's arguments as a ledger may keep them.
pub fn redact(call: &Call) -> Redacted {
    let text = call::object_text(&call.args);
    let mut redactor = Redactor { masked: false };
    let args = redactor.value("", &text, 0).to_string();
    if args.len() > 2 * limits::COMMAND_BYTES {
        return Redacted { args: Value::from(digest(&text)).to_string(), masked: true };
    }
    Redacted { args, masked: redactor.masked }
}

pub(crate) fn sha256(text: &str) -> String {
    let digits = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn digest(text: &str) -> String {
    format!("sha256:{}", sha256(text))
}

/// The command with a digest in place of each here-document.
fn without_documents(command: &str) -> Option<String> {
    let mut kept = String::new();
    let mut from = 0;
    for body in shell::here_documents(command) {
        kept.push_str(command.get(from..body.start)?);
        from = body.end;
        kept.push_str(&digest(command.get(body)?));
        kept.push('\n');
    }
    Some(kept + command.get(from..)?)
}

struct Redactor {
    masked: bool,
}

impl Redactor {
    fn value(&mut self, key: &str, raw: &str, depth: usize) -> Value {
        let text = json::string(raw);
        if tools::CONTENTS.contains(&key) || depth > limits::NESTING {
            return self.hidden(digest(text.as_deref().unwrap_or(raw)));
        }
        if secrets::names_secret(key) && (text.is_some() || raw.starts_with('[')) {
            return self.hidden(secrets::MASK.into());
        }
        if let Some(text) = text {
            let kept = Self::text(key, &text);
            self.masked |= kept != text;
            return kept.into();
        }
        if let Some(items) = json::items(raw) {
            return items.iter().map(|item| self.value(key, item.get(), depth + 1)).collect();
        }
        if raw.starts_with('{')
            && let Ok(Object(members)) = Object::parse(raw)
        {
            let members =
                members.iter().map(|(key, value)| (mask(key).into_owned(), self.value(key, value.get(), depth + 1)));
            return Value::Object(members.collect::<Map<_, _>>());
        }
        serde_json::from_str(raw).unwrap_or_else(|_| self.hidden(digest(raw)))
    }

    fn hidden(&mut self, stand_in: String) -> Value {
        self.masked = true;
        stand_in.into()
    }

    fn text(key: &str, text: &str) -> String {
        let is_command = tools::COMMANDS.contains(&key);
        if text.trim_start().starts_with("*** Begin Patch") {
            let headers: Vec<&str> =
                text.lines().filter(|line| line.starts_with("*** ") && patch::header(line).is_some()).collect();
            format!("*** Begin Patch\n{}\n+{}\n*** End Patch\n", mask(&headers.join("\n")), digest(text))
        } else if text.len() > if is_command { limits::COMMAND_BYTES } else { LONG_TEXT } {
            digest(text)
        } else if is_command {
            mask(&without_documents(text).unwrap_or_else(|| digest(text))).into_owned()
        } else {
            mask(text).into_owned()
        }
    }
}
