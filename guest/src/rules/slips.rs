//! Patterns that are valid, and match less than they seem to. In an ask or a deny, that leaves a hole unnoticed.
//!
//! These are warnings and not errors, since a policy that loaded once must keep loading.

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::model::Example;
use super::reading::{File, items};
use crate::template::quote;

const PATH_KEYS: &[&str] = &["read", "write", "delete", "path"];
const OTHER_KEYS: &[&str] = &["run", "fetch", "mcp", "tool", "flags", "words", "subcommand"];

/// The starts of files' names that have no extension, in lower case.
const FILES: &[&str] = &[
    ".env",
    ".git-credentials",
    ".gitconfig",
    ".gitignore",
    ".gitmodules",
    ".gitattributes",
    ".htpasswd",
    ".pgpass",
    ".profile",
    ".bash_",
    ".zsh",
    ".vault-token",
    "authorized_keys",
    "codeowners",
    "credentials",
    "crontab",
    "environ",
    "gshadow",
    "hosts",
    "id_",
    "known_hosts",
    "kubeconfig",
    "license",
    "null",
    "passwd",
    "readme",
    "shadow",
    "sudoers",
];

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Slip {
    pub(super) line: u32,
    pub(super) message: String,
}

/// The slips in the patterns of an ask or a deny.
pub(super) fn find(file: &File, table: &DeTable, examples: &[Example]) -> Vec<Slip> {
    let texts = |key: &str| items(table.get(key)).iter().filter_map(|value| Some((value, value.get_ref().as_str()?)));
    let mut slips = Vec::new();
    for &key in PATH_KEYS.iter().chain(OTHER_KEYS) {
        let is_path = PATH_KEYS.contains(&key);
        for (value, text) in texts(key) {
            let is_folder_alone = || {
                is_path
                    && !table.contains_key("recursive")
                    && may_be_folder(text)
                    && !texts(key).any(|(_, other)| other.strip_prefix(text).is_some_and(|rest| rest.starts_with('/')))
                    && !is_shown_as_file(text, examples)
            };
            let folder = || {
                format!(
                    "matches that name alone, and nothing in a folder so named. For a folder, write `{}/`. For a file, add an example to `matches`",
                    quote(text)
                )
            };
            let why = misspelling(key, text).map(String::from).or_else(|| is_folder_alone().then(folder));
            let message = |why| format!("matches less than it seems to: `{key} = \"{}\"` {why}", quote(text));
            slips.extend(why.map(|why| Slip { line: file.line(value), message: message(why) }));
        }
    }
    slips
}

fn misspelling(key: &str, text: &str) -> Option<&'static str> {
    let is_path = PATH_KEYS.contains(&key);
    let is_text = matches!(key, "run" | "words" | "subcommand");
    let bare = outside_braces(text);
    let is_windows_path = text.get(1..3) == Some(":\\");
    let has_separator =
        text.split('\\').skip(1).any(|after| after.starts_with(|c: char| c.is_alphanumeric() || c == '.'))
            || is_path && text.contains("\\*");
    let has_padded_choice = [", ", " ,", "{ ", " }"].iter().any(|pad| text.contains(pad)) && text.contains('{');
    Some(match key {
        _ if has_separator && !is_windows_path => {
            "has a backslash, which only escapes the next character. Separate folders with `/`"
        }
        _ if text.trim() != text && (!is_text || key == "words") => {
            "starts or ends with a space, which must then be there too"
        }
        _ if text.contains(is_lookalike) => "has a typographic or invisible character, which must then be there too",
        _ if bare.contains(',')
            && (!is_text || key != "words" && (bare.contains(", ") && !bare.contains(" ,") || !bare.contains(' '))) =>
        {
            "is one pattern with a comma in it. Write a list, as in [\"a\", \"b\"]"
        }
        _ if bare.contains(['|', ';']) && !is_text => {
            "is one pattern, and no choice. Write a list, as in [\"a\", \"b\"]"
        }
        _ if has_padded_choice && !is_text => "has a space inside braces, which is a part of that choice",
        _ if is_path && [" .", " ~", " /", " *"].iter().any(|next| bare.contains(next)) => {
            "is one pattern with a space in it. Write a list, as in [\"a\", \"b\"]"
        }
        "tool" | "mcp" if bare.contains(['(', ' ']) => {
            "is no tool's name. Use `run`, `read` or `write` for what a tool does"
        }
        "run" if bare.ends_with(":*") && bare.matches(':').count() == 1 && !takes_colons(&bare) => {
            "wants a colon in the command. Leave out `:*`, since further words match anyway"
        }
        _ if bare.starts_with('^') || bare.ends_with('$') && !is_text => "is a glob, and no regular expression",
        _ if bare.contains("$HOME") || bare.contains("$PWD") => {
            "names a variable, which is not expanded. Use `~` or `{workspace}`"
        }
        _ => return None,
    })
}

/// Scripts and tasks are named so: `npm run deploy:*`, `rails db:*`.
fn takes_colons(command: &str) -> bool {
    let runners =
        ["bun", "npm", "pnpm", "yarn", "rails", "rake", "artisan", "console", "heroku", "mvn", "gradle", "task"];
    command.split(' ').any(|word| runners.contains(&word)) && command.contains(' ')
}

/// What editors and web pages put in place of quotes, dashes and spaces.
fn is_lookalike(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{200b}'..='\u{2015}' | '\u{2018}'..='\u{201f}' | '\u{2212}' | '\u{feff}')
}

/// The text without its choices and its escaped characters.
fn outside_braces(text: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0usize;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn may_be_folder(pattern: &str) -> bool {
    let name = last_name(pattern).to_ascii_lowercase();
    let has_extension = name.trim_start_matches('.').contains('.') && !name.ends_with(".d");
    let is_file = FILES.iter().any(|file| name.starts_with(file))
        || name.ends_with("file")
        || name.starts_with('.') && name.ends_with("rc");
    let is_pattern = name.contains(['*', '?']) || name == "{outside}";
    !name.is_empty() && !has_extension && !is_file && !is_pattern && !pattern.starts_with("/dev/")
}

fn is_shown_as_file(pattern: &str, examples: &[Example]) -> bool {
    let name = last_name(pattern);
    let names_it = |example: &Example| example.text.split([' ', '"', '\'']).any(|word| last_name(word) == name);
    examples.iter().any(|example| example.matches && names_it(example))
}
