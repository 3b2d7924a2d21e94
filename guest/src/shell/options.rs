//! The builtins that set the shell's options and its positional parameters.

use super::Reader;
use super::state::Variable;
use crate::invocation::Invocation;
use crate::wild::Wildcard::Split;

/// Options of `set -o` that leave later commands meaning what they did. zsh takes any of its hundreds there.
const PLAIN_NAMES: &[&str] = &[
    "allexport",
    "emacs",
    "errexit",
    "errtrace",
    "functrace",
    "hashall",
    "history",
    "ignoreeof",
    "monitor",
    "noclobber",
    "noexec",
    "noglob",
    "notify",
    "nounset",
    "pipefail",
    "posix",
    "verbose",
    "vi",
    "xtrace",
];
const PLAIN_LETTERS: &str = "abefhmnouvxCET";

const PLAIN_SHOPT: &[&str] = &[
    "-s",
    "-u",
    "-q",
    "-p",
    "dotglob",
    "nullglob",
    "globstar",
    "failglob",
    "extglob",
    "nocasematch",
    "inherit_errexit",
    "lastpipe",
];

/// Whether the options that these words switch on or off are all plain.
fn are_plain(words: &[&str]) -> bool {
    let mut words = words.iter();
    while let Some(letters) = words.next().and_then(|word| word.strip_prefix(['-', '+'])) {
        if letters == "-" {
            break;
        }
        let mut names = words.by_ref().take(letters.matches('o').count());
        if !letters.chars().all(|letter| PLAIN_LETTERS.contains(letter))
            || !names.all(|name| PLAIN_NAMES.contains(name))
        {
            return false;
        }
    }
    true
}

impl Reader<'_> {
    pub(super) fn shift(&mut self, run: &Invocation) {
        let count = run.words.get(1).map_or(Some(1), |count| count.parse::<usize>().ok());
        let arguments = self.state.variable("@").filter(|variable| !variable.may_lack_items);
        let items = arguments.map(|variable| &variable.items).zip(count).and_then(|(items, count)| {
            let (dropped, kept) = items.split_at_checked(count).unwrap_or((&[], items));
            let is_sure = items.iter().all(|item| !item.has(Split)) && dropped.iter().all(|item| item.is_exact());
            is_sure.then(|| kept.to_vec())
        });
        self.assign("@", items.unwrap_or_else(|| Variable::unknown().items));
    }

    pub(super) fn set(&mut self, run: &Invocation) {
        let arguments = &run.words[1..];
        let texts: Vec<&str> = arguments.iter().map(|word| word.as_str()).collect();
        let has_dashes = texts.contains(&"--");
        if !are_plain(&texts) || run.may_have_more && !has_dashes {
            self.unknown("`set` changes how later commands are read");
        }
        self.note_tracing(run);
        match arguments.split_first() {
            None => self.print_environment(),
            Some((first, rest)) if first == "--" => self.assign_arguments(rest),
            _ if !run.operands.is_empty() || has_dashes => self.forget("@"),
            _ => {}
        }
    }

    pub(super) fn note_tracing(&mut self, run: &Invocation) {
        self.is_tracing |= run.has("-x") || run.values("-o").any(|name| name == "xtrace");
    }

    /// bash's `shopt`, and zsh's `setopt` and `unsetopt`.
    pub(super) fn shell_options(&mut self, run: &Invocation) {
        let arguments = &run.words[1..];
        if !arguments.iter().all(|word| PLAIN_SHOPT.contains(&word.as_str())) {
            self.unknown("a shell option changes how later commands are read");
        }
        self.state.edit().dot_glob |= arguments.iter().any(|word| word == "dotglob");
        self.state.edit().null_glob |= arguments.iter().any(|word| word == "nullglob");
        self.state.edit().fail_glob |= arguments.iter().any(|word| word == "failglob");
    }
}
