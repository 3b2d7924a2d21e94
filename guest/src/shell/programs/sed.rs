//! sed, whose scripts can read files, write them and run commands.

use crate::invocation::Invocation;
use crate::invocation::table::Role;
use crate::shell::Reader;
use crate::wild::Wildcard::{Any, Digits, Name, Split, Star};
use crate::wild::{self, EMPTY, UNKNOWN, WildStr, WildString};
use crate::wit::{Access, Reach};

impl Reader<'_> {
    pub(super) fn sed(&mut self, run: &Invocation) {
        let mut operands = run.own_operands().peekable();
        // On macOS `-i` takes the next word, and that is mostly empty.
        operands.next_if(|word| word.is_empty() && run.has("-i"));
        let mut pieces: Vec<&WildStr> = run.values("-e").collect();
        if run.has("-f") {
            self.unknown("sed runs a script from a file");
        } else if pieces.is_empty() {
            pieces.extend(operands.next());
        }
        let joined;
        let text = match pieces[..] {
            [only] => only,
            _ => {
                joined = WildString::join(pieces, '\n');
                &joined
            }
        };
        // A glob that matches no file stays as it is.
        let shown = text.show();
        let is_glob = !text.is_exact() && !text.has_any(&[Any, Split, Digits]);
        let rest = if is_glob { &wild::literal(&shown) } else { text };
        let mut script = Script { rest, files: Vec::new(), commands: Vec::new() };
        let is_read = script.read().is_some();
        for (access, path) in script.files {
            self.path(access, path, Reach::One);
        }
        for command in &script.commands {
            self.handed_to_shell(command);
        }
        if !script.commands.is_empty() {
            self.unknown("the sed script runs commands");
        } else if text.is_unknown() || text.starts_with_any(&[Star, Name]) {
            self.unknown("part of the sed script is not known, and could write files or run commands");
        } else if !is_read {
            self.unknown("the sed script has an error, or a form that callgate does not read");
        }
        let in_place = run.has_role(Role::InPlace);
        let suffix = run.values("-i").find(|suffix| !suffix.is_empty());
        for file in operands.filter(|file| *file != "-") {
            self.path(Access::Read, file, Reach::One);
            if in_place {
                self.path(Access::Write, file, Reach::One);
            }
            if let Some(suffix) = suffix {
                let is_pattern = suffix.contains(['*', '/']) || suffix.has(Star);
                let backup = if is_pattern { UNKNOWN.into() } else { WildString::concat([file, suffix]) };
                self.path(Access::Write, &backup, Reach::One);
            }
        }
    }
}

/// What stands between two delimiters. Only a regular expression has classes, which can hold one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Regex,
    Text,
}

/// A reader of GNU sed's grammar, which keeps only the effects.
struct Script<'a> {
    rest: &'a WildStr,
    files: Vec<(Access, &'a WildStr)>,
    commands: Vec<&'a WildStr>,
}

impl<'a> Script<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, skipped: impl Fn(u8) -> bool) {
        self.rest = &self.rest[self.rest.bytes().take_while(|&byte| skipped(byte)).count()..];
    }

    fn line(&mut self) -> &'a WildStr {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, EMPTY));
        self.rest = rest;
        line.part(|line| line.trim_start_matches([' ', '\t']))
    }

    /// `None` if sed would refuse the script.
    fn read(&mut self) -> Option<()> {
        loop {
            self.skip(|byte| byte == b';' || byte.is_ascii_whitespace());
            if self.rest.is_empty() {
                return Some(());
            }
            self.addresses()?;
            match self.next()? {
                '#' => drop(self.line()),
                'a' | 'i' | 'c' => {
                    while let Some(c) = self.next().filter(|&c| c != '\n') {
                        if c == '\\' {
                            self.next();
                        }
                    }
                }
                ':' | 'b' | 't' | 'T' | 'v' => {
                    self.skip(|byte| matches!(byte, b' ' | b'\t'));
                    self.skip(|byte| !matches!(byte, b';' | b'}') && !byte.is_ascii_whitespace());
                }
                'r' | 'R' => self.file(Access::Read),
                'w' | 'W' => self.file(Access::Write),
                'e' => {
                    let command = self.line();
                    self.commands.push(command);
                }
                's' => self.substitution()?,
                'y' => {
                    let mark = self.next()?;
                    self.delimited(mark, Part::Text)?;
                    self.delimited(mark, Part::Text)?;
                }
                'q' | 'Q' | 'l' | 'L' => {
                    self.skip(|byte| byte.is_ascii_digit() || byte == b' ' || Digits.is(byte.into()))
                }
                '{' | '}' | '=' | 'd' | 'D' | 'F' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' => {}
                _ => return None,
            }
        }
    }

    fn file(&mut self, access: Access) {
        let path = self.line();
        self.files.push((access, path));
    }

    fn addresses(&mut self) -> Option<()> {
        loop {
            self.skip(|byte| {
                byte.is_ascii_digit()
                    || matches!(byte, b',' | b'$' | b'+' | b'~' | b'!' | b' ' | b'\t')
                    || Digits.is(byte.into())
            });
            if !self.rest.starts_with(['/', '\\']) {
                return Some(());
            }
            let first = self.next()?;
            let mark = if first == '/' { first } else { self.next()? };
            self.delimited(mark, Part::Regex)?;
            self.skip(|byte| matches!(byte, b'I' | b'M'));
        }
    }

    fn substitution(&mut self) -> Option<()> {
        let mark = self.next()?;
        self.delimited(mark, Part::Regex)?;
        self.delimited(mark, Part::Text)?;
        loop {
            self.skip(|byte| byte.is_ascii_digit() || b"gpiImM \t".contains(&byte));
            match self.rest.as_bytes().first() {
                Some(b'e') => self.commands.push(EMPTY),
                Some(b'w') => return Some(()),
                None | Some(b';' | b'\n' | b'}' | b'#' | b'\r') => return Some(()),
                Some(_) => return None,
            }
            self.next();
        }
    }

    /// Skips to the end of a pattern or a replacement.
    fn delimited(&mut self, mark: char, part: Part) -> Option<()> {
        loop {
            match self.next()? {
                c if c == mark => return Some(()),
                '\\' => drop(self.next()?),
                '\n' => return None,
                '[' if part == Part::Regex => self.class()?,
                _ => {}
            }
        }
    }

    fn class(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix("^").unwrap_or(self.rest);
        self.rest = self.rest.strip_prefix("]").unwrap_or(self.rest);
        loop {
            match self.next()? {
                ']' => return Some(()),
                '\n' => return None,
                '[' if self.rest.starts_with([':', '.', '=']) => {
                    let close = [self.rest[..1].as_str(), "]"].concat();
                    self.rest = self.rest[1..].split_once_str(&close)?.1;
                }
                _ => {}
            }
        }
    }
}
