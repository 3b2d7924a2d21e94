//! Checks around the parser, which recurses without a limit and accepts some text that bash does not.

use std::ops::Range;

use crate::limits;

/// Why text cannot be taken as the parser reads it.
pub(super) enum Fault {
    /// It must not reach the parser at all.
    Limit(Limit),
    /// The parser may read it otherwise than a shell does.
    Misread(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Limit {
    Depth,
    Operators,
}

impl Limit {
    pub(super) fn message(self) -> &'static str {
        match self {
            Self::Depth => "the command is nested more than 32 levels deep",
            Self::Operators => "the command has more than 2,000 operators",
        }
    }
}

type Scan = Result<(), Limit>;

/// Refuses text that is too deep or too long to parse, or that the parser is known to misread.
pub(super) fn check(text: &str) -> Result<(), Fault> {
    let has = |a, b, c| memchr::memchr3(a, b, c, text.as_bytes()).is_some();
    if text.len() < 200 && !has(b'(', b')', b'{') && !has(b'&', b'<', b'<') {
        return Ok(());
    }
    let mut scanner = Scanner::new(text, 0);
    scanner.code(0, Until::End).map_err(Fault::Limit)?;
    match scanner.misread {
        Some(why) => Err(Fault::Misread(why)),
        None if scanner.unclosed => Err(Fault::Misread("a syntax error: a quote or a bracket is not closed")),
        None => Ok(()),
    }
}

/// The bodies of the here-documents in a command.
pub(crate) fn here_documents(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner::new(text, 0);
    scanner.separator_limit = usize::MAX;
    // Past the depth limit, the bodies found so far are still right.
    let _ = scanner.code(0, Until::End);
    scanner.bodies
}

/// Whether text is between double quotes, where a single quote is an ordinary character.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Unquoted,
    Quoted,
}

/// Where a list of commands ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Until {
    End,
    Parenthesis,
}

/// What a backslash does inside a quote.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    Literal,
    Escapes,
}

/// Where the quote or expansion that starts at `start` ends, if it does.
pub(super) fn end_of(text: &str, start: usize, quoting: Quoting) -> Option<usize> {
    let mut scanner = Scanner::new(text, start);
    match text.as_bytes().get(start..)? {
        [b'<' | b'>', b'(', ..] => {
            scanner.at += 2;
            scanner.code(1, Until::Parenthesis).ok()?;
        }
        [b'(', ..] => {
            scanner.at += 1;
            scanner.balanced(1, b'(', b')', Quoting::Unquoted).ok()?;
        }
        _ => scanner.piece(0, quoting).ok()?,
    }
    (!scanner.unclosed).then_some(scanner.at.min(text.len()))
}

struct Document {
    delimiter: Vec<u8>,
    strip_tabs: bool,
    quoted: bool,
}

/// How far the head of a `case` or one of its arms has come. A `)` is in place only after a pattern.
#[derive(Clone, Copy, PartialEq)]
enum Arm {
    Outside,
    BeforeWord,
    BeforeIn,
    BeforePattern,
    AfterPattern,
}

/// Follows quotes, brackets and here-documents, and no more of the grammar than that.
struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    separators: usize,
    separator_limit: usize,
    pending: Vec<Document>,
    bodies: Vec<Range<usize>>,
    unclosed: bool,
    misread: Option<&'static str>,
}

const fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, at: usize) -> Self {
        Self {
            bytes: text.as_bytes(),
            at,
            separators: 0,
            separator_limit: 2 * limits::CHAIN,
            pending: Vec::new(),
            bodies: Vec::new(),
            unclosed: false,
            misread: None,
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Scans commands, up to and including their end.
    fn code(&mut self, depth: usize, until: Until) -> Scan {
        let inside = until == Until::Parenthesis;
        let mut compounds = 0usize;
        let mut cases = 0usize;
        let mut starts_command = true;
        let mut arm = Arm::Outside;
        let documents = self.bodies.len();
        loop {
            if depth + compounds > limits::NESTING {
                return Err(Limit::Depth);
            }
            if self.separators > self.separator_limit {
                return Err(Limit::Operators);
            }
            match self.rest() {
                [] => {
                    self.unclosed |= inside;
                    return Ok(());
                }
                [b' ' | b'\t', ..] => self.at += 1,
                [b'\\', b'\n', ..] => self.at += 2,
                rest @ [b'#', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b')', ..] => {
                    self.at += 1;
                    if inside && cases == 0 {
                        return Ok(());
                    }
                    if std::mem::replace(&mut arm, Arm::Outside) != Arm::AfterPattern {
                        self.misread = Some("a syntax error: a `)` closes nothing");
                    }
                    starts_command = true;
                }
                [b'(', next, ..] if *next == b'(' => {
                    self.at += 1;
                    self.balanced(depth + compounds + 1, b'(', b')', Quoting::Unquoted)?;
                }
                [b'(', ..] => {
                    self.at += 1;
                    self.code(depth + compounds + 1, Until::Parenthesis)?;
                    starts_command = true;
                    arm = Arm::Outside;
                }
                [b'<', b'<', b'<', ..] => self.at += 3,
                [b'<', b'<', ..] => self.document(),
                [b'<' | b'>', b'&', ..] => self.at += 2,
                [b'<' | b'>', ..] => self.at += 1,
                [b'&', b'&', ..] | [b'|', b'|', ..] => {
                    self.at += 2;
                    self.separators += 2;
                    starts_command = true;
                }
                [byte @ (b'\n' | b';' | b'&' | b'|'), rest @ ..] => {
                    let next = rest.iter().position(|byte| !matches!(byte, b' ' | b'\t')).map(|at| &rest[at..]);
                    if *byte == b'&' && next.is_some_and(|next| next.starts_with(b";") && !next.starts_with(b";;")) {
                        self.misread = Some("a syntax error: `&` is followed by `;`");
                    }
                    arm = match (byte, arm) {
                        (b';', _) if matches!(rest.first(), Some(b';' | b'&')) => Arm::BeforePattern,
                        (b'|', Arm::AfterPattern) => Arm::BeforePattern,
                        (b'|', Arm::BeforePattern) => Arm::Outside,
                        _ => arm,
                    };
                    // Bash 5.2 loses this `;`, and runs the two commands as one.
                    if inside && *byte == b';' && self.bodies.len() > documents {
                        self.misread = Some("a `;` follows a here-document within parentheses");
                    }
                    // Lines at the top are parsed one by one, so they make no chain.
                    let chains = !starts_command && (*byte != b'\n' || depth + compounds > 0);
                    self.at += 1;
                    self.separators += 2 * usize::from(chains);
                    starts_command = true;
                    if *byte == b'\n' {
                        self.bodies();
                    }
                }
                _ => {
                    let start = self.at;
                    let mut brackets = 0usize;
                    while let Some(&byte) = self.rest().first().filter(|&&byte| !ends_word(byte)) {
                        brackets = (brackets + usize::from(matches!(byte, b'{' | b'[')))
                            .saturating_sub(usize::from(matches!(byte, b'}' | b']')));
                        if brackets > limits::NESTING {
                            return Err(Limit::Depth);
                        }
                        self.piece(depth + compounds, Quoting::Unquoted)?;
                    }
                    let word = self.bytes.get(start..self.at).filter(|_| starts_command).unwrap_or_default();
                    match word {
                        b"if" | b"while" | b"until" | b"for" | b"select" | b"case" | b"{" => compounds += 1,
                        b"fi" | b"done" | b"esac" | b"}" => compounds = compounds.saturating_sub(1),
                        b"time" | b"coproc" | b"function" => self.separators += 2,
                        _ => self.separators += 2 * usize::from(self.bytes.get(start..self.at) == Some(b"!")),
                    }
                    arm = match (arm, word) {
                        (Arm::Outside, b"case") => Arm::BeforeWord,
                        (Arm::BeforeWord, _) => Arm::BeforeIn,
                        (Arm::BeforeIn, _) => Arm::BeforePattern,
                        (Arm::BeforePattern, word) if word != b"esac" => Arm::AfterPattern,
                        _ => Arm::Outside,
                    };
                    cases = (cases + usize::from(word == b"case")).saturating_sub(usize::from(word == b"esac"));
                    starts_command = matches!(
                        word,
                        b"if" | b"while" | b"until" | b"{" | b"then" | b"do" | b"else" | b"elif" | b"!" | b"time"
                    );
                }
            }
        }
    }

    /// Scans one character, escape, quote or expansion.
    fn piece(&mut self, depth: usize, quoting: Quoting) -> Scan {
        let rest = self.rest();
        self.at += 1;
        match rest {
            [b'\\', ..] | [b'$', b'$', ..] => self.at += 1,
            [b'\'', ..] if quoting == Quoting::Unquoted => self.skip_to(b'\'', Backslash::Literal),
            [b'`', ..] => self.skip_to(b'`', Backslash::Escapes),
            [b'"', ..] => return self.balanced(depth, b'"', b'"', Quoting::Quoted),
            [b'$', b'\'', ..] if quoting == Quoting::Unquoted => {
                self.at += 1;
                self.skip_to(b'\'', Backslash::Escapes);
            }
            [b'$', open @ (b'(' | b'{' | b'['), next @ ..] => {
                self.at += 1;
                return match (open, next) {
                    (b'(', [b'(', ..]) => self.balanced(depth + 1, b'(', b')', Quoting::Unquoted),
                    (b'(', _) => self.code(depth + 1, Until::Parenthesis),
                    (b'[', _) => self.balanced(depth + 1, b'[', b']', Quoting::Unquoted),
                    _ => self.balanced(depth + 1, b'}', b'}', Quoting::Unquoted),
                };
            }
            _ => {}
        }
        Ok(())
    }

    fn skip_to(&mut self, close: u8, backslash: Backslash) {
        while let Some(&byte) = self.rest().first() {
            self.at += 1 + usize::from(backslash == Backslash::Escapes && byte == b'\\');
            if byte == close {
                return;
            }
        }
        self.unclosed = true;
    }

    fn balanced(&mut self, depth: usize, open: u8, close: u8, quoting: Quoting) -> Scan {
        let mut level = 0;
        while let Some(&byte) = self.rest().first() {
            if depth + level > limits::NESTING + 1 {
                return Err(Limit::Depth);
            }
            if byte == close {
                self.at += 1;
                if level == 1 && self.rest().starts_with(b"\\\n") {
                    self.misread = Some("a line continuation splits an operator");
                }
                let Some(outer) = level.checked_sub(1) else { return Ok(()) };
                level = outer;
            } else {
                level += usize::from(byte == open);
                // Each operator of an arithmetic expression makes the parser's tree deeper.
                self.separators += 2 * usize::from(open != close && byte.is_ascii_punctuation());
                if self.separators > self.separator_limit {
                    return Err(Limit::Operators);
                }
                self.piece(depth + level, quoting)?;
            }
        }
        self.unclosed = true;
        Ok(())
    }

    /// Notes a here-document, whose body starts on the next line.
    fn document(&mut self) {
        let strip_tabs = self.rest().starts_with(b"<<-");
        self.at += 2 + usize::from(strip_tabs);
        self.at += self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let mut delimiter = Vec::new();
        let mut quoted = false;
        let mut quote = None;
        while let Some(&byte) = self.rest().first().filter(|&&byte| quote.is_some() || !ends_word(byte)) {
            self.at += 1;
            let escapes_letter = quote.is_none() && self.rest().first().is_some_and(u8::is_ascii_alphanumeric);
            match byte {
                b'\'' | b'"' if quote.is_none() => {
                    quote = Some(byte);
                    quoted = true;
                }
                _ if quote == Some(byte) => quote = None,
                b'\\' if escapes_letter => quoted = true,
                b'\\' | b'$' | b'`' | b'\n' | b'\'' | b'"' => {
                    self.misread = Some("a here-document has an odd delimiter")
                }
                _ => delimiter.push(byte),
            }
        }
        if delimiter.is_empty() || !quoted && delimiter.starts_with(b"#") {
            self.misread = Some("a here-document has no delimiter");
        }
        self.pending.push(Document { delimiter, strip_tabs, quoted });
    }

    fn bodies(&mut self) {
        for Document { delimiter, strip_tabs, quoted } in std::mem::take(&mut self.pending) {
            let start = self.at;
            let mut joined = Vec::new();
            let mut continued = false;
            let end = loop {
                let rest = self.rest();
                if rest.is_empty() {
                    break self.bytes.len();
                }
                let line_start = self.at;
                let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
                self.at += line.len() + 1;
                let line = &line[line.iter().take_while(|&&byte| strip_tabs && byte == b'\t').count()..];
                if line == delimiter && !continued {
                    break line_start;
                }
                let continues = !quoted && line.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
                if continued || continues {
                    joined.extend(&line[..line.len() - usize::from(continues)]);
                }
                // Shells and the parser disagree on whether such a line ends the document.
                let nearly = |line: &[u8]| {
                    line.strip_prefix(&delimiter[..]).is_some_and(|rest| matches!(rest.trim_ascii(), [] | [b')', ..]))
                };
                if nearly(line) || nearly(&joined) {
                    self.misread = Some("a line of a here-document is nearly its delimiter");
                }
                if !continues {
                    joined.clear();
                }
                continued = continues;
            };
            self.bodies.push(start.min(end)..end);
        }
    }
}
