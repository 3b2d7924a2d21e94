//! Writing for people and for programs.

use std::env;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use callgate_core::Verdict;
use callgate_core::text::{self, printable};

/// Tells the user something that is not the result. A closed stderr is no reason to fail.
pub(super) fn note(message: &str) {
    let _ = writeln!(io::stderr(), "callgate: {message}");
}

/// Reports a failed append, which changes no verdict.
pub(super) fn unrecorded(why: &impl ToString) {
    note(&format!("the decision is not in the ledger: {}", printable(&why.to_string())));
}

pub(super) fn json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    writeln!(out, "{}", serde_json::to_string(value)?)
}

pub(super) fn count(number: impl Into<u64>, one: &str, many: &str) -> String {
    let number = number.into();
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A time in RFC 3339, up to its seconds.
pub(super) fn to_the_second(time: &str) -> &str {
    text::start(time, "2026-12-25T10:00:00".len())
}

/// A second since 1970, in UTC.
pub(super) fn time(second: i64) -> String {
    jiff::Timestamp::from_second(second).unwrap_or_default().to_string()
}

/// Colours, where stdout is a terminal that wants them.
#[derive(Clone, Copy)]
pub(super) struct Paint(bool);

impl Paint {
    pub(super) fn for_stdout() -> Self {
        Self(io::stdout().is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
    }

    fn styled(self, style: Style, text: &str) -> String {
        if self.0 { format!("{style}{text}{style:#}") } else { text.into() }
    }

    pub(super) fn verdict(self, verdict: Verdict, text: &str) -> String {
        let colour = match verdict {
            Verdict::Allow => AnsiColor::Green,
            Verdict::Pass => AnsiColor::Blue,
            Verdict::Ask => AnsiColor::Yellow,
            Verdict::Deny => AnsiColor::Red,
        };
        self.styled(colour.on_default().bold(), text)
    }

    pub(super) fn faint(self, text: &str) -> String {
        self.styled(Style::new().dimmed(), text)
    }
}

#[allow(unsafe_code, reason = "the standard library cannot flush a terminal's input")]
pub(super) fn discard_typed_keys() {
    // SAFETY: it takes two integers, and fails harmlessly if stdin is no terminal.
    unsafe { libc::tcflush(libc::STDIN_FILENO, libc::TCIFLUSH) };
}

/// Prints a result as JSON or as a sentence.
pub(super) fn conclude(common: &super::Common, result: &impl serde::Serialize, sentence: &str) -> io::Result<()> {
    if common.json { json(&mut io::stdout(), result) } else { writeln!(io::stdout(), "{}", printable(sentence)) }
}
