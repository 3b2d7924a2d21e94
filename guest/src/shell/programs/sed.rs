//! sed, whose scripts can read files, write them and run commands.

use crate::invocation::Invocation;
use crate::invocation::table::Role;
use crate::shell::{Reader, UNKNOWN};
use crate::wild;
use crate::wit::{Access, Reach};

impl Reader<'_> {
    pub(super) fn sed(&mut self, run: &Invocation) {
        let mut operands = run.own_operands().peekable();
        // On macOS `-i` takes the next word, and that is mostly empty.
        operands.next_if(|word| word.is_empty() && run.has("-i"));
        let mut pieces: Vec<&str> = run.values("-e").collect();
        if run.has("-f") {
            self.unknown("sed runs a script from a file");
        } else if pieces.is_empty() {
            pieces.extend(operands.next());
        }
        let joined;
        let text = match pieces[..] {
            [only] => only,
            _ => {
                joined = pieces.join("\n");
                &joined
            }
        };
        // A glob that matches no file stays as it is.
        let shown = if wild::is_exact(text) || text.contains([wild::ANY, wild::SPLIT, wild::DIGITS]) {
            text.into()
        } else {
            wild::show(text)
        };
        let mut script = Script { rest: &shown, files: Vec::new(), commands: Vec::new() };
        let is_read = script.read().is_some();
        for (access, path) in script.files {
            self.path(access, path, Reach::One);
        }
        for command in &script.commands {
            self.handed_to_shell(command);
        }
        if !script.commands.is_empty() {
            self.unknown("the sed script runs commands");
        } else if wild::is_unknown(text) || text.starts_with([wild::STAR, wild::NAME]) {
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
                let backup =
                    if suffix.contains(['*', '/', wild::STAR]) { UNKNOWN.into() } else { [file, suffix].concat() };
                self.path(Access::Write, &backup, Reach::One);
            }
        }
    }
}

/// A reader of GNU sed's grammar, which keeps only the effects.
struct Script<'a> {
    rest: &'a str,
    files: Vec<(Access, &'a str)>,
    commands: Vec<&'a str>,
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

    fn line(&mut self) -> &'a str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        line.trim_start_matches([' ', '\t'])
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
                    self.delimited(mark, false)?;
                    self.delimited(mark, false)?;
                }
                'q' | 'Q' | 'l' | 'L' => {
                    self.skip(|byte| byte.is_ascii_digit() || byte == b' ' || byte == wild::DIGITS as u8)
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
                    || byte == wild::DIGITS as u8
            });
            if !self.rest.starts_with(['/', '\\']) {
                return Some(());
            }
            let first = self.next()?;
            let mark = if first == '/' { first } else { self.next()? };
            self.delimited(mark, true)?;
            self.skip(|byte| matches!(byte, b'I' | b'M'));
        }
    }

    fn substitution(&mut self) -> Option<()> {
        let mark = self.next()?;
        self.delimited(mark, true)?;
        self.delimited(mark, false)?;
        loop {
            self.skip(|byte| byte.is_ascii_digit() || b"gpiImM \t".contains(&byte));
            match self.rest.as_bytes().first() {
                Some(b'e') => self.commands.push(""),
                Some(b'w') => return Some(()),
                None | Some(b';' | b'\n' | b'}' | b'#' | b'\r') => return Some(()),
                Some(_) => return None,
            }
            self.next();
        }
    }

    /// Skips to the end of a pattern or a replacement.
    fn delimited(&mut self, mark: char, is_regex: bool) -> Option<()> {
        loop {
            match self.next()? {
                c if c == mark => return Some(()),
                '\\' => drop(self.next()?),
                '\n' => return None,
                '[' if is_regex => self.class()?,
                _ => {}
            }
        }
    }

    fn class(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix('^').unwrap_or(self.rest);
        self.rest = self.rest.strip_prefix(']').unwrap_or(self.rest);
        loop {
            match self.next()? {
                ']' => return Some(()),
                '\n' => return None,
                '[' if self.rest.starts_with([':', '.', '=']) => {
                    let close = [&self.rest[..1], "]"].concat();
                    self.rest = self.rest[1..].split_once(&close)?.1;
                }
                _ => {}
            }
        }
    }
}
