//! What git prints of files: their lines, or their names.

use super::git::pathspec;
use crate::action::Weight;
use crate::invocation::table::{Program, Role};
use crate::invocation::{Flag, Invocation};
use crate::shell::outputs::{Listed, beneath};
use crate::shell::{Reader, Stream};
use crate::wild::{HERE, WildStr, WildString};
use crate::wit::{Access, Reach};

/// Options with which a diff has no lines of the files, unless another asks for them.
const SUMMARIES: &[&str] =
    &["--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet", "--no-patch"];

/// The options of `git ls-files` with which it prints paths alone.
const LISTS_PATHS: &[&str] = &["-c", "--cached", "-m", "--modified", "-o", "--others", "--exclude-standard", "-z"];

/// As in `-5`.
pub(super) fn is_count(flag: &Flag) -> bool {
    flag.name.ends_with(|c: char| c.is_ascii_digit())
}

/// The file in `HEAD:path` or `-L 1,9:path`. It is printed whatever the options say.
fn after_colon(word: &WildStr) -> Option<&WildStr> {
    let is_magic = [":(", ":!", ":^"].iter().any(|start| word.starts_with(start));
    word.rsplit_once(':').filter(|_| !is_magic).map(|(_, path)| path)
}

impl Reader<'_> {
    pub(super) fn git_shows(&mut self, run: &Invocation, program: &Program) {
        let is_log = matches!(program.name, "git log" | "git reflog");
        let shows_text = run.has_role(Role::Shows) || !is_log && !SUMMARIES.iter().any(|name| run.has(name));
        let may_show_text = run.flags.iter().any(|flag| !flag.is_listed() && !is_count(flag));
        for word in run.own_operands().chain(run.values("-L")) {
            let Some(path) = pathspec(after_colon(word).unwrap_or(word)) else { continue };
            if shows_text || after_colon(word).is_some() {
                self.git_reads(run, &path);
            } else if may_show_text {
                self.suspect_word(word, &path, Access::Read);
            }
        }
        if program.name == "git diff" && run.has("--name-only") && !shows_text && !may_show_text {
            self.list_files(run);
        }
    }

    /// Outside the repository, git takes any file. Inside, the word may as well be a revision.
    fn git_reads(&mut self, run: &Invocation, path: &WildStr) {
        if run.has("--no-index") || path.starts_with('/') || path.starts_with("../") {
            self.path(Access::Read, path, Reach::Search);
        } else {
            self.weighted_path(Access::Read, path, Reach::One, Weight::Named);
        }
    }

    pub(super) fn git_grep(&mut self, run: &Invocation) {
        let has_pattern = run.has_role(Role::Pattern) || run.has_role(Role::PatternFile);
        // An unknown word could be the option that gives the pattern.
        let skipped = usize::from(!has_pattern && !run.may_have_more);
        let mut words: Vec<&WildStr> = run.own_operands().skip(skipped).collect();
        if words.is_empty() && run.has("--no-index") {
            words.push(HERE);
        }
        for path in words.into_iter().filter_map(|word| pathspec(after_colon(word).unwrap_or(word))) {
            self.git_reads(run, &path);
        }
        if (run.has("-l") || run.has("--name-only")) && run.own_operands().count() == skipped {
            self.output = Stream::Paths(vec![beneath(HERE, Listed::All)]);
        }
    }

    pub(super) fn git_ls_files(&mut self, run: &Invocation) {
        if run.flags.iter().all(|flag| LISTS_PATHS.contains(&flag.name.as_str())) {
            self.list_files(run);
        }
    }

    /// The output is names of files in the repository.
    fn list_files(&mut self, run: &Invocation) {
        let is_within = |word: &WildStr| !word.is_unknown() && !word.starts_with(['/', ':']) && !word.contains("../");
        if run.has("--no-index") || !run.own_operands().all(is_within) {
            return;
        }
        // In a diff, the words before `--` can be revisions.
        let dashes = run.words.iter().position(|word| word == "--");
        let first = if run.has("--name-only") { dashes.unwrap_or(run.words.len()) } else { 0 };
        let chosen = run.operands.iter().skip(run.subcommands).filter(|operand| operand.at > first);
        let endings: Option<Vec<&WildStr>> = chosen.map(|&operand| ending_of(run.operand(operand))).collect();
        let any_file = beneath(HERE, Listed::All);
        self.output = Stream::Paths(match endings.filter(|endings| !endings.is_empty()) {
            Some(endings) => endings.into_iter().map(|end| WildString::concat([&any_file, end])).collect(),
            None => vec![any_file],
        });
    }
}

/// The `.rs` of a pathspec such as `src/*.rs`.
fn ending_of(pathspec: &WildStr) -> Option<&WildStr> {
    let (_, ending) = pathspec.rsplit_once('*')?;
    (ending.starts_with('.') && ending.is_exact() && !ending.contains(['/', '[', '?'])).then_some(ending)
}
