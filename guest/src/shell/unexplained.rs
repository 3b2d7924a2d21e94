//! Words that the table does not explain. Each could name a file, or make the program run other code.

use std::collections::BTreeSet;

use super::Reader;
use crate::action::{Action, Weight};
use crate::invocation::table::{Handler, Program, Role, Use};
use crate::invocation::{Flag, Gap, Invocation, Risk, Suspect};
use crate::limits;
use crate::path::{is_relative, segments};
use crate::wild::globs::{self, Subject};
use crate::wild::{DEEP, HERE, NAME, SLASH, STAR, UNKNOWN, VISIBLE, WildStr, WildString};
use crate::wit::{Access, Reach};

/// Parts of the names of options that take code, a command or a program.
const CODE_WORDS: &[&str] = &[
    "command", "compiler", "editor", "eval", "exec", "extld", "hook", "import", "linker", "loader", "pager", "plugin",
    "preload", "program", "require", "resolver", "runner", "script", "setup", "shell", "teardown", "wrapper",
];

/// Parts of the names of options with which a build also ships its result, or empties a folder.
const RISKY_WORDS: &[&str] = &["deploy", "emptyout", "publish", "push", "upload"];

/// Options that start so take no value.
const SWITCH_STARTS: &[&str] = &["allow", "disable", "follow", "foreground", "ignore", "no-", "skip"];

/// The ends of the names of variables that say where a tool is installed.
const TOOL_VARIABLES: &[&str] = &["_BIN", "_BINARY", "_HOME", "_PATH", "_ROOT"];

/// The folders that most machines have in `/`.
const TOP_FOLDERS: &[&str] = &[
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "bin",
    "boot",
    "dev",
    "etc",
    "home",
    "lib",
    "media",
    "mnt",
    "opt",
    "private",
    "proc",
    "root",
    "run",
    "sbin",
    "srv",
    "sys",
    "tmp",
    "usr",
    "var",
];

/// Whether the table, or the program's handler, says what becomes of its operands.
pub(super) fn explains_operands(program: &Program) -> bool {
    let has_subcommand = program.name.contains(' ');
    match program.handler {
        _ if program.names_only || program.runs_operands || !program.operands.is_empty() => true,
        Handler::None => program.wraps.is_some() || program.wraps_after_dashes,
        Handler::Container | Handler::Git => has_subcommand,
        Handler::Forge | Handler::Interpreter | Handler::Packages | Handler::Shell => false,
        _ => true,
    }
}

/// The words of a run that could be files, each with whether it could also be written.
fn loose_words(run: &Invocation) -> Vec<(&WildStr, Access)> {
    let end = run.command_at.unwrap_or(run.words.len());
    let mut found = Vec::new();
    let mut numbers = BTreeSet::new();
    let mut has_unknown_option = false;
    for flag in run.flags.iter().filter(|flag| flag.at < end && flag.at > 0) {
        if !flag.is_listed() {
            if is_plain_letter(run, flag) {
                continue;
            }
            has_unknown_option = true;
            numbers.insert(flag.at);
            let next = flag.at + 1;
            if next >= end || run.words[flag.at].contains('=') || run.words[next].starts_with('-') {
                continue;
            }
            // The manuals of a checked program have no such option that writes.
            match run.program.filter(|program| program.checked && !run.words[flag.at].contains('/')) {
                Some(program)
                    if program.operands.first() == Some(&Use::Pattern)
                        && run.operands.first().is_some_and(|first| first.at == next) => {}
                Some(_) => found.push((run.words[next].as_text(), Access::Read)),
                None => numbers.extend([next]),
            }
        } else if let Some(value) = run.value(flag) {
            found.extend(loose_value(run, flag, value));
        }
    }
    // An option that takes a value after all moves each operand to the use of the one before it.
    let may_shift = |program: &Program| has_unknown_option && matches!(program.operands, [Use::Read, Use::Write]);
    let is_read_as_script = |program: &Program| program.handler == Handler::Shell && run.has("-c");
    let is_explained =
        |program: &Program| (explains_operands(program) || is_read_as_script(program)) && !may_shift(program);
    if !run.program.is_some_and(is_explained) {
        numbers.extend(run.operands.iter().skip(run.subcommands).map(|operand| operand.at).filter(|&at| at < end));
    }
    found.extend(numbers.into_iter().map(|at| (run.words[at].as_text(), Access::Write)));
    found
}

/// Whether an option that is not listed is known to take no file all the same.
fn is_plain_letter(run: &Invocation, flag: &Flag) -> bool {
    let letters = &run.words[flag.at][1..];
    let is_number = letters.bytes().all(|byte| byte.is_ascii_digit());
    let is_checked = run.program.is_some_and(|program| program.checked && !program.single_dash);
    is_number || is_checked && !letters.starts_with('-') && !letters.contains(['/', '='])
}

fn loose_value<'r>(run: &Invocation, flag: &Flag, value: &'r WildStr) -> Option<(&'r WildStr, Access)> {
    // Where another system's option takes no value, the word is a file that is read.
    let reads = run.program.is_some_and(|program| program.operands.last() == Some(&Use::Read));
    let may_be_operand = reads && flag.name.len() == 2 && flag.takes_next_word() && value.is_exact();
    match flag.role() {
        Role::Place => Some((value, Access::Write)),
        Role::Plain if may_be_operand => Some((value, Access::Read)),
        _ => None,
    }
}

/// Whether the word is an option that is named as if it took code, or holds one, as `-ldflags=-extld=x` does.
fn names_code(word: &WildStr) -> bool {
    let options = word.as_str().split([' ', '=', ',']).filter(|part| part.starts_with('-'));
    options.map(|option| option.trim_start_matches('-').to_ascii_lowercase()).any(|name| {
        let is_switch = SWITCH_STARTS.iter().any(|start| name.starts_with(start));
        !is_switch && CODE_WORDS.iter().chain(RISKY_WORDS).any(|word| name.contains(word))
    })
}

fn looks_like_path(text: &WildStr) -> bool {
    text.contains(['/', '.', '~']) || !text.is_exact()
}

/// The texts in a word that could be a path: `-o/a`, `--out=a`, `html:a`, `a,b` and `@a` hold some.
fn paths_in(word: &WildStr) -> Vec<&WildStr> {
    let is_option = word.starts_with('-');
    let word = word.strip_prefix("file://").unwrap_or(word);
    let mut paths = Vec::new();
    if word.len() > limits::PATH_BYTES || word.contains('\n') {
        return paths;
    }
    // A URL ends what could be a path.
    let scheme =
        word.find("://").map(|at| word.as_str()[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len());
    let word = match scheme {
        Some(at) if !word[at..].starts_with("file://") => &word[..at],
        _ => word,
    };
    match word.split_once('=') {
        // A sentence is no path, though it may end like one.
        _ if !is_option && word.contains(' ') && !word.starts_with(['/', '.', '~']) && word.is_exact() => return paths,
        _ if !is_option => paths.push(word),
        Some((_, value)) => paths.push(value),
        None if word.starts_with("--") => {}
        None => {
            let after_letter = word.char_indices().nth(2).map(|(at, _)| at);
            let after_letters = word.find(['/', '.', '~']).filter(|&at| Some(at) != after_letter);
            let starts = after_letter.into_iter().chain(after_letters);
            paths.extend(starts.map(|at| &word[at..]).filter(|rest| looks_like_path(rest)));
        }
    }
    let parts = word.split_where(|c| matches!(c, '=' | ':' | ',' | '@') || is_option && c == ' ');
    for part in parts.filter(|part| looks_like_path(part) && !part.starts_with('-')) {
        if !paths.contains(&part) {
            paths.push(part);
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

impl Reader<'_> {
    /// Notes the gaps in what is known of a run. The shell must be in the folder that the program works in.
    pub(super) fn find_gaps(&mut self, run: &Invocation) {
        if self.is_guessing || run.program.is_some_and(|program| program.names_only || program.handler == Handler::Find)
        {
            return;
        }
        let changes_here = run.program.is_some_and(|program| program.changes_here);
        let mut suspects = Vec::new();
        for (word, access) in loose_words(run) {
            let is_input = word == "-" || ["/dev/stdin", "/dev/fd/"].iter().any(|start| word.starts_with(start));
            let is_place = run.flags.iter().any(|flag| flag.role() == Role::Place && run.value(flag) == Some(word));
            if run.program.is_some() && names_code(word)
                || is_place && (is_input || word.contains("=-") || word.contains("://"))
            {
                self.gaps.push(Gap::Word(word.into()));
            }
            suspects.extend(paths_in(word).into_iter().map(|path| (word.to_owned(), path.to_owned(), access)));
        }
        if changes_here {
            self.suspect_folder();
            suspects.extend(self.exported_paths().map(|(path, access)| (path.to_owned(), path.to_owned(), access)));
        }
        if let Some((word, ..)) = suspects.get(limits::SUSPECTS) {
            self.suspect(word, UNKNOWN, || Risk::Write);
        }
        for (word, path, access) in suspects.iter().take(limits::SUSPECTS) {
            self.suspect_word(word, path, *access);
            // Many programs expand a glob that the shell has left alone.
            if path.contains(['*', '?', '{']) && path.len() < 256 {
                let patterns = globs::expand(path, Subject::Path).unwrap_or_default();
                for pattern in patterns.iter().take(16).filter(|pattern| *pattern != path) {
                    self.suspect_word(word, pattern, *access);
                }
            }
        }
    }

    /// The run changes the current folder, or runs what is in it.
    pub(super) fn suspect_folder(&mut self) {
        self.suspect(HERE, HERE, || Risk::Write);
    }

    /// Programs take files from variables too, as in `COVERAGE_FILE=~/.profile pytest`.
    fn exported_paths(&self) -> impl Iterator<Item = (&WildStr, Access)> {
        let exported = self.state.scope.variables.iter().filter(|(_, variable)| variable.exported);
        exported.filter_map(|(name, variable)| {
            let path = variable.items.first().filter(|value| value.starts_with(['/', '.']))?;
            let is_tool = TOOL_VARIABLES.iter().any(|end| name.ends_with(end));
            Some((path.as_text(), if is_tool { Access::Read } else { Access::Write }))
        })
    }

    pub(super) fn suspect_word(&mut self, word: &WildStr, path: &WildStr, access: Access) {
        if path.starts_with('/') && !self.may_be_on_disk(path) {
            return;
        }
        // Whatever was found in a folder says no more than the folder's own name does.
        let any_file = WildString::concat([SLASH, DEEP, SLASH, NAME]);
        let any_visible_file = WildString::concat([SLASH, VISIBLE, SLASH, STAR]);
        let path = path.strip_suffix(&any_file).or(path.strip_suffix(&any_visible_file)).unwrap_or(path);
        // Many programs expand a `~` that the shell has left alone.
        let path = match path.strip_prefix("~").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => WildString::concat([self.context.home(), rest]),
            None => path.into(),
        };
        let is_here = is_relative(&path) && !segments(&path).any(|name| name == "..");
        let is_bare = !looks_like_path(&path) && !word.starts_with('-');
        let cwd = self.state.cwd.clone();
        self.suspect(word, &path, || match access {
            Access::Write if !is_here => Risk::Write,
            Access::Write if !is_bare => Risk::WriteIn(cwd.as_text().into()),
            _ => Risk::Read,
        });
    }

    /// Routes and patterns start with a slash too: `/api/users`, `/^test/`.
    fn may_be_on_disk(&self, path: &WildStr) -> bool {
        let Some(top) = segments(path).next() else { return true };
        let folder = WildString::concat([SLASH, top]);
        !top.is_exact()
            || top.starts_with('.')
            || TOP_FOLDERS.contains(&top.as_str())
            || self.context.home().starts_with(folder.as_str())
            || self.state.cwd.starts_with(folder.as_str())
            || (self.context.resolve)(&folder).folder
    }

    /// Adds a gap for each place that the path can be, through the links and folders of the command so far.
    pub(super) fn suspect(&mut self, word: &WildStr, path: &WildStr, risk: impl Fn() -> Risk) {
        let first = self.steps.len();
        self.weighted_path(Access::Read, path, Reach::One, Weight::Full);
        for step in self.steps.split_off(first) {
            match step.action {
                Action::Path(used) => {
                    self.gaps.push(Gap::Path(Suspect { word: word.into(), path: used.path, risk: risk() }))
                }
                _ => self.steps.push(step),
            }
        }
    }
}
