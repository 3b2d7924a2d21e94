//! What common programs print, for the substitutions and pipes that take it further.

use super::state::is_number;
use super::{Reader, Stream};
use crate::invocation::table::Role;
use crate::invocation::{Flag, Invocation};
use crate::path::{file_name, is_deep, join};
use crate::wild::globs;
use crate::wild::{DEEP, DIGITS, HERE, NAME, SLASH, STAR, VISIBLE, WildStr, WildString, plain};

/// The variables of `go env` that each hold one folder.
const GO_FOLDERS: [&str; 4] = ["GOCACHE", "GOMODCACHE", "GOPATH", "GOROOT"];

/// The options of `ls` with which it still prints names alone.
const PLAIN_LISTING: [&str; 7] = ["-1", "-d", "-t", "-r", "-S", "-v", "-U"];

/// The options of `rg` and `fd` that bring hidden files in.
const SHOW_HIDDEN: [&str; 3] = ["--hidden", "--unrestricted", "-u"];

/// Which files a search lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listed {
    All,
    NotHidden,
}

/// Every file beneath a folder.
pub(super) fn beneath(folder: &WildStr, listed: Listed) -> WildString {
    let (folders, name) = if listed == Listed::All { (DEEP, NAME) } else { (VISIBLE, STAR) };
    WildString::concat([folder.trim_end_matches('/'), SLASH, folders, SLASH, name])
}

/// Whether `date` prints only digits and the marks between them.
fn is_timestamp(format: &WildStr) -> bool {
    let is_field = |field: &WildStr| {
        let mut letters = field.chars();
        letters.next().is_some_and(|letter| "FHMNSYdjmsy".contains(letter)) && letters.all(|mark| "-_TZ".contains(mark))
    };
    format.strip_prefix("+%").is_some_and(|fields| fields.split('%').all(is_field))
}

/// Whether grep prints one number, with no file's name before it.
fn is_count(run: &Invocation) -> bool {
    let is_plain = |flag: &Flag| ["-c", "-i", "-v", "-w", "-E", "-F"].iter().any(|name| flag.is(name));
    run.has("-c") && run.flags.iter().all(is_plain) && run.own_operands().skip(1).all(WildStr::is_exact)
}

fn go_files(run: &Invocation) -> Vec<WildString> {
    let within = run.own_operands().map(|folder| WildString::concat([&beneath(folder, Listed::All), plain(".go")]));
    within.chain(run.own_operands().filter(|path| *path != HERE).map(Into::into)).collect()
}

fn folder_of(path: &WildStr) -> Option<&WildStr> {
    match path.trim_end_matches('/').rsplit_once('/') {
        _ if path.is_unknown() => None,
        None => Some(HERE),
        Some((folder, _)) if folder.is_empty() || is_deep(file_name(folder)) => None,
        Some((folder, _)) => Some(folder),
    }
}

fn listing(run: &Invocation) -> Option<Vec<WildString>> {
    let is_plain = run.flags.iter().all(|flag| PLAIN_LISTING.contains(&flag.name.as_str()));
    // A folder's files are printed by their names alone, which then count from the current folder.
    let names = (!run.has("-d")).then(|| STAR.to_owned());
    (is_plain && !run.operands.is_empty()).then(|| run.own_operands().map(Into::into).chain(names).collect())
}

/// The files that `grep -l`, `rg -l` or `rg --files` can name.
fn matching_files(run: &Invocation) -> Option<Vec<WildString>> {
    let prints_lines = ["-c", "-o", "--json", "--vimgrep"].iter().any(|name| run.has(name));
    let has_unknown_option =
        run.flags.iter().any(|flag| !flag.is_listed() && !matches!(flag.name.as_str(), "-0" | "-Z"));
    if !run.has("-l") && !run.has("--files") || prints_lines || has_unknown_option {
        return None;
    }
    let has_pattern = run.has("--files") || run.has_role(Role::Pattern) || run.has_role(Role::PatternFile);
    let named: Vec<&WildStr> = run.own_operands().skip(usize::from(!has_pattern)).collect();
    let mut paths: Vec<WildString> = named.iter().filter(|path| **path != HERE).map(|&path| path.into()).collect();
    let is_rg = run.name() == "rg";
    if !is_rg && !run.has_role(Role::Recursive) {
        return Some(paths);
    }
    let filters = run.flags.iter().filter(|flag| flag.role() == Role::Filter).filter_map(|flag| run.value(flag));
    let chosen: Vec<&WildStr> = filters.filter(|glob| !glob.starts_with('!')).collect();
    let patterns: Vec<Vec<WildString>> = chosen.iter().map(|glob| globs::filter_patterns(&glob.show())).collect();
    let is_narrowed = !chosen.is_empty() && patterns.iter().flatten().all(|it| file_name(it).contains('.'));
    // rg takes a hidden file that a filter or a type chooses.
    let listed =
        if is_rg && chosen.is_empty() && !run.has_role(Role::Recursive) { Listed::NotHidden } else { Listed::All };
    for root in if named.is_empty() { vec![HERE] } else { named } {
        if is_narrowed && patterns.iter().all(|found| !found.is_empty()) {
            paths.extend(patterns.iter().flatten().map(|pattern| join(root, pattern)));
        } else {
            paths.push(beneath(root, listed));
        }
    }
    Some(paths)
}

/// The files that `fd` can name, by the words before any command that it runs.
pub(super) fn found_by_fd(run: &Invocation) -> Option<Vec<WildString>> {
    let moves = ["--search-path", "--base-directory", "--absolute-path"].iter().any(|name| run.has(name));
    if moves || run.may_have_more || run.flags.iter().any(|flag| !flag.is_listed()) {
        return None;
    }
    let listed = if SHOW_HIDDEN.iter().any(|name| run.has(name)) { Listed::All } else { Listed::NotHidden };
    let named: Vec<&WildStr> = run.own_operands().skip(1).collect();
    let mut paths = Vec::new();
    for root in if named.is_empty() { vec![HERE] } else { named } {
        let any = beneath(root, listed);
        let before = paths.len();
        paths.extend(run.values("-e").map(|end| WildString::concat([&any, plain("."), end.trim_start_matches('.')])));
        if paths.len() == before {
            paths.push(any);
        }
    }
    Some(paths)
}

/// Whether the output is one name that is neither hidden nor an option.
pub(super) fn is_plain_name(output: &Stream) -> bool {
    let is_plain = |text: &WildStr| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"~^".contains(&byte));
    match output {
        Stream::Word(word) => *word == STAR || *word == DIGITS,
        Stream::Text(text) => is_plain(text),
        _ => false,
    }
}

impl Reader<'_> {
    /// Sets the output of a program whose handler has left it unknown.
    pub(super) fn known_output(&mut self, run: &Invocation) {
        if !self.is_captured || run.may_have_more || !run.is_bare() || !matches!(self.output, Stream::Unknown) {
            return;
        }
        let operands: Vec<&WildStr> = run.operands.iter().take(3).map(|&operand| run.operand(operand)).collect();
        let texts: Vec<&str> = operands.iter().map(|word| word.as_str()).collect();
        let word = |text: &WildStr| Stream::Word(text.into());
        let is_bare = run.flags.is_empty();
        let output = match (run.name().as_str(), &texts[..]) {
            ("go", ["env", name]) if is_bare && GO_FOLDERS.contains(name) => Some(Stream::Folder),
            ("npm" | "pnpm", ["root" | "prefix" | "bin"]) | ("gem", ["env", "home"]) => Some(Stream::Folder),
            ("brew", [] | [_]) if run.has("--prefix") => Some(Stream::Folder),
            ("rustc", ["sysroot"]) if run.has("--print") => Some(Stream::Folder),
            ("which", [_]) if is_bare => Some(Stream::Folder),
            ("date", [_]) if is_timestamp(operands[0]) => Some(word(DIGITS)),
            ("id", []) if run.flags.len() == 1 && (run.has("-u") || run.has("-g")) => Some(word(DIGITS)),
            ("go", ["list", ..]) if is_bare => Some(word(STAR)),
            ("pgrep", _) if run.flags.iter().all(|flag| ["-f", "-x", "-n", "-o"].iter().any(|name| flag.is(name))) => {
                Some(word(DIGITS))
            }
            ("seq", [_, ..]) if is_bare && operands.iter().all(|word| is_number(word)) => Some(word(DIGITS)),
            ("grep", [_] | [_, _]) if is_count(run) => Some(word(DIGITS)),
            ("curl", [_])
                if run.values("-w").eq(["%{http_code}"]) && run.values("-o").eq(["/dev/null"]) && !run.has("-D") =>
            {
                Some(word(DIGITS))
            }
            ("gofmt", _) if run.has("-l") && !run.has("-d") => Some(Stream::Paths(go_files(run))),
            ("uuidgen", []) => Some(word(DIGITS)),
            ("whoami" | "hostname", []) => Some(word(STAR)),
            ("uname", []) if run.flags.len() < 2 && !run.has("-a") && !run.has("-v") => Some(word(STAR)),
            ("dirname", [_]) if is_bare => folder_of(operands[0]).map(word),
            ("basename", [_]) if is_bare && !operands[0].is_unknown() => Some(word(file_name(operands[0]))),
            ("ls", _) => listing(run).map(Stream::Paths),
            ("rg" | "grep", _) => matching_files(run).map(Stream::Paths),
            _ => None,
        };
        self.output = output.unwrap_or(Stream::Unknown);
    }
}
