//! Finds secrets by their place in a command.

use std::ops::Range;

use super::names::names_secret;
use super::programs::{self, Part, Place, Row};
use super::words::{self, Command, Syntax, Word};

/// Programs that print their arguments, or a here-string.
const PRINTERS: [&str; 3] = ["echo", "printf", "cat"];
/// The endings of options with which any program reads a secret from its input.
const INPUT_OPTIONS: [&str; 6] =
    ["password-stdin", "token-stdin", "key-stdin", "--with-token", "--with-api-key", "--passphrase-fd"];
/// How many commands of a pipeline a printed secret is followed through.
const STAGES: usize = 4;
/// How many words of wrappers can come before the program that reads it.
const WRAPPER_WORDS: usize = 16;
/// Each name of a program starts another reading of the words after it, so their sum needs a limit.
const READINGS: usize = 4;
const SPARE_BYTES: usize = 64 << 10;

pub(super) struct Reader<'a> {
    text: &'a str,
    bytes_left: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, bytes_left: text.len().saturating_mul(READINGS).saturating_add(SPARE_BYTES) }
    }

    /// Adds the secrets of the command that this word starts, if it names a program that takes any.
    pub(super) fn read_from(&mut self, name: Range<usize>, secrets: &mut Vec<Range<usize>>) {
        let program = self.text.get(name.clone()).unwrap_or_default();
        let rows = programs::rows(program);
        let prints = PRINTERS.contains(&program);
        if rows.is_empty() && !prints {
            return;
        }
        if self.bytes_left == 0 {
            return secrets.push(name.end..self.text.len());
        }
        let Some(command) = self.command_after(name) else { return };
        let mut found = Vec::new();
        if prints && self.feeds_secret(&command) {
            found.extend(printed(program, &command));
        }
        if command.here_string.is_some() && reads_secret(rows, &command.words) {
            found.extend(command.here_string);
        }
        for row in rows {
            let Some(arguments) = arguments_for(row, &command.words) else { continue };
            for place in row.places {
                add_at(*place, row, arguments, &mut found);
            }
        }
        secrets.extend(found.into_iter().filter_map(Word::place_of_value));
    }

    fn command_after(&mut self, name: Range<usize>) -> Option<Command<'a>> {
        let bytes = self.text.as_bytes();
        let before = name.start.checked_sub(1).and_then(|at| bytes.get(at));
        match bytes.get(name.end..)? {
            [b' ' | b'\t', ..] => Some(self.command(name.end, Syntax::Shell)),
            [b'"' | b'\'', b',', ..] => Some(self.command(name.end + 1, Syntax::List)),
            [quote @ (b'"' | b'\''), b' ', ..] if before == Some(quote) => {
                Some(self.command(name.end + 1, Syntax::Shell))
            }
            _ => None,
        }
    }

    fn command(&mut self, from: usize, syntax: Syntax) -> Command<'a> {
        let command = words::read(self.text, from, syntax);
        self.bytes_left = self.bytes_left.saturating_sub(command.end - from);
        command
    }

    /// Whether a later command of the pipeline takes what this one prints for a secret.
    fn feeds_secret(&mut self, printer: &Command) -> bool {
        let mut pipe = printer.is_piped.then_some(printer.end);
        for _ in 0..STAGES {
            let Some(after_pipe) = pipe.and_then(|at| self.text.get(at + 1..)) else { break };
            let stage = self.command(self.text.len() - after_pipe.trim_ascii_start().len(), Syntax::Shell);
            // The program may come after a wrapper.
            let is_reader = |(at, word): (usize, &Word)| {
                let rows = programs::rows(word.text.rsplit('/').next().unwrap_or_default());
                !rows.is_empty() && reads_secret(rows, stage.words.get(at + 1..).unwrap_or_default())
            };
            if reads_secret(&[], &stage.words) || stage.words.iter().take(WRAPPER_WORDS).enumerate().any(is_reader) {
                return true;
            }
            pipe = stage.is_piped.then_some(stage.end);
        }
        false
    }
}

fn printed<'a>(program: &str, command: &Command<'a>) -> Vec<Word<'a>> {
    if program == "cat" {
        return Vec::from_iter(command.here_string);
    }
    let is_option = |word: &&Word| matches!(word.text, "-n" | "-e" | "-ne" | "-en" | "--");
    let mut printed: Vec<Word> = command.words.iter().skip_while(is_option).copied().collect();
    if program == "printf" && printed.len() > 1 {
        printed.remove(0);
    }
    printed
}

/// Whether the command takes its input for a secret.
fn reads_secret(rows: &[Row], words: &[Word]) -> bool {
    let says_so = |word: &Word| word.text.starts_with('-') && INPUT_OPTIONS.iter().any(|end| word.text.ends_with(end));
    let has_input = |row: &Row| row.places.contains(&Place::Input) && arguments_for(row, words).is_some();
    words.iter().any(says_so) || rows.iter().any(has_input)
}

/// The words after the row's subcommand, if the row is about this command.
fn arguments_for<'w, 'a>(row: &Row, words: &'w [Word<'a>]) -> Option<&'w [Word<'a>]> {
    let mut rest = words;
    for wanted in row.command.split_ascii_whitespace() {
        if wanted.starts_with('-') {
            words.iter().find(|word| wanted.split('|').any(|option| attached(**word, option, row).is_some()))?;
        } else {
            let at = rest.iter().position(|word| wanted.split('|').any(|name| name == word.text))?;
            rest = rest.get(at + 1..)?;
        }
    }
    Some(rest)
}

/// What follows the option in this word, if the word has the option.
fn attached<'a>(word: Word<'a>, option: &str, row: &Row) -> Option<Word<'a>> {
    if let [b'-', letter] = option.as_bytes() {
        let letters = word.text.strip_prefix('-')?.bytes();
        let flags = letters.take_while(|flag| flag != letter && row.flags.as_bytes().contains(flag)).count();
        word.text.as_bytes().get(flags + 1).filter(|found| *found == letter)?;
        return word.skip(flags + 2);
    }
    match word.text.strip_prefix(option)?.as_bytes() {
        [] => word.skip(option.len()),
        [b'=', ..] => word.skip(option.len() + 1),
        _ => None,
    }
}

fn add_at<'a>(place: Place, row: &Row, words: &[Word<'a>], found: &mut Vec<Word<'a>>) {
    let followers = words.iter().skip(1).copied().map(Some).chain([None]);
    let with_next = words.iter().copied().zip(followers);
    match place {
        Place::Input => {}
        Place::Value(options, part) => {
            for (word, next) in with_next {
                let value = match options.split('|').find_map(|option| attached(word, option, row)) {
                    Some(value) if value.text.is_empty() => next.filter(|next| !is_option(next)),
                    value => value,
                };
                found.extend(value.and_then(|value| part_of(value, part)));
            }
        }
        Place::AfterName => {
            let named = with_next.filter(|(name, _)| names_secret(name.text));
            found.extend(named.filter_map(|(_, next)| next).filter(|next| !is_option(next)));
        }
        Place::Assignments => {
            let values = operands(row, words).into_iter().filter_map(|word| word.after('='));
            found.extend(values.filter(|value| !value.text.starts_with('@')));
        }
        Place::Operand(index) => found.extend(operands(row, words).get(index)),
    }
}

/// A key's first line starts with dashes too.
fn is_option(word: &Word) -> bool {
    word.text.starts_with('-') && !word.text.starts_with("---")
}

fn part_of(value: Word, part: Part) -> Option<Word> {
    match part {
        Part::Whole => Some(value),
        Part::After(separator) => value.after(separator),
        Part::Login => value.after(':').map(|password| if password.text.is_empty() { value } else { password }),
    }
}

fn operands<'a>(row: &Row, words: &[Word<'a>]) -> Vec<Word<'a>> {
    let mut operands = Vec::new();
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        let needs_value = |option| attached(word, option, row).is_some_and(|value| value.text.is_empty());
        if !is_option(&word) {
            operands.push(word);
        } else if row.valued.split_terminator('|').any(needs_value) {
            words.next();
        }
    }
    operands
}
