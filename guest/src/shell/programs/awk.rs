//! awk, whose programs can read files, write them and run commands.

use crate::invocation::{Gap, Invocation};
use crate::shell::secret_names::is_secret;
use crate::shell::{Reader, variables};
use crate::wild::Wildcard::{Digits, Split};
use crate::wild::{EMPTY, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a WildStr),
    /// A number or a regular expression.
    Value,
    Mark(&'a str),
}

impl Reader<'_> {
    pub(super) fn awk(&mut self, run: &Invocation) {
        let first = run.operands.first().map_or(run.words.len(), |operand| operand.at);
        let mut operands = run.words[first..].iter().map(WildString::as_text);
        let mut programs: Vec<&WildStr> = run.values("-e").collect();
        let in_place = run.values("-i").any(|library| library == "inplace");
        if run.has("-f")
            || run.has("-E")
            || run.has("-l")
            || run.has("-W")
            || run.values("-i").any(|library| library != "inplace")
        {
            self.unknown("awk runs a program from a file");
        } else if programs.is_empty() {
            programs.extend(operands.next());
        }
        for program in programs {
            self.awk_program(program);
        }
        let is_setting =
            |word: &WildStr| word.split_once('=').is_some_and(|(name, _)| variables::is_name(name)) && !word.has(Split);
        for file in operands.filter(|word| *word != "-" && !is_setting(word)) {
            self.path(Access::Read, file, Reach::One);
            if in_place {
                self.path(Access::Write, file, Reach::One);
            }
        }
    }

    fn awk_program(&mut self, program: &WildStr) {
        let Some(tokens) = tokens(program).filter(|_| !program.is_unknown()) else {
            return self.unknown("the awk program is not known, or has a form that callgate does not read");
        };
        let mut printing = None;
        let mut getting: Option<usize> = None;
        let mut level = 0usize;
        for (at, token) in tokens.iter().enumerate() {
            // A string is the whole of a name only if the statement ends after it.
            let literal = |at: usize| match (tokens.get(at), tokens.get(at + 1)) {
                (Some(Token::Text(text)), None | Some(Token::Mark(";" | "\n" | "}" | ")"))) if !text.contains('\\') => {
                    *text
                }
                _ => UNKNOWN,
            };
            match *token {
                Token::Name("print" | "printf") => printing = Some(level),
                Token::Name("getline") => getting = getting.or(Some(level)),
                Token::Mark("(") => level += 1,
                Token::Mark(")") => {
                    level = level.saturating_sub(1);
                    getting = getting.filter(|&opened_at| opened_at <= level);
                }
                Token::Mark(";" | "}") => {
                    printing = None;
                    getting = None;
                }
                Token::Mark("\n")
                    if at > 0
                        && !matches!(tokens[at - 1], Token::Mark("," | "&&" | "||" | "?" | ":" | "\n"))
                        && printing == Some(level) =>
                {
                    printing = None
                }
                Token::Mark(">" | ">>") if printing == Some(level) => {
                    self.path(Access::Write, literal(at + 1), Reach::One)
                }
                Token::Mark("<") if getting.is_some() => self.path(Access::Read, literal(at + 1), Reach::One),
                Token::Name("ENVIRON") => match (tokens.get(at + 2), tokens.get(at + 3)) {
                    (Some(Token::Text(name)), Some(Token::Mark("]"))) if !is_secret(name) && !name.contains('\\') => {}
                    _ => self.gaps.push(Gap::ShowsEnvironment),
                },
                Token::Name("ARGV" | "SYMTAB") => self.path(Access::Read, UNKNOWN, Reach::One),
                Token::Name("system") | Token::Mark("|" | "@") => {
                    self.unknown("the awk program runs commands");
                    let near =
                        [at.wrapping_sub(1), at + 1, at + 2].into_iter().find_map(|near| match tokens.get(near) {
                            Some(Token::Text(text))
                                if (near < at) == (tokens.get(at + 1) == Some(&Token::Name("getline"))) =>
                            {
                                Some(*text)
                            }
                            _ => None,
                        });
                    self.handed_to_shell(&near.unwrap_or(EMPTY).replace(plain("\\\""), plain("\"")));
                }
                _ => {}
            }
        }
        if program.contains("\"/inet") {
            self.unknown("the awk program can open network connections");
        }
    }
}

/// `None` if a string has no end, or awks could disagree on where a regular expression is.
fn tokens(program: &WildStr) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = program;
    let end_of = |text: &str, close: char| {
        let mut escaped = false;
        let mut class = false;
        let found = text.char_indices().skip(1).find(|&(_, c)| {
            let ends = !escaped && (c == close || c == '\n');
            class = !escaped && close == '/' && c == '[' || class && (escaped || c != ']');
            escaped = !escaped && c == '\\';
            ends
        });
        found.filter(|&(_, c)| c == close && !class).map(|(at, _)| at + 1)
    };
    while let Some(c) = rest.chars().next() {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let follows_value = match tokens.last() {
            Some(Token::Name(name)) => {
                !matches!(*name, "print" | "printf" | "return" | "in" | "case" | "else" | "do" | "exit")
            }
            Some(Token::Mark(mark)) => matches!(*mark, ")" | "]" | "++" | "--"),
            last => last.is_some(),
        };
        let length = match c {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest[1..].starts_with('\n') => 2,
            '"' => end_of(rest, '"')?,
            '/' if !follows_value => end_of(rest, '/')?,
            // If this starts a regular expression after all, a quote in it would hide what follows.
            '/' if !matches!(tokens.last(), Some(Token::Value))
                && end_of(rest, '/')
                    .is_some_and(|end| rest[..end].matches('"').count() % 2 == 1 || rest[..end].contains('#')) =>
            {
                return None;
            }
            _ if c.is_ascii_digit() => rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()),
            _ if in_name(c) => rest.find(|c| !in_name(c)).unwrap_or(rest.len()),
            _ if ["||", "&&", ">>", ">=", "<=", "++", "--"].iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => c.len_utf8(),
        };
        let (text, after) = rest.split_at(length);
        rest = after;
        tokens.push(match c {
            ' ' | '\t' | '#' | '\\' => continue,
            '"' => Token::Text(&text[1..length - 1]),
            _ if c.is_ascii_digit() || Digits.is(c) || c == '/' && length > 1 => Token::Value,
            _ if in_name(c) => Token::Name(text),
            _ => Token::Mark(text),
        });
    }
    Some(tokens)
}
