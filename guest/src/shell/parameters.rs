//! Expands `$name` and `${…}`.

use super::expand::{Fields, Place};
use super::state::is_number;
use super::{Reader, variables};
use crate::inquiry;
use crate::wild::Symbol::Wild;
use crate::wild::Wildcard::{Any, Digits, One, Open, Split, Star};
use crate::wild::{self, DIGITS, EMPTY, NAME, SPLIT, STAR, UNKNOWN, WildStr, WildString, plain};

/// How all the items of an array expand between double quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Items {
    Apart,
    Joined,
}

impl Items {
    fn named(sign: &str) -> Option<Self> {
        match sign {
            "@" => Some(Self::Apart),
            "*" => Some(Self::Joined),
            _ => None,
        }
    }
}

/// The length of the parameter's name at the start of the text.
fn name_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-', ..] => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

/// The same inside braces, where a number can have more than one digit.
fn braced_name_length(text: &str) -> usize {
    match text.bytes().take_while(u8::is_ascii_digit).count() {
        0 => name_length(text),
        digits => digits,
    }
}

fn users_temp() -> Option<WildString> {
    let folder = inquiry::variable("TMPDIR").filter(|folder| folder.starts_with('/'))?;
    Some(wild::literal(&folder).into_owned())
}

impl Reader<'_> {
    /// Expands the name after a `$`, and gives its length.
    pub(super) fn short_parameter(&mut self, text: &WildStr, place: Place, fields: &mut Fields) -> usize {
        let length = name_length(text);
        // A line continuation is removed first, so it can hide the rest of an expansion.
        if text[length..].starts_with("\\\n") && !text[length + 2..].starts_with([' ', '\t']) {
            self.unknown("a line continuation splits an expansion");
        }
        // zsh, which agents on macOS use, reads `$=x`, `$x[1]` and `$x:r` as expansions.
        let is_modified = match &text.as_bytes()[length..] {
            [b'=' | b'~' | b'^', next, ..] if length == 0 => next.is_ascii_alphabetic(),
            [b':', letter, ..] if length > 0 => b"aAcehlPqQrsgtu".contains(letter),
            rest => length > 0 && rest.starts_with(b"["),
        };
        self.use_value(&text[..length]);
        match text[..length].as_str() {
            _ if is_modified => {
                let modified = text.part(|text| text.trim_start_matches(['=', '~', '^']));
                self.use_value(&modified[..name_length(modified)]);
                fields.value(UNKNOWN, place);
                return length
                    + text[length..]
                        .bytes()
                        .take_while(|byte| byte.is_ascii_alphanumeric() || b"=~^:[],_-".contains(byte))
                        .count();
            }
            "" => fields.quoted(plain("$")),
            "@" => self.all_items("@", Items::Apart, place, fields),
            "*" => self.all_items("@", Items::Joined, place, fields),
            name if self.is_zsh_array(name) => fields.quoted(SPLIT),
            name => {
                let value = self.scalar(name);
                self.insert(&value, place, fields);
            }
        }
        length
    }

    pub(super) fn scalar(&self, name: &str) -> WildString {
        if let Ok(index) = name.parse::<usize>() {
            return index.checked_sub(1).map_or_else(|| self.item("0", 0), |index| self.item("@", index));
        }
        let scope = &self.state.scope;
        match name {
            // The shell sets these by itself, to text that the command chooses.
            "_" | "BASH_REMATCH" | "BASH_COMMAND" | "OPTARG" | "MAPFILE" => UNKNOWN.into(),
            // These are ordinary variables in `sh`, and some are in bash after `unset`.
            "LINENO" | "UID" | "PPID" | "BASHPID" if !self.holds_number(name) => UNKNOWN.into(),
            "?" | "#" | "$" | "!" | "RANDOM" | "SECONDS" | "LINENO" | "UID" | "PPID" | "BASHPID" => DIGITS.into(),
            _ if scope.variables.contains_key(name) => self.item(name, 0),
            "PIPESTATUS" => DIGITS.into(),
            "HOME" => self.context.home().into(),
            "TMPDIR" => users_temp().unwrap_or_else(|| UNKNOWN.into()),
            "PWD" if scope.other_folders.is_empty() => self.state.cwd.as_text().into(),
            "OLDPWD" => scope.previous_folder.as_deref().cloned().unwrap_or_else(|| UNKNOWN.into()),
            _ => UNKNOWN.into(),
        }
    }

    /// zsh gives all of an array for its bare name, where bash gives the first item.
    fn is_zsh_array(&self, name: &str) -> bool {
        let has_several = self.state.variable(name).is_some_and(|variable| variable.items.len() > 1);
        has_several && variables::is_name(name) && self.may_be_zsh()
    }

    fn item(&self, name: &str, index: usize) -> WildString {
        let Some(variable) = self.state.variable(name).filter(|variable| !variable.may_lack_items) else {
            return UNKNOWN.into();
        };
        let items = &variable.items;
        // A glob or split text before the item can stand for any number of items.
        let shifts = |item: &WildString| !item.is_exact_but_for(&[Any]);
        match items.get(index) {
            _ if items.iter().take(index).any(shifts) => UNKNOWN.into(),
            Some(item) if item.has(Split) => UNKNOWN.into(),
            item => item.cloned().unwrap_or_default(),
        }
    }

    fn all_items(&mut self, name: &str, form: Items, place: Place, fields: &mut Fields) {
        let items = self.state.variable(name).map_or_else(|| vec![SPLIT.into()], |variable| variable.items.clone());
        self.may_lack_word |= self.state.variable(name).is_some_and(|variable| variable.may_lack_items);
        if !(form == Items::Apart && place == Place::Quoted && fields.splits) {
            let joined =
                if self.state.variable("IFS").is_some() { UNKNOWN.into() } else { WildString::join(items, ' ') };
            return self.insert(&joined, place, fields);
        }
        if items.is_empty() {
            fields.unstart();
        }
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                fields.end();
            }
            if self.spend(item.len() + 8) {
                fields.quoted(item);
            }
        }
    }

    /// Expands the text between `${` and `}`.
    pub(super) fn parameter(&mut self, text: &WildStr, place: Place, fields: &mut Fields) {
        let counts = text.len() > 1 && text.starts_with('#') && braced_name_length(&text[1..]) > 0;
        let text = &text[usize::from(counts)..];
        let (name, mut rest) = text.split_at(braced_name_length(text));
        let name = name.as_str();
        let mut all = Items::named(name).map(|form| ("@", form));
        let mut value = self.scalar(name);
        if !counts && !rest.starts_with('[') && self.is_zsh_array(name) {
            self.expand_one(rest, Place::Document);
            return fields.quoted(SPLIT);
        }
        if let Some((index, after)) = rest.strip_prefix("[").and_then(|inner| inner.split_once(']')) {
            match index.parse() {
                // zsh counts from 1, and takes a character of what is no array.
                Ok(_) if self.state.variable(name).is_some() && self.may_be_zsh() => value = UNKNOWN.into(),
                Ok(index) if name != "PIPESTATUS" => value = self.item(name, index),
                _ if let Some(form) = Items::named(index) => all = Some((name, form)),
                _ => {
                    self.arithmetic_in_word(index);
                    value = if name == "PIPESTATUS" { value } else { UNKNOWN.into() };
                }
            }
            if after.starts_with('=') || after.starts_with(":=") {
                self.note_array(name);
            }
            rest = after;
        }
        if name.is_empty()
            || name == "!" && !rest.is_empty()
            || !(rest.is_empty() || rest.starts_with([':', '-', '=', '?', '+', '#', '%', '/', '^', ',']))
        {
            self.expand_one(rest, Place::Document);
            self.unknown("an indirect or transformed variable can run commands");
            return fields.value(UNKNOWN, place);
        }
        if !counts && !rest.starts_with('+') && !rest.starts_with(":+") {
            self.use_value(name);
        }
        match all {
            _ if counts && rest.is_empty() => fields.value(DIGITS, Place::Quoted),
            Some((name, form)) if rest.is_empty() => self.all_items(name, form, place, fields),
            Some(_) => {
                self.operate(name, UNKNOWN.into(), rest, place);
                fields.quoted(SPLIT);
            }
            None => {
                let value = self.operate(name, value, rest, place);
                self.insert(&value, place, fields);
            }
        }
    }

    /// Applies what follows a parameter's name.
    fn operate(&mut self, name: &str, value: WildString, operation: &WildStr, place: Place) -> WildString {
        let test = operation.strip_prefix(":").unwrap_or(operation);
        // `${x:}` is an error, and so is `${1:=x}`.
        if operation == ":" || test.starts_with('=') && !variables::is_name(name) {
            self.may_abort_line();
        }
        let Some(sign) = test.chars().next() else { return value };
        if operation.starts_with(':') && !"-=?+".contains(sign) {
            self.arithmetic_in_word(test);
            return UNKNOWN.into();
        }
        let word = &test[sign.len_utf8()..];
        let before = self.state.clone();
        // Between double quotes, single quotes here may not quote, so substitutions in them are read.
        let operand = self.expand_one(word, if place.is_quoted() { Place::Quoted } else { Place::Loose });
        self.merge(Some(before));
        let is_plain = !word.contains(['\'', '"', '\\', '*', '?', '[', '$', '`']);
        let is_known = value.symbols().any(|symbol| !matches!(symbol, Wild(Any | Split)));
        // A number or a name that a program prints is missing when the program fails.
        let may_be_empty = operation.starts_with(':') && (value == DIGITS || value == STAR);
        let is_set = is_known && !may_be_empty;
        match sign {
            '?' if is_known => value,
            '-' | '=' if is_set || is_known && stands_for(&value, &operand) => value,
            '-' if name == "TMPDIR" && word == "/tmp" && self.state.variable(name).is_none() => operand,
            '=' => {
                self.forget(name);
                UNKNOWN.into()
            }
            '+' if is_set && is_plain => operand,
            '%' | '#' => {
                trim(&value, word.as_str().strip_prefix(sign).unwrap_or(word), sign).unwrap_or_else(|| UNKNOWN.into())
            }
            _ => UNKNOWN.into(),
        }
    }
}

/// Whether any number, or any visible name, covers this default too.
fn stands_for(value: &WildStr, default: &WildStr) -> bool {
    let is_visible_name = default.is_exact() && !default.starts_with(['.', '-']) && !default.contains(['/', ' ']);
    is_number(default) || value == STAR && is_visible_name
}

/// `${value%suffix}` and `${value#prefix}`, for the patterns that are plain text.
fn trim(value: &WildStr, pattern: &str, sign: char) -> Option<WildString> {
    if pattern.is_empty() || !pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./_-".contains(&byte)) {
        return None;
    }
    let trimmed = if sign == '%' { without_suffix(value, pattern) } else { without_prefix(value, pattern) };
    trimmed.or_else(|| value.is_exact().then(|| value.into()))
}

/// A wildcard that comes to stand at the start of a name can match a dot there.
fn without_prefix(value: &WildStr, prefix: &str) -> Option<WildString> {
    let rest = value.strip_prefix(prefix)?;
    let name = rest.split('/').next()?;
    if prefix.ends_with('/') || name.is_exact_but_for(&[Any, Split, Digits]) {
        return Some(rest.into());
    }
    // With no letter of its own, what is left of the name can also be `..`, or nothing.
    if !name.without_classes().contains(char::is_alphanumeric) {
        return None;
    }
    let start = if rest.starts_with_any(&[Star, One, Open]) { NAME } else { EMPTY };
    Some(WildString::concat([start, rest]))
}

/// A star that comes to stand alone can be empty, so that text after it starts the name.
fn without_suffix(value: &WildStr, suffix: &str) -> Option<WildString> {
    let rest = value.strip_suffix(suffix)?;
    let name = rest.split('/').next_back()?;
    let may_be_empty = !name.is_empty() && name.symbols().all(|symbol| symbol == Wild(Star));
    if may_be_empty && !suffix.starts_with(['.', '/']) {
        return Some(WildString::concat([&rest[..rest.len() - name.len()], NAME]));
    }
    Some(rest.into())
}
