//! Expands words: quotes, `~`, substitutions, splitting and globs.

use rable::ast::{Node, NodeKind};

use super::guard::Quoting;
use super::{Reader, Stream, braces, files, guard, parsed, quotes};
use crate::path::file_name;
use crate::wild::Symbol::{Char, Wild};
use crate::wild::Wildcard::{Any, Close, Deep, Digits, Name, One, Open, Split, Star};
use crate::wild::{DEEP, NAME, SLASH, SPLIT, Symbol, UNKNOWN, WildStr, WildString, Wildcard};

/// Where text stands, which decides what is special in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// An unquoted word of a command.
    Word,
    /// Unquoted, in a place where the parser has not checked for spaces and operators.
    Loose,
    Quoted,
    Document,
}

impl Place {
    pub(super) fn is_quoted(self) -> bool {
        matches!(self, Self::Quoted | Self::Document)
    }

    fn quoting(self) -> Quoting {
        if self.is_quoted() { Quoting::Quoted } else { Quoting::Unquoted }
    }
}

/// Collects the words that an expansion gives.
pub(super) struct Fields<'a> {
    done: &'a mut Vec<WildString>,
    word: WildString,
    /// An empty word counts only if it had quotes.
    started: bool,
    /// Whether results are split and globbed, as they are not in an assignment.
    pub(super) splits: bool,
    globs: bool,
    /// Where the word has its first backslash from an unquoted value. In a glob, that escapes what follows.
    backslash_at: Option<usize>,
    /// More of the word follows the expansion that is being read.
    goes_on: bool,
    star: Wildcard,
}

impl Fields<'_> {
    pub(super) fn quoted(&mut self, text: &WildStr) {
        self.word.push_text(text);
        self.started = true;
    }

    fn unquoted(&mut self, c: char) {
        let wildcard = match c {
            '*' if self.splits => self.star,
            '?' if self.splits => One,
            '[' if self.splits => Open,
            ']' if self.splits && self.globs => Close,
            _ => return self.word.push(c),
        };
        self.globs = true;
        self.word.push(wildcard);
    }

    /// Adds the result of an expansion.
    pub(super) fn value(&mut self, text: &WildStr, place: Place) {
        if place.is_quoted() || !self.splits {
            return if text.has(Split) { self.quoted(&text.replace(SPLIT, UNKNOWN)) } else { self.quoted(text) };
        }
        for symbol in text.symbols() {
            match symbol {
                Char(' ' | '\t' | '\n') => self.end(),
                Char('\\') => {
                    self.backslash_at.get_or_insert(self.word.len());
                    self.word.push('\\');
                }
                Char(c) => self.unquoted(c),
                Wild(Any) => self.word.push(Split),
                Wild(wildcard) => self.word.push(wildcard),
            }
        }
    }

    /// Takes back the empty word of a `"$@"` that has no items.
    pub(super) fn unstart(&mut self) {
        self.started = false;
    }

    pub(super) fn end(&mut self) {
        let mut word = std::mem::take(&mut self.word);
        let backslash_at = self.backslash_at.take();
        if std::mem::take(&mut self.globs) {
            if let Some(at) = backslash_at {
                word.truncate(at);
                word.push(Split);
            }
            word = finish_glob(&word, self.star);
        }
        if std::mem::take(&mut self.started) || !word.is_empty() {
            self.done.push(word);
        }
    }
}

/// Turns brackets that make no class back into text, and `**` into any number of folders.
fn finish_glob(word: &WildStr, star: Wildcard) -> WildString {
    let any_folders = WildString::concat([DEEP, SLASH, star.text()]);
    let segment = |segment: &WildStr| {
        if segment.symbols().eq([Wild(star); 2]) {
            return any_folders.clone();
        }
        let symbols: Vec<Symbol> = segment.symbols().collect();
        let open = symbols.iter().position(|symbol| *symbol == Wild(Open));
        let close = symbols.iter().rposition(|symbol| *symbol == Wild(Close));
        let class = open.zip(close).filter(|(open, close)| open + 1 < *close);
        let finished = symbols.into_iter().enumerate().map(|(at, symbol)| match symbol {
            Wild(Open) if class.is_none_or(|(open, _)| open != at) => Char('['),
            Wild(Close) if class.is_none_or(|(_, close)| close != at) => Char(']'),
            _ => symbol,
        });
        let segment: WildString = finished.collect();
        if star == Name && segment.starts_with_any(&[One, Open]) {
            WildString::concat([NAME, &segment])
        } else {
            segment
        }
    };
    let joined = WildString::join(word.split('/').map(segment), '/');
    if !joined.has(Deep) {
        return joined;
    }
    joined.replace(&WildString::concat([&any_folders, SLASH]), &WildString::concat([DEEP, SLASH]))
}

fn is_special(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut rest = b"'\"\\$`*?[]{~()<>;&| \t\n".as_slice();
        while let [byte, tail @ ..] = rest {
            table[*byte as usize] = true;
            rest = tail;
        }
        table
    };
    TABLE[byte as usize]
}

/// The word's value, if that is its text with at most the outer quotes removed.
fn unexpanded(raw: &WildStr) -> Option<&WildStr> {
    match raw.as_bytes() {
        [b'\'', inner @ .., b'\''] if memchr::memchr(b'\'', inner).is_none() => Some(&raw[1..raw.len() - 1]),
        [b'"', inner @ .., b'"']
            if memchr::memchr3(b'\\', b'$', b'`', inner).or(memchr::memchr(b'"', inner)).is_none() =>
        {
            Some(&raw[1..raw.len() - 1])
        }
        bytes => (!bytes.is_empty() && !bytes.iter().any(|&byte| is_special(byte))).then_some(raw),
    }
}

impl Reader<'_> {
    pub(super) fn raw<'n>(&mut self, node: &'n Node) -> &'n WildStr {
        match &node.kind {
            NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } if !value.is_empty() => parsed(value),
            _ => {
                self.unknown("a syntax error: a word is missing");
                UNKNOWN
            }
        }
    }

    pub(super) fn words(&mut self, nodes: &[Node]) -> Vec<WildString> {
        let mut words = Vec::with_capacity(nodes.len());
        for node in nodes {
            let raw = self.raw(node);
            self.expand_into(raw, &mut words);
        }
        words
    }

    pub(super) fn expand_fields(&mut self, raw: &WildStr) -> Vec<WildString> {
        let mut words = Vec::new();
        self.expand_into(raw, &mut words);
        words
    }

    pub(super) fn expand_into(&mut self, raw: &WildStr, words: &mut Vec<WildString>) {
        if !self.spend(raw.len() + 8) {
            return;
        }
        if let Some(text) = unexpanded(raw) {
            return words.push(text.into());
        }
        let alternatives = raw.contains('{').then(|| braces::expand(raw));
        let star = if self.state.scope.dot_glob { Name } else { Star };
        let mut fields = Fields {
            done: words,
            word: WildString::default(),
            started: false,
            splits: true,
            globs: false,
            backslash_at: None,
            goes_on: false,
            star,
        };
        match alternatives {
            None => self.word(raw, &mut fields),
            Some(None) => self.unknown("a brace expansion gives more than 1,024 words"),
            Some(Some(alternatives)) => {
                for raw in alternatives {
                    self.spend(raw.len() + 8);
                    self.word(&raw, &mut fields);
                }
            }
        }
    }

    fn word(&mut self, raw: &WildStr, fields: &mut Fields) {
        // Bash also expands `~` after the `=` of a word that looks like an assignment.
        let name = raw.find("=~").filter(|&at| super::variables::is_name(&raw[..at])).map_or(0, |at| at + 1);
        fields.word.push_text(&raw[..name]);
        let rest = self.tilde(&raw[name..], fields);
        self.text(rest, Place::Word, fields);
        self.may_lack_word |= fields.globs && self.state.scope.null_glob;
        if self.state.scope.fail_glob {
            self.may_abort_line();
        }
        fields.end();
    }

    /// Expands a word that is neither split nor globbed.
    pub(super) fn one_word(&mut self, node: &Node) -> WildString {
        let raw = self.raw(node);
        self.expand_one(raw, Place::Word)
    }

    pub(super) fn expand_one(&mut self, raw: &WildStr, place: Place) -> WildString {
        let mut words = Vec::new();
        let mut fields = Fields {
            done: &mut words,
            word: WildString::default(),
            started: true,
            splits: false,
            globs: false,
            backslash_at: None,
            goes_on: false,
            star: Star,
        };
        if self.spend(raw.len()) {
            let rest = if place.is_quoted() { raw } else { self.tilde(raw, &mut fields) };
            self.text(rest, place, &mut fields);
        }
        fields.word
    }

    /// Expands a leading `~`, and gives the rest.
    pub(super) fn tilde<'t>(&mut self, raw: &'t WildStr, fields: &mut Fields) -> &'t WildStr {
        let Some(rest) = raw.strip_prefix("~") else { return raw };
        let (user, after) = rest.split_at(rest.find(['/', ':']).unwrap_or(rest.len()));
        let home = self.context.home();
        let folder = match user.as_str() {
            _ if user.bytes().any(is_special) => return raw,
            "" => self.scalar("HOME"),
            "+" => self.scalar("PWD"),
            "-" => self.scalar("OLDPWD"),
            _ if file_name(home) == user => home.into(),
            _ => UNKNOWN.into(),
        };
        fields.value(&folder, Place::Quoted);
        after
    }

    pub(super) fn text(&mut self, text: &WildStr, place: Place, fields: &mut Fields) {
        let bytes = text.as_bytes();
        let mut at = 0;
        while at < bytes.len() && !self.stopped {
            let ordinary = match place.is_quoted() {
                true => memchr::memchr3(b'\\', b'$', b'`', &bytes[at..]),
                false => bytes[at..].iter().position(|&byte| is_special(byte)),
            };
            let ordinary = ordinary.unwrap_or(bytes.len() - at);
            fields.word.push_text(&text[at..at + ordinary]);
            at += ordinary;
            at = match &bytes[at..] {
                [] => return,
                [b'\\', ..] => escape(text, at, place, fields),
                [b'$', b'\'' | b'"', ..] if place.is_quoted() => {
                    fields.word.push('$');
                    at + 1
                }
                [b'$', b'"', ..] => at + 1,
                [b'$', b'\'' | b'(' | b'{' | b'[', ..] | [b'\'' | b'"' | b'`', ..] | [b'<' | b'>', b'(', ..] => {
                    let Some(end) = guard::end_of(text, at, place.quoting()) else {
                        fields.word.push(Split);
                        return self.unknown("a quote or substitution has no end that callgate can find");
                    };
                    self.spend(end - at);
                    fields.goes_on = end < bytes.len();
                    self.enclosed(&text[at..end], place, fields);
                    end
                }
                [b'$', ..] => at + 1 + self.short_parameter(&text[at + 1..], place, fields),
                [byte, ..] => {
                    if place == Place::Word && b"()<>;&| \t\n".contains(byte) {
                        self.unknown("a word holds an operator or a pattern that callgate does not read");
                    }
                    fields.unquoted(char::from(*byte));
                    at + 1
                }
            };
        }
    }

    /// Expands one quote or bracketed expansion.
    fn enclosed(&mut self, text: &WildStr, place: Place, fields: &mut Fields) {
        let inner = |open: usize| text.part(|text| text.get(open..text.len() - 1).unwrap_or_default());
        match text.as_bytes() {
            [b'\'', ..] => fields.quoted(inner(1)),
            [b'"', ..] => {
                fields.started = true;
                self.text(inner(1), Place::Quoted, fields);
            }
            [b'`', ..] => self.substitute(&quotes::backticks(inner(1), place), place, fields),
            [b'$', b'\'', ..] => fields.quoted(&quotes::ansi_c(inner(2))),
            [b'$', b'{', ..] => self.nested(|reader| reader.parameter(inner(2), place, fields)),
            [b'$', b'[', ..] => {
                self.nested(|reader| reader.arithmetic_in_word(inner(2)));
                fields.word.push(Digits);
            }
            [b'$', b'(', b'(', ..] if guard::end_of(text, 2, Quoting::Unquoted) == Some(text.len() - 1) => {
                self.nested(|reader| reader.arithmetic_in_word(&text[3..text.len() - 2]));
                fields.word.push(Digits);
            }
            [b'$', ..] => self.substitute(inner(2), place, fields),
            [direction, ..] => {
                self.subshell(|reader| {
                    if *direction == b'>' {
                        reader.input = Stream::Unknown;
                    }
                    reader.nested(|reader| reader.script(inner(2)));
                });
                fields.quoted(files::PIPE);
            }
            [] => {}
        }
    }

    fn substitute(&mut self, command: &WildStr, place: Place, fields: &mut Fields) {
        self.output = Stream::Unknown;
        let outer_secret = self.secret.clone().filter(|secret| secret.is_fresh);
        let may_lack_word = self.may_lack_word;
        self.capturing(true, |reader| reader.subshell(|reader| reader.nested(|reader| reader.script(command))));
        self.may_lack_word = may_lack_word;
        self.secret = outer_secret.or(self.secret.take());
        self.piped_secret = None;
        match std::mem::replace(&mut self.output, Stream::Unknown) {
            Stream::Word(word) => self.insert(&word, place, fields),
            // It is taken to hold no space, and to be no folder at the top.
            Stream::Folder if self.state.variable("IFS").is_none() => {
                fields.quoted(&WildString::concat([SLASH, UNKNOWN, SLASH, UNKNOWN]))
            }
            // If nothing is found, `$(find a)/*` is `/*`.
            Stream::Paths(_) if fields.word.is_empty() && fields.goes_on => fields.value(UNKNOWN, place),
            Stream::Paths(paths) if !place.is_quoted() && fields.splits => {
                self.may_lack_word |= fields.word.is_empty();
                for (index, path) in paths.iter().enumerate() {
                    if index > 0 {
                        fields.end();
                    }
                    self.insert(path, place, fields);
                }
            }
            _ => fields.value(UNKNOWN, place),
        }
    }

    /// Adds a value, which is split in unknown places once `IFS` has been set.
    pub(super) fn insert(&mut self, value: &WildStr, place: Place, fields: &mut Fields) {
        let resplit = !place.is_quoted() && fields.splits && self.state.variable("IFS").is_some();
        if self.spend(value.len()) {
            fields.value(if resplit { UNKNOWN } else { value }, place);
        }
    }
}

/// Reads the backslash at `at`, and gives the position after what it escapes.
fn escape(text: &WildStr, at: usize, place: Place, fields: &mut Fields) -> usize {
    match text[at + 1..].chars().next() {
        Some('\n') => at + 2,
        Some(c) if !place.is_quoted() || matches!(c, '$' | '`' | '\\') || c == '"' && place == Place::Quoted => {
            let end = at + 1 + c.len_utf8();
            fields.word.push_text(&text[at + 1..end]);
            end
        }
        _ => {
            fields.word.push('\\');
            at + 1
        }
    }
}
