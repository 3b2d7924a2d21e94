//! Finds secrets by their shape, or by the name that they are given.
//!
//! It marks a place by the text that is left from there on, so no place can fall inside a character or past the end.

use std::ops::Range;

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
    "_pw",
    "sshpass",
    "storepass",
    "keypass",
    "accountkey",
    "secret-binary",
    "authkey",
    "x-auth",
    "basic-auth",
];

/// Names that are a secret's only as a whole.
const SHORT_NAMES: [&str; 8] = ["pass", "--pass", "auth", "--auth", "sig", "Pwd", "--pwd", "--requirepass"];

/// What can follow such a name, as in `API_KEY_PROD`.
const QUALIFIERS: [&str; 8] = ["prod", "production", "staging", "dev", "test", "live", "value", "base64"];

/// The hosts whose webhooks hold a secret in their path, and what comes before it.
const WEBHOOKS: [(&str, &str); 2] = [("hooks.slack.com", "/"), ("discord.com", "/api/webhooks/")];

pub(crate) fn names_secret(name: &str) -> bool {
    let is_qualifier = |last: &str| QUALIFIERS.iter().any(|known| known.eq_ignore_ascii_case(last));
    let stem = match name.rsplit_once(['_', '-']) {
        Some((stem, last)) if is_qualifier(last) || last.parse::<u8>().is_ok() => stem.as_bytes(),
        _ => name.as_bytes(),
    };
    let ends_with = |end: &&str| {
        let last = stem.len().checked_sub(end.len()).and_then(|start| stem.get(start..));
        last.is_some_and(|last| last.eq_ignore_ascii_case(end.as_bytes()))
    };
    NAMES.iter().any(ends_with) || SHORT_NAMES.contains(&name)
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

/// Where the secret is that a word of the text is, or announces.
pub(super) fn secret_at(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let span = Span { from: text.get(word.start..)?, rest: text.get(word.end..)? };
    // Outside a URL, `key` is an ordinary word.
    let secret = match span.from.strip_prefix("key=") {
        Some(key) if text.get(..word.start)?.ends_with(['?', '&']) => value(key)?,
        _ => secret_after(span)?,
    };
    Some(text.len() - secret.from.len()..text.len() - secret.rest.len()).filter(|place| !place.is_empty())
}

fn secret_after(span: Span<'_>) -> Option<Span<'_>> {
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
    if let Some((_, path)) = WEBHOOKS.iter().find(|(host, _)| *host == word) {
        return value(rest.strip_prefix(path)?);
    }
    if let Some(url) = rest.strip_prefix("://") {
        let authority = url.split(['/', ' ', '\n', '"', '\'']).next()?;
        let user = Span::until(url, Some(authority.rfind('@')?));
        return user.after_colon().or((user.text().len() >= 20).then_some(user));
    }
    if matches!(word, "-u" | "--user" | "--proxy-user") {
        // `docker run -u 1000:1000` names a group, and `date -u +%H:%M` a format.
        let is_login = |login: &Span| !login.text().starts_with(|c: char| c.is_ascii_digit() || c == '+');
        let login = value(rest.trim_start_matches([' ', '='])).filter(is_login)?;
        return login.after_colon().filter(|password| !password.text().starts_with('$'));
    }
    if let Some(literal) = sql_password(word, rest) {
        return value(literal);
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
    start = start.strip_prefix("\\\n").map_or(start, str::trim_ascii_start);
    for scheme in ["Bearer ", "bearer ", "Basic ", "basic ", "Token ", "token "] {
        start = start.strip_prefix(scheme).unwrap_or(start);
    }
    if word.eq_ignore_ascii_case("cookie") && rest.starts_with(':') {
        return Some(Span::until(start, start.find(['"', '\'', '\n'])));
    }
    value(start)
}

/// The quoted text in `IDENTIFIED BY '…'` or `PASSWORD '…'`, and what follows it.
fn sql_password<'a>(word: &str, rest: &'a str) -> Option<&'a str> {
    let literal = if word.eq_ignore_ascii_case("identified") {
        rest.strip_prefix(" BY ").or_else(|| rest.strip_prefix(" by "))?
    } else {
        rest.strip_prefix(' ').filter(|_| word.eq_ignore_ascii_case("password"))?
    };
    // After a space, the quote is more likely to close a text than to open one.
    let opens = literal.strip_prefix('\'').is_some_and(|inner| inner.starts_with(|c: char| c.is_ascii_graphic()));
    opens.then_some(literal)
}

/// The value that the text starts with, within its quotes. A variable or a substitution is no secret.
fn value(text: &str) -> Option<Span<'_>> {
    let text = text.strip_prefix('$').filter(|quoted| quoted.starts_with('\'')).unwrap_or(text);
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text.starts_with(quote));
    let inner = text.strip_prefix(quote.unwrap_or_default())?;
    if inner.starts_with(['$', '`']) && quote != Some("'") {
        return None;
    }
    let mut escaped = false;
    let end = match quote {
        Some("\\\"") => inner.find("\\\""),
        Some("'") => closing_quote(inner),
        _ => inner.find(|c: char| {
            let ends = !escaped && (c == '"' || quote.is_none() && (c.is_whitespace() || "';&|)<>".contains(c)));
            escaped = !escaped && c == '\\';
            ends
        }),
    };
    Some(Span::until(inner, end))
}

/// Where single quotes end for good. `'\''` only puts a quote between them.
fn closing_quote(text: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + text.get(from..)?.find('\'')?;
        let inner_quote =
            [r"'\''", r#"'"'"'"#].into_iter().find(|form| text.get(quote..quote + form.len()) == Some(form));
        let Some(form) = inner_quote else { return Some(quote) };
        from = quote + form.len();
    }
}

#[test]
fn the_cases_hold_every_marker() {
    let cases = include_str!("../../tests/secrets.txt");
    let prefixes = TOKENS.iter().map(|(prefix, _)| prefix);
    for marker in prefixes.chain(NAMES).chain(&SHORT_NAMES) {
        assert!(cases.contains(marker), "add a line with `{marker}` to guest/tests/secrets.txt");
    }
}
