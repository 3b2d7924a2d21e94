//! The words of a command line.

use std::borrow::Cow;

/// A word as a shell must be given it.
pub fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}

/// The program and the arguments of a command line whose words are [`quoted`].
pub(crate) fn program_and_arguments(command: &str) -> (String, Vec<String>) {
    let mut words = shlex::split(command).unwrap_or_default().into_iter();
    (words.next().unwrap_or_default(), words.collect())
}

/// The word that follows an option.
pub(crate) fn option<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    words.array_windows().find(|[word, _]| word == name).map(|[_, value]| value.as_str())
}

/// Whether the last part of a program's path is one that callgate is installed under.
pub(crate) fn is_named_callgate(program: &str) -> bool {
    program.rsplit('/').next().is_some_and(|name| name.starts_with("callgate"))
}
