//! What common programs print, for the substitutions and pipes that take it further.

use super::state::is_number;
use super::{Reader, Stream};
use crate::invocation::Invocation;
use crate::invocation::table::Role;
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

fn go_files(run: &Invocation) -> Vec<WildString> {
    let within = run.own_operands().map(|folder| WildString::concat([&beneath(folder, Listed::All), plain(".go")]));
    within.chain(run.own_operands().filter(|path| *path != HERE).map(Into::into)).collect()
}

fn folder_of(path: &WildStr) -> Option<&WildStr> {
    match path.trim_end_matches('/').rsplit_once('/') {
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

fn has_only(run: &Invocation, names: &[&str]) -> bool {
    run.flags.iter().all(|flag| names.iter().any(|name| flag.is(name)))
}

fn prints_folder(run: &Invocation, operands: &[&str]) -> bool {
    match (run.name().as_str(), operands) {
        ("go", ["env", name]) => run.flags.is_empty() && GO_FOLDERS.contains(name),
        ("npm" | "pnpm", ["root" | "prefix" | "bin"]) | ("gem", ["env", "home"]) => true,
        ("brew", [] | [_]) => run.has("--prefix"),
        ("rustc", ["sysroot"]) => run.has("--print"),
        ("which", [_]) => run.flags.is_empty(),
        _ => false,
    }
}

fn prints_digits(run: &Invocation, operands: &[&str]) -> bool {
    match (run.name().as_str(), operands) {
        ("date", [_]) => run.own_operands().all(is_timestamp),
        ("id", []) => run.flags.len() == 1 && has_only(run, &["-u", "-g"]),
        ("pgrep", _) => has_only(run, &["-f", "-x", "-n", "-o"]),
        ("seq", _) => run.flags.is_empty() && run.own_operands().all(is_number),
        // With several files, their names come before the counts.
        ("grep", [_] | [_, _]) => {
            let has_one_file = run.own_operands().skip(1).all(WildStr::is_exact);
            run.has("-c") && has_one_file && has_only(run, &["-c", "-i", "-v", "-w", "-E", "-F"])
        }
        ("curl", [_]) => run.values("-w").eq(["%{http_code}"]) && run.values("-o").eq(["/dev/null"]) && !run.has("-D"),
        ("uuidgen", []) => true,
        _ => false,
    }
}

fn prints_name(run: &Invocation, operands: &[&str]) -> bool {
    match (run.name().as_str(), operands) {
        ("go", ["list", ..]) => run.flags.is_empty(),
        ("uname", []) => run.flags.len() < 2 && has_only(run, &["-m", "-r", "-s"]),
        ("whoami" | "hostname", []) => true,
        _ => false,
    }
}

/// What `dirname` or `basename` makes of its one operand.
fn part_of_path(run: &Invocation) -> Option<&WildStr> {
    let [_, path] = &run.words[..] else { return None };
    match run.name().as_str() {
        _ if path.is_unknown() || path.trim_end_matches('/').is_empty() || !run.flags.is_empty() => None,
        "dirname" => folder_of(path),
        "basename" => Some(file_name(path)),
        _ => None,
    }
}

fn listed_files(run: &Invocation) -> Option<Vec<WildString>> {
    match run.name().as_str() {
        "ls" => listing(run),
        "rg" | "grep" => matching_files(run),
        "gofmt" if run.has("-l") && !run.has("-d") => Some(go_files(run)),
        _ => None,
    }
}

impl Reader<'_> {
    /// Sets the output of a program whose handler has left it unknown.
    pub(super) fn known_output(&mut self, run: &Invocation) {
        if !self.is_captured || run.may_have_more || !run.is_bare() || !matches!(self.output, Stream::Unknown) {
            return;
        }
        let operands: Vec<&str> = run.operands.iter().take(3).map(|&operand| run.operand(operand).as_str()).collect();
        self.output = if prints_folder(run, &operands) {
            Stream::Folder
        } else if prints_digits(run, &operands) {
            Stream::Word(DIGITS.into())
        } else if prints_name(run, &operands) {
            Stream::Word(STAR.into())
        } else if let Some(part) = part_of_path(run) {
            Stream::Word(part.into())
        } else {
            listed_files(run).map_or(Stream::Unknown, Stream::Paths)
        };
    }
}
