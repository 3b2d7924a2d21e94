//! Finds secrets in text: by their shape, by the name that they are given, or by their place in a command.
//!
//! This is a scanner and not a set of regular expressions, which would have to be compiled in every hook process.
//! Nor is it the shell's parser, since commands also come inside reasons, scripts and other commands.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

mod commands;
mod names;
mod programs;
mod words;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use self::names::names_secret;

pub(crate) const MASK: &str = "***";

/// Replaces what looks like a secret.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    replace(text, &find(text))
}

/// Masks a program and its arguments, or any other list of texts, in which one item can announce the next.
pub(crate) fn mask_list(items: &[Cow<str>]) -> Vec<String> {
    let mut line = String::new();
    let mut places = Vec::new();
    for item in items {
        let is_plain = !item.is_empty() && item.bytes().all(|byte| in_word(byte) || b"/=:@".contains(&byte));
        let quote = if is_plain { "" } else { "'" };
        line.push_str(quote);
        places.push(line.len()..line.len() + item.len());
        line.extend([&item.replace('\'', "\""), quote, " "]);
    }
    let in_line = find(&line);
    let masked = items.iter().zip(places).map(|(item, place)| {
        let from_here = in_line.iter().skip(in_line.partition_point(|secret| secret.end <= place.start));
        let within = from_here.take_while(|secret| secret.start < place.end);
        let mut secrets = find(item);
        for secret in within {
            secrets.push(secret.start.saturating_sub(place.start)..secret.end.min(place.end) - place.start);
        }
        replace(item, &merged(secrets)).into_owned()
    });
    masked.collect()
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Where the secrets are, in order.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut commands = commands::Reader::new(text);
    let run_end = |from: usize, of_word: bool| {
        let rest = text.as_bytes().get(from..).unwrap_or_default();
        from + rest.iter().take_while(|&&byte| in_word(byte) == of_word).count()
    };
    let mut at = 0;
    while at < text.len() {
        let start = run_end(at, false);
        at = run_end(start, true);
        commands.read_from(start..at, &mut secrets);
        if let Some(secret) = names::secret_at(text, start..at) {
            at = at.max(secret.end);
            secrets.push(secret);
        }
    }
    merged(secrets)
}

fn merged(mut secrets: Vec<Range<usize>>) -> Vec<Range<usize>> {
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    secrets
}

fn replace<'a>(text: &'a str, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = String::new();
    let mut from = 0;
    for secret in secrets {
        masked.extend([text.get(from..secret.start).unwrap_or_default(), MASK]);
        from = secret.end;
    }
    Cow::Owned(masked + text.get(from..).unwrap_or_default())
}
