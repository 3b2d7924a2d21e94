//! The folders that a server may start a relative path from.
//!
//! The reference filesystem server takes the first of its allowed folders, or a later one if the path climbs out of
//! that. They are its arguments, until the client gives it roots. It never says when it has taken those, so a call is
//! judged from each folder that could be in force.

use std::env;
use std::ffi::OsString;
use std::mem;
use std::path::{Path, PathBuf};

use reqwest::Url;
use serde_json::Value;

/// In the names of the reference server's package and program, and in the path of its script.
const REFERENCE_NAMES: [&str; 2] = ["server-filesystem", "filesystem/dist/index.js"];
const HOME_NAMES: [&str; 3] = ["~", "$HOME", "${HOME}"];

/// A server's allowed folders, in their order.
type Allowed = Vec<PathBuf>;

#[derive(Clone, Default)]
pub(crate) struct Folders {
    /// The client's latest roots.
    roots: Allowed,
    /// Those before them.
    former_roots: Allowed,
    /// What its command line could mean.
    from_arguments: Vec<Allowed>,
    /// Where it runs. Absent if the proxy has not started it.
    own: Option<PathBuf>,
}

impl Folders {
    pub(crate) fn of_command(command: &[OsString]) -> Self {
        let mut words = Vec::new();
        for argument in command.iter().map(|argument| argument.to_string_lossy()) {
            if existing_folder(&argument).is_some() {
                words.push(argument.into_owned());
            } else {
                // It may be a shell's script, or an option with its value.
                words.extend(words_of(&argument));
            }
        }
        let folders = |words: &[String]| words.iter().filter_map(|word| existing_folder(word)).collect::<Allowed>();
        let from_arguments = match words.iter().position(|word| REFERENCE_NAMES.iter().any(|name| word.contains(name)))
        {
            Some(server) => vec![folders(&words[server + 1..])],
            // Some folders may be for what starts the server, so any could be its first.
            None => folders(&words).into_iter().map(|folder| vec![folder]).collect(),
        };
        Self { from_arguments, own: env::current_dir().ok(), ..Self::default() }
    }

    /// Takes the `roots` of a client's answer. A server keeps what it has if none of them is a folder.
    pub(crate) fn learn_roots(&mut self, roots: &Value) {
        let uris = roots.as_array().into_iter().flatten().filter_map(|root| root["uri"].as_str());
        let roots: Allowed = uris.filter_map(root_folder).collect();
        if !roots.is_empty() && roots != self.roots {
            self.former_roots = mem::replace(&mut self.roots, roots);
        }
    }

    /// For a call with these arguments, the likeliest first. Empty if nothing is known.
    pub(crate) fn starts(&self, arguments: &str) -> Vec<String> {
        let lists = || [&self.roots, &self.former_roots].into_iter().chain(&self.from_arguments);
        // A dot can be written as an escape.
        let may_climb = arguments.contains("..") || arguments.contains("\\u002");
        let per_list = if may_climb { usize::MAX } else { 1 };
        let mut starts: Vec<&PathBuf> = lists().flat_map(|list| list.iter().take(per_list)).collect();
        // Earlier versions of the reference server, and other servers, start from where they run.
        let is_allowed = |own: &&PathBuf| lists().flatten().any(|folder| own.starts_with(folder));
        starts.extend(self.own.as_ref().filter(|own| starts.is_empty() || is_allowed(own)));
        let mut distinct = Vec::new();
        for start in starts.into_iter().map(|start| start.to_string_lossy().into_owned()) {
            if !distinct.contains(&start) {
                distinct.push(start);
            }
        }
        distinct
    }
}

/// Splits at spaces and `=`, outside quotes.
fn words_of(script: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quote = None;
    for c in script.chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if matches!(c, '"' | '\'') => quote = Some(c),
            None if c.is_whitespace() || matches!(c, '=' | ';') => words.push(String::new()),
            _ => words.last_mut().into_iter().for_each(|word| word.push(c)),
        }
    }
    words
}

fn root_folder(uri: &str) -> Option<PathBuf> {
    if !uri.starts_with("file://") {
        return existing_folder(uri);
    }
    Url::parse(uri).ok()?.to_file_path().ok()?.canonicalize().ok().filter(|path| path.is_dir())
}

/// Its real path, if the word names a folder.
fn existing_folder(word: &str) -> Option<PathBuf> {
    let word = Path::new(word);
    let path = match HOME_NAMES.iter().find_map(|name| word.strip_prefix(name).ok()) {
        Some(in_home) => env::home_dir()?.join(in_home),
        None => word.into(),
    };
    path.canonicalize().ok().filter(|path| path.is_dir())
}
