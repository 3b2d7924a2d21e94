//! Claude Code's `Bash(…)`. It matches a command's text, in which a `*` spans words. callgate matches a program and
//! its arguments, after the shell has expanded them.

use super::{Reading, fault, member, with_stars};
use crate::rules::spelling::{self, escaped};
use crate::template::quote;
use crate::wit::Verdict;

/// What ends a command, or starts one within it.
const SEPARATORS: [char; 7] = ['|', ';', '&', '\n', '(', ')', '`'];
/// What the shell takes out of a word, or puts other text in place of.
const EXPANDED: [char; 5] = ['$', '~', '\\', '{', '}'];
const QUOTES: [char; 2] = ['\'', '"'];
/// These come before a program, and are none.
const PREFIXES: &[&str] = &["!", "{", "do", "elif", "else", "if", "then", "time", "until", "while"];
/// These start a part that runs no program.
const KEYWORDS: &[&str] = &["[", "[[", "case", "done", "esac", "fi", "for", "function", "select", "}"];

/// The text without the `*` or `:*` at its end, and whether it had one.
fn split_end(text: &str) -> (&str, bool) {
    let start = text.strip_suffix(":*").or_else(|| text.strip_suffix(" *"));
    (start.unwrap_or(text).trim(), start.is_some())
}

/// The conditions that read the text as the words of one command, where a `*` is a part of one word.
fn word_by_word(text: &str) -> String {
    let (line, is_open) = split_end(text);
    let exact = if is_open || line.ends_with('*') { "" } else { "\nexact = true" };
    member("run", &with_stars(line)) + exact
}

fn has_inner_star(line: &str) -> bool {
    line.trim_end_matches('*').contains('*')
}

pub(super) fn allowing(text: &str) -> Result<String, String> {
    let (line, is_open) = split_end(text);
    if line.contains(['$', '(', '\n']) || line.starts_with('*') {
        return Err("it matches text, and callgate matches programs and their arguments".into());
    }
    if has_inner_star(line) {
        return Err("a `*` in the middle can span words there, and is one word here".into());
    }
    if is_open || line.ends_with('*') {
        return Ok(word_by_word(text));
    }
    let mut flags = Vec::new();
    for word in line.split_whitespace().filter(|word| word.starts_with('-') && *word != "--") {
        // Bundled letters are judged one by one.
        if !word.starts_with("--") {
            flags.extend(word.chars().filter(char::is_ascii_alphanumeric).map(|letter| format!("-{letter}")));
        }
        flags.push(escaped(word));
    }
    Ok(format!("{}\nonly_flags = {}", word_by_word(text), spelling::list(flags)))
}

/// The readings of an ask or a deny, the narrowest first. Each matches all that the text does.
pub(super) fn restricting(text: &str, verdict: Verdict) -> Vec<Reading> {
    let (line, _) = split_end(text);
    let mut readings = Vec::new();
    if let Some(part) = line.split(SEPARATORS).find_map(Part::of) {
        let is_whole = part.is_whole && !line.contains(SEPARATORS);
        if is_whole && !has_inner_star(line) && !line.starts_with('*') && !line.contains(EXPANDED) {
            readings.push(Reading::exact(verdict, word_by_word(text)));
        }
        // What is much wider than the entry is left to a person, so that no ordinary command is denied.
        let is_close = is_whole && part.rest.len() == 1 && !line.contains(EXPANDED);
        let mut wide = part.widened(if is_close { verdict } else { Verdict::Ask });
        if !is_close
            && verdict == Verdict::Deny
            && fault(verdict, &word_by_word(text)).is_none()
            && !part.head.is_empty()
        {
            wide.rules.push((verdict, word_by_word(text)));
        }
        readings.push(wide);
        readings.extend(part.program_alone());
    }
    let change = "callgate cannot match this text, so no command is allowed without the agent's own prompt. \
        Rewrite the rule, or remove it";
    readings.push(Reading { change: Some(change.into()), ..Reading::exact(Verdict::Pass, member("run", "*")) });
    readings
}

/// What one command of a pattern surely holds.
struct Part<'a> {
    /// The plain words that it starts with.
    head: Vec<&'a str>,
    /// The later words that have some text in them.
    rest: Vec<Marker<'a>>,
    /// No assignment, keyword or redirect was dropped.
    is_whole: bool,
}

/// The text that a word surely holds.
#[derive(Clone, Copy)]
enum Marker<'a> {
    /// The longest plain run of the word, and whether more of the word can come before and after it.
    Text { text: &'a str, is_open_before: bool, is_open_after: bool },
    /// The word is a variable or a folder's short name, and nothing else.
    Expansion(&'a str),
}

impl<'a> Part<'a> {
    fn of(command: &'a str) -> Option<Self> {
        let before_redirect = command.split(['<', '>']).next().unwrap_or_default();
        let all: Vec<&str> = before_redirect.split_whitespace().collect();
        let is_assignment = |word: &str| word.contains('=') && !word.starts_with(['*', '-']);
        let start = all.iter().position(|word| !is_assignment(word) && !PREFIXES.contains(word))?;
        let mut words = &all[start..];
        // The number before a redirect belongs to it.
        if before_redirect != command && !before_redirect.ends_with(' ') {
            words = words.split_last().filter(|(last, _)| last.parse::<u8>().is_ok()).map_or(words, |(_, rest)| rest);
        }
        let is_plain = |word: &&&str| !word.contains('*') && !word.contains(EXPANDED) && !word.contains(QUOTES);
        let (head, rest) = words.split_at(words.iter().take_while(is_plain).count());
        let part = Self {
            head: head.to_vec(),
            rest: rest.iter().filter_map(|word| Marker::of(word)).collect(),
            is_whole: start == 0 && before_redirect == command,
        };
        let has_text = !head.is_empty() || !part.rest.is_empty();
        (has_text && !KEYWORDS.contains(words.first()?)).then_some(part)
    }

    /// A rule can look for only one of the later words. A long option says the most, and then the first word.
    fn marker(&self) -> Option<Marker<'a>> {
        let starting = |start: &str| {
            self.rest.iter().find(|marker| matches!(marker, Marker::Text { text, .. } if text.starts_with(start)))
        };
        let word =
            self.rest.iter().find(|marker| matches!(marker, Marker::Text { text, .. } if !text.starts_with('-')));
        starting("--").or(word).or(starting("-")).or(self.rest.first()).copied()
    }

    fn widened(&self, verdict: Verdict) -> Reading {
        let head = self.head.join(" ");
        let run = member("run", &if head.is_empty() { "*".into() } else { escaped(&head) });
        let commands = if head.is_empty() { "every command".into() } else { format!("every `{}`", quote(&head)) };
        let kind = if verdict == Verdict::Ask { "an ask about" } else { "a deny of" };
        let Some(marker) = self.marker().filter(|marker| !marker.can_be_any_word()) else {
            return Reading::widened(verdict, run, &format!("{kind} {commands}"));
        };
        let to = format!("{kind} {commands} {}", marker.describe());
        let mut reading = Reading::widened(verdict, format!("{run}\n{}", marker.words()), &to);
        if let Marker::Text { text, is_open_before, is_open_after } = marker {
            let name = text.rsplit('/').find(|name| !name.is_empty()).unwrap_or(text);
            let name = format!("{}{}{}", star(is_open_before), escaped(name), star(is_open_after));
            // `words` does not look at the program, nor at a redirect.
            if head.is_empty() && !name.contains('=') && !text.starts_with('-') {
                reading.rules.push((verdict, member("run", &name)));
            }
            if is_open_before && text.contains(['.', '/']) {
                reading.rules.push((Verdict::Pass, member("path", &format!("**/{name}/**")) + "\ncertain = true"));
            }
        }
        reading
    }

    /// For a head that is no valid pattern, as one with `..` is not.
    fn program_alone(&self) -> Option<Reading> {
        let name = self.head.first()?.rsplit('/').next()?;
        Some(Reading::widened(
            Verdict::Ask,
            member("run", &escaped(name)),
            &format!("an ask about every `{}`", quote(name)),
        ))
    }
}

fn star(is_open: bool) -> &'static str {
    if is_open { "*" } else { "" }
}

impl<'a> Marker<'a> {
    fn of(word: &'a str) -> Option<Self> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        // What follows the last expansion is plain. Braces and backslashes leave nothing sure.
        let plain = match word.rfind(EXPANDED).map(|at| word.split_at(at)) {
            None => word,
            Some((_, from)) if from.starts_with(['$', '~']) => from[1..].trim_start_matches(is_name),
            Some((before, from)) if from.starts_with('}') && before.contains("${") => &from[1..],
            Some(_) => return None,
        };
        let plain = if word.contains('$') && plain.starts_with(['@', '?', '!', '#']) { &plain[1..] } else { plain };
        let text = plain.split(|c| c == '*' || QUOTES.contains(&c)).max_by_key(|run| run.len())?;
        if text.trim_matches('/').is_empty() {
            return word.contains(['$', '~']).then_some(Self::Expansion(word));
        }
        let bare = word.trim_matches(QUOTES);
        Some(Self::Text { text, is_open_before: !bare.starts_with(text), is_open_after: !bare.ends_with(text) })
    }

    /// Of the variables whose values callgate is told, this one alone is no path.
    fn can_be_any_word(self) -> bool {
        matches!(self, Self::Expansion(word) if word.contains("USER"))
    }

    fn words(self) -> String {
        match self {
            // A quoted argument can hold the word among others.
            Self::Text { text, is_open_before, is_open_after } => {
                let before = if is_open_before { "*" } else { "{,* }" };
                let after = if is_open_after { "*" } else { "{, *}" };
                member("words", &format!("{before}{}{after}", escaped(text)))
            }
            // A value that is not known could be this text, which gives an ask.
            Self::Expansion(word) => format!(
                "words = {}",
                spelling::list(["/*".into(), format!("*{}*", with_stars(word.trim_matches(QUOTES)))])
            ),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Text { text, .. } => format!("with `{}` in it", quote(text)),
            Self::Expansion(_) => "with a variable or an absolute path in it".into(),
        }
    }
}
