//! The single words that git prints for a substitution: a commit's id, a reference's name, or the repository's folder.
//!
//! No part of a reference's name starts with a dot, and git makes none that starts with a dash.

use super::git_output::is_count;
use crate::inquiry;
use crate::invocation::Invocation;
use crate::invocation::table::Program;
use crate::path::normalize;
use crate::shell::Reader;
use crate::wild::{self, DIGITS, STAR, WildStr, WildString, plain};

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

fn has_only(run: &Invocation, names: &[&str]) -> bool {
    run.flags.iter().all(|flag| flag.is("-C") || is_count(flag) || names.iter().any(|name| flag.is(name)))
}

/// `rev-parse` prints a word that is no revision as it is, so the word must not look like a file.
fn may_be_revision(word: &WildStr) -> bool {
    word.is_exact() && !word.contains(['.', '_']) && !word.starts_with(['/', '-'])
}

fn prints_commit_ids(run: &Invocation, subcommand: &str) -> bool {
    match subcommand {
        "merge-base" | "rev-list" => {
            has_only(run, &["--count", "--max-parents", "--fork-point", "--reverse", "-n", "--tags"])
        }
        "rev-parse" => {
            let is_from_head = |word: &WildStr| word.starts_with("HEAD") && may_be_revision(word);
            has_only(run, &["--short"]) && run.own_operands().all(is_from_head)
        }
        "log" => {
            let formats: Vec<&str> =
                run.values("--format").chain(run.values("--pretty")).map(WildStr::as_str).collect();
            matches!(formats[..], ["%H" | "%h"]) && has_only(run, CHOOSE_COMMITS)
        }
        _ => false,
    }
}

fn prints_current_branch(run: &Invocation, subcommand: &str) -> bool {
    match subcommand {
        "branch" => run.has("--show-current") && has_only(run, &["--show-current"]),
        "rev-parse" => run.has("--abbrev-ref") && has_only(run, &["--abbrev-ref"]) && run.own_operands().eq(["HEAD"]),
        _ => false,
    }
}

fn prints_names(run: &Invocation, subcommand: &str) -> bool {
    match subcommand {
        "rev-parse" => {
            let echoes_nothing_odd = run.has("--verify") || run.own_operands().all(may_be_revision);
            echoes_nothing_odd && has_only(run, &["--abbrev-ref", "--symbolic-full-name", "--short", "--verify", "-q"])
        }
        "branch" => {
            let has_plain_format = run.values("--format").all(|format| NAME_FORMATS.contains(&format.as_str()));
            has_plain_format && has_only(run, &["--format", "--merged", "--no-merged", "--list", "--sort", "-r", "-a"])
        }
        "tag" => has_only(run, &["--list", "--sort", "--merged", "--points-at"]),
        "symbolic-ref" => has_only(run, &["--short", "--quiet"]),
        // These add any text that they are given.
        "describe" => run.values("--dirty").chain(run.values("--broken")).next().is_none(),
        _ => false,
    }
}

impl Reader<'_> {
    /// What each line of git's output is, if that is one word.
    pub(super) fn git_word(&self, run: &Invocation, program: &Program) -> Option<WildString> {
        let subcommand = program.name.strip_prefix("git ")?;
        if !self.is_captured || run.may_have_more {
            None
        } else if subcommand == "rev-parse" && run.has("--show-toplevel") && run.words.len() == 3 {
            self.repository_root()
        } else if prints_commit_ids(run, subcommand) {
            Some(DIGITS.into())
        } else if prints_current_branch(run, subcommand) {
            Some(self.branch_name())
        } else {
            prints_names(run, subcommand).then(|| STAR.into())
        }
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
}
