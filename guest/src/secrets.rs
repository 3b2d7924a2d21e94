//! Finds secrets in text by their shape, or by the name that they are given.
//!
//! This is a scanner and not a set of regular expressions, which would have to be compiled in
//! every hook process. It marks a place by the text that is left from there on, and never by an
//! offset, so no place can fall inside a character or past the end.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

use std::borrow::Cow;

pub(crate) const MASK: &str = "***";

/// The prefixes that issuers give their tokens, and the least length of such a token.
const TOKENS: &[(&str, usize)] = &[
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 16),
    ("sk-", 20),
    ("sk_live_", 16),
    ("sk_test_", 16),
    ("rk_live_", 16),
    ("whsec_", 16),
    ("xoxb-", 16),
    ("xoxp-", 16),
    ("xoxa-", 16),
    ("xoxs-", 16),
    ("xapp-", 16),
    ("AKIA", 20),
    ("ASIA", 20),
    ("AIza", 30),
    ("ya29.", 20),
    ("npm_", 36),
    ("pypi-", 40),
    ("hf_", 30),
    ("dckr_pat_", 20),
    ("dop_v1_", 20),
    ("hvs.", 20),
    ("SG.", 30),
    ("eyJ", 30),
];

/// The endings of names that are given to secrets.
const NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "_key",
    "-key",
    "accesskey",
    "secretkey",
    "privatekey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "_auth",
    "_pass",
    "_pwd",
    "_pat",
    "signature",
    "secret-string",
    "key_base",
];

/// Programs, and the short option with which each takes a password.
const PASSWORD_OPTIONS: &[(&str, &str)] = &[
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("mysqladmin", "-p"),
    ("mariadb", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("mongosh", "-p"),
    ("redis-cli", "-a"),
];

pub(crate) fn names_secret(name: &str) -> bool {
    let name = name.as_bytes();
    let ends_with = |end: &&str| {
        let last = name.len().checked_sub(end.len()).and_then(|start| name.get(start..));
        last.is_some_and(|last| last.eq_ignore_ascii_case(end.as_bytes()))
    };
    NAMES.iter().any(ends_with) || matches!(name, b"pass" | b"--pass" | b"auth" | b"--auth" | b"sig")
}

/// A part of a text, as the two tails of the text that start where the part starts and ends.
#[derive(Clone, Copy)]
struct Span<'a> {
    from: &'a str,
    rest: &'a str,
}

impl<'a> Span<'a> {
    /// Up to where a search found its end, or else to the end of the text.
    fn until(from: &'a str, end: Option<usize>) -> Self {
        Self { from, rest: end.and_then(|end| from.get(end..)).unwrap_or_default() }
    }

    fn text(self) -> &'a str {
        self.from.get(..self.from.len().saturating_sub(self.rest.len())).unwrap_or_default()
    }

    /// What follows the first colon in it.
    fn after_colon(self) -> Option<Self> {
        let colon = self.text().find(':')?;
        Some(Self { from: self.from.get(colon..)?.strip_prefix(':')?, ..self })
    }
}

/// Replaces what looks like a secret.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut out = String::new();
    let mut uncopied = text;
    let mut rest = text;
    let mut password_option = None;
    while !rest.is_empty() {
        let gap = Span::until(rest, rest.bytes().position(in_word));
        if password_option.is_some() && gap.text().contains([';', '|', '&', '\n']) {
            password_option = None;
        }
        let word = Span::until(gap.rest, gap.rest.bytes().position(|byte| !in_word(byte)));
        rest = word.rest;
        let name = word.text();
        if let Some((_, option)) = PASSWORD_OPTIONS.iter().find(|(program, _)| *program == name) {
            password_option = Some(*option);
        }
        if let Some(secret) = secret_at(word, password_option).filter(|secret| !secret.text().is_empty()) {
            out.extend([Span { from: uncopied, rest: secret.from }.text(), MASK]);
            uncopied = secret.rest;
            rest = secret.rest;
        }
    }
    if out.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(out + uncopied) }
}

/// The secret that a word is, or announces.
fn secret_at<'a>(span: Span<'a>, password_option: Option<&str>) -> Option<Span<'a>> {
    let word = span.text();
    let rest = span.rest;
    if word.len() >= 16 && TOKENS.iter().any(|(prefix, least)| word.len() >= *least && word.starts_with(prefix)) {
        return Some(span);
    }
    if word == "-----BEGIN" && rest.split("-----").next()?.contains("PRIVATE KEY") {
        let mut after_separator = rest.chars();
        after_separator.next();
        let key = after_separator.as_str();
        return Some(Span::until(key, key.find("-----END")));
    }
    if word == "hooks.slack.com" {
        return value(rest.strip_prefix('/')?);
    }
    if let Some(url) = rest.strip_prefix("://") {
        let authority = url.split(['/', ' ', '\n', '"', '\'']).next()?;
        let user = Span::until(url, Some(authority.rfind('@')?));
        return user.after_colon().or((user.text().len() >= 20).then_some(user));
    }
    if let Some(attached) = password_option.and_then(|option| span.from.strip_prefix(option)) {
        return value(attached.trim_start_matches(' ')).filter(|found| !found.text().starts_with('-'));
    }
    if matches!(word, "-u" | "--user" | "--proxy-user") {
        return value(rest.trim_start_matches([' ', '=']))?.after_colon();
    }
    if word.eq_ignore_ascii_case("bearer") {
        return value(rest.strip_prefix(' ')?);
    }
    if !rest.starts_with(['=', ':', ' ', '"', '\'', '\\']) || !names_secret(word) {
        return None;
    }
    let assigned = rest.trim_start_matches(['"', '\'', '\\', ' ']).strip_prefix(['=', ':']);
    let spaced = || {
        rest.strip_prefix(' ').filter(|next| {
            !next.starts_with('-') && (word.starts_with('-') || word.contains('_') || word.ends_with("Token"))
        })
    };
    let mut start = assigned.or_else(spaced)?.trim_start_matches(' ');
    for scheme in ["Bearer ", "bearer ", "Basic ", "basic ", "Token ", "token "] {
        start = start.strip_prefix(scheme).unwrap_or(start);
    }
    if word.eq_ignore_ascii_case("cookie") && rest.starts_with(':') {
        return Some(Span::until(start, start.find(['"', '\'', '\n'])));
    }
    value(start)
}

/// The value that the text starts with, within its quotes. A variable or a substitution is no secret.
fn value(text: &str) -> Option<Span<'_>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text.starts_with(quote));
    let inner = text.strip_prefix(quote.unwrap_or_default())?;
    if inner.starts_with(['$', '`']) && quote != Some("'") {
        return None;
    }
    let mut escaped = false;
    let end = match quote {
        Some("\\\"") => inner.find("\\\""),
        Some("'") => inner.find('\''),
        _ => inner.find(|c: char| {
            let ends = !escaped && (c == '"' || quote.is_none() && (c.is_whitespace() || "';&|)<>".contains(c)));
            escaped = !escaped && c == '\\';
            ends
        }),
    };
    Some(Span::until(inner, end))
}

#[test]
fn the_cases_hold_every_marker() {
    let cases = include_str!("../tests/secrets.txt");
    let prefixes = TOKENS.iter().map(|(prefix, _)| prefix);
    let programs = PASSWORD_OPTIONS.iter().map(|(program, _)| program);
    for marker in prefixes.chain(NAMES).chain(programs) {
        assert!(cases.contains(marker), "add a line with `{marker}` to guest/tests/secrets.txt");
    }
}
