//! Makes a call fit to be stored: secrets masked, file contents reduced to digests.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

use std::borrow::Cow;

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::call::{self, tools};
use crate::json::{self, Object};
use crate::secrets::{self, mask};
use crate::wit::{Call, Redacted};
use crate::{limits, patch, shell};

/// Any text longer than this, but a command, is taken for a document.
const LONG_TEXT: usize = 4_096;
/// The keys that say what a `value` beside them is.
const NAME_KEYS: [&str; 4] = ["name", "key", "Name", "Key"];

/// The call's arguments as a ledger may keep them.
pub fn redact(call: &Call) -> Redacted {
    let text = call::object_text(&call.args);
    let mut redactor = Redactor { masked: false, stores_secret: call.tool.to_ascii_lowercase().contains("secret") };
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
    /// The tool is named like `create_secret`.
    stores_secret: bool,
}

impl Redactor {
    fn value(&mut self, key: &str, raw: &str, depth: usize) -> Value {
        let text = json::string(raw);
        if tools::CONTENTS.contains(&key) || depth > limits::NESTING {
            return self.hidden(digest(text.as_deref().unwrap_or(raw)));
        }
        let is_password = || raw.starts_with(|c: char| c.is_ascii_digit()) && key.to_ascii_lowercase().contains("pass");
        if secrets::names_secret(key) && (text.is_some() || raw.starts_with('[') || is_password()) {
            return self.hidden(secrets::MASK.into());
        }
        if let Some(text) = text {
            let kept = Self::text(key, &text);
            self.masked |= kept != text;
            return kept.into();
        }
        if let Some(items) = json::items(raw) {
            return self.list(key, &items, depth);
        }
        if raw.starts_with('{')
            && let Ok(object) = Object::parse(raw)
        {
            return self.object(&object, depth);
        }
        serde_json::from_str(raw).unwrap_or_else(|_| self.hidden(digest(raw)))
    }

    fn list(&mut self, key: &str, items: &[&RawValue], depth: usize) -> Value {
        let kept: Vec<Value> = items.iter().map(|item| self.value(key, item.get(), depth + 1)).collect();
        let words: Option<Vec<_>> = kept.iter().map(|item| item.as_str().map(Cow::Borrowed)).collect();
        let Some(words) = words else { return kept.into() };
        let masked = secrets::mask_list(&words);
        self.masked |= masked != words;
        masked.into()
    }

    fn object(&mut self, object: &Object, depth: usize) -> Value {
        let names_secret = |key: &&str| object.string(key).is_some_and(|name| secrets::names_secret(&name));
        let value_is_secret = self.stores_secret || NAME_KEYS.iter().any(names_secret);
        let mut kept = Map::new();
        for (key, value) in &object.0 {
            let value = if value_is_secret && key.eq_ignore_ascii_case("value") {
                self.hidden(secrets::MASK.into())
            } else {
                self.value(key, value.get(), depth + 1)
            };
            kept.insert(mask(key).into_owned(), value);
        }
        kept.into()
    }

    fn hidden(&mut self, stand_in: String) -> Value {
        self.masked = true;
        stand_in.into()
    }

    fn text(key: &str, text: &str) -> String {
        let is_command = tools::COMMANDS.contains(&key) || key == "commands";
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
