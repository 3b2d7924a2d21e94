//! Finds secrets in text by their shape, or by the name that they are given.
//!
//! This is a scanner and not a set of regular expressions, which would have to be compiled in
//! every hook process.

use std::borrow::Cow;
use std::ops::Range;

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
    let ends_with =
        |end: &&str| name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    NAMES.iter().any(ends_with) || matches!(name, b"pass" | b"--pass" | b"auth" | b"--auth" | b"sig")
}

/// Replaces what looks like a secret.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut out = String::new();
    let (mut copied, mut at) = (0, 0);
    let mut password_option = None;
    while at < bytes.len() {
        let length = bytes[at..].iter().take_while(|byte| in_word(byte)).count();
        if length == 0 {
            if matches!(bytes[at], b';' | b'|' | b'&' | b'\n') {
                password_option = None;
            }
            at += 1;
            continue;
        }
        let word = at..at + length;
        at = word.end;
        let program = PASSWORD_OPTIONS.iter().find(|(program, _)| *program == &text[word.clone()]);
        password_option = program.map(|(_, option)| *option).or(password_option);
        if let Some(secret) = secret_at(text, word, password_option).filter(|secret| !secret.is_empty()) {
            out.extend([&text[copied..secret.start], MASK]);
            (copied, at) = (secret.end, secret.end);
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}

/// The secret that a word is, or announces.
fn secret_at(text: &str, range: Range<usize>, password_option: Option<&str>) -> Option<Range<usize>> {
    let (word, rest) = (&text[range.clone()], &text[range.end..]);
    let offset = |tail: &str| text.len() - tail.len();
    if word.len() >= 16 && TOKENS.iter().any(|(prefix, least)| word.len() >= *least && word.starts_with(prefix)) {
        return Some(range);
    }
    if word == "-----BEGIN" && rest.split("-----").next()?.contains("PRIVATE KEY") {
        return Some(range.end + 1..rest.find("-----END").map_or(text.len(), |end| range.end + end));
    }
    if word == "hooks.slack.com" {
        return value(text, offset(rest.strip_prefix('/')?));
    }
    if let Some(url) = rest.strip_prefix("://") {
        let authority = url.split(['/', ' ', '\n', '"', '\'']).next()?;
        let user = &authority[..authority.rfind('@')?];
        let name = user.find(':').map(|colon| colon + 1).or((user.len() >= 20).then_some(0))?;
        return Some(offset(url) + name..offset(url) + user.len());
    }
    if let Some(option) = password_option.filter(|option| word.starts_with(option)) {
        let attached = &text[range.start + option.len()..];
        return value(text, offset(attached.trim_start_matches(' ')))
            .filter(|found| !text[found.clone()].starts_with('-'));
    }
    if matches!(word, "-u" | "--user" | "--proxy-user") {
        let pair = value(text, offset(rest.trim_start_matches([' ', '='])))?;
        return Some(pair.start + text[pair.clone()].find(':')? + 1..pair.end);
    }
    if word.eq_ignore_ascii_case("bearer") {
        return value(text, offset(rest.strip_prefix(' ')?));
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
        return Some(offset(start)..offset(start) + start.find(['"', '\'', '\n']).unwrap_or(start.len()));
    }
    value(text, offset(start))
}

/// The value that starts here, within its quotes. A variable or a substitution is no secret.
fn value(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
    let inner = &rest[quote.map_or(0, str::len)..];
    if inner.starts_with(['$', '`']) && quote != Some("'") {
        return None;
    }
    let mut escaped = false;
    let length = match quote {
        Some("\\\"") => inner.find("\\\""),
        Some("'") => inner.find('\''),
        _ => inner.find(|c: char| {
            let ends = !escaped && (c == '"' || quote.is_none() && (c.is_whitespace() || "';&|)<>".contains(c)));
            escaped = !escaped && c == '\\';
            ends
        }),
    };
    let start = text.len() - inner.len();
    Some(start..start + length.unwrap_or(inner.len()))
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn secrets_are_masked() {
        let token = format!("ghp_{}", "a1".repeat(18));
        assert_eq!(mask(&format!("echo {token} | gh auth login")), "echo *** | gh auth login");
        for (text, expected) in [
            ("API_KEY=abc123 npm test", "API_KEY=*** npm test"),
            ("export DB_PASSWORD='a b; c'; ls", "export DB_PASSWORD='***'; ls"),
            (r#"SECRET="a\"b" x"#, r#"SECRET="***" x"#),
            ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer ***' x"),
            ("curl -H \"X-Api-Key: abc\" x", "curl -H \"X-Api-Key: ***\" x"),
            ("curl -H 'Cookie: a=1; b=2' x", "curl -H 'Cookie: ***' x"),
            ("curl -u me:pw x", "curl -u me:*** x"),
            ("curl 'https://x/?a=1&access_token=abc&b=2'", "curl 'https://x/?a=1&access_token=***&b=2'"),
            (r#"curl -d '{"password": "é é"}'"#, r#"curl -d '{"password": "***"}'"#),
            (r#"curl -d "{\"token\":\"abc\"}""#, r#"curl -d "{\"token\":\"***\"}""#),
            ("psql postgres://me:p@ss@db/app", "psql postgres://me:***@db/app"),
            ("mysql -u root -phunter2 app; mkdir -p a", "mysql -u root -p*** app; mkdir -p a"),
            ("docker login --password hunter2", "docker login --password ***"),
            ("aws configure set aws_secret_access_key a/b+c", "aws configure set aws_secret_access_key ***"),
            ("echo '-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END x'", "echo '-----BEGIN ***-----END x'"),
        ] {
            assert_eq!(mask(text), expected);
        }
    }

    #[test]
    fn other_text_is_kept() {
        for text in ["git push -u origin main", "TOKEN=$(cat f) x", "grep -n token src", "ssh://git@host/repo", "é=é"]
        {
            assert_eq!(mask(text), text);
        }
    }
}
