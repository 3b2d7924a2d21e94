//! What git prints: the lines of files, their names, or the repository's folder.

use super::git::pathspec;
use crate::action::Weight;
use crate::inquiry;
use crate::invocation::table::{Program, Role};
use crate::invocation::{Flag, Invocation};
use crate::path::normalize;
use crate::shell::outputs::{Listed, beneath};
use crate::shell::{Reader, Stream};
use crate::wild::{self, DIGITS, HERE, STAR, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// Options with which a diff has no lines of the files, unless another asks for them.
const SUMMARIES: &[&str] =
    &["--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet", "--no-patch"];

/// The options of `git ls-files` with which it prints paths alone.
const LISTS_PATHS: &[&str] = &["-c", "--cached", "-m", "--modified", "-o", "--others", "--exclude-standard", "-z"];

/// The options of `git log` that only choose its commits, or their format.
const CHOOSE_COMMITS: &[&str] = &[
    "--format",
    "--pretty",
    "-n",
    "--all",
    "--author",
    "--grep",
    "--since",
    "--until",
    "--reverse",
    "--merges",
    "--no-merges",
    "--first-parent",
    "--diff-filter",
    "--follow",
    "-S",
    "-G",
];

/// Formats in which a list of references has their names alone.
const NAME_FORMATS: [&str; 2] = ["%(refname)", "%(refname:short)"];

/// As in `-5`.
fn is_count(flag: &Flag) -> bool {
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

    /// The one word that git prints, if it prints no more.
    pub(super) fn git_word(&self, run: &Invocation, program: &Program) -> Option<WildString> {
        if !self.is_captured || run.may_have_more {
            return None;
        }
        let has_only = |names: &[&str]| {
            run.flags.iter().all(|flag| flag.is("-C") || is_count(flag) || names.iter().any(|it| flag.is(it)))
        };
        let is_revision =
            |word: &WildStr| word.is_exact() && !word.contains(['.', '_']) && !word.starts_with(['/', '-']);
        let prints_hashes =
            || run.values("--format").chain(run.values("--pretty")).eq(["%H"]) || run.values("--format").eq(["%h"]);
        let lists_names = run.values("--format").all(|format| NAME_FORMATS.contains(&format.as_str()));
        let word = match program.name.strip_prefix("git ")? {
            "rev-parse" if run.has("--show-toplevel") && run.words.len() == 3 => return self.repository_root(),
            "merge-base" | "rev-list"
                if has_only(&["--count", "--max-parents", "--fork-point", "--reverse", "-n", "--tags"]) =>
            {
                DIGITS
            }
            // For a word that is no revision, it prints the word.
            "rev-parse" if !run.own_operands().all(is_revision) && !run.has("--verify") => return None,
            "rev-parse" if has_only(&["--short"]) && run.own_operands().all(|word| word.starts_with("HEAD")) => DIGITS,
            "log" if prints_hashes() && has_only(CHOOSE_COMMITS) => DIGITS,
            // No part of a reference's name starts with a dot, and git makes none that starts with a dash.
            "rev-parse" if has_only(&["--abbrev-ref"]) && run.own_operands().eq(["HEAD"]) => {
                return Some(self.branch_name());
            }
            "rev-parse" if has_only(&["--abbrev-ref", "--symbolic-full-name", "--short", "--verify", "-q"]) => STAR,
            "tag" if has_only(&["--list", "--sort", "--merged", "--points-at"]) => STAR,
            "describe"
                if run
                    .flags
                    .iter()
                    .all(|flag| !flag.is("--dirty") && !flag.is("--broken") || run.value(flag).is_none()) =>
            {
                STAR
            }
            "branch" if run.has("--show-current") && has_only(&["--show-current"]) => return Some(self.branch_name()),
            "branch"
                if lists_names
                    && has_only(&["--format", "--merged", "--no-merged", "--list", "--sort", "-r", "-a"]) =>
            {
                STAR
            }
            "symbolic-ref" if has_only(&["--short", "--quiet"]) => STAR,
            _ => return None,
        };
        Some(word.into())
    }

    fn repository_root(&self) -> Option<WildString> {
        if self.is_folder(plain(".git")) {
            return Some(self.scalar("PWD"));
        }
        let cwd = Some(self.scalar("PWD")).filter(|cwd| cwd.is_exact())?;
        // git looks upwards from where a link leads.
        let cwd = (self.context.resolve)(&cwd).real.unwrap_or_else(|| normalize(&cwd).as_str().into());
        let folders = std::iter::successors(Some(cwd.as_str()), |folder| Some(folder.rsplit_once('/')?.0));
        // All are asked about at once, since each round of questions has the call judged again.
        let marked: Vec<_> =
            folders.take(16).map(|folder| (folder, inquiry::exists(&format!("{folder}/.git")))).collect();
        let (root, has_git) = marked.into_iter().find(|(_, has_git)| *has_git != Some(false))?;
        has_git.map(|_| wild::literal(root).into_owned())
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
