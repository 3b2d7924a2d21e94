//! Runs that only show their help, or what they would do.
//!
//! Only a sure sign counts. Otherwise any unknown word could be `--help`, and would soften a deny to an ask.

use crate::invocation::{Flag, Invocation};

/// Options of a dry run, each with the programs that have it. With none, any may. Some ignore what they do not know.
const DRY_RUNS: &[(&str, &[&str])] = &[
    ("--dry-run", &[]),
    ("--dryrun", &["aws"]),
    ("--what-if", &["az"]),
    ("--preview-only", &["pulumi"]),
    ("--pretend", &["artisan"]),
];

/// These have no dry run, and go ahead if they are given the option.
const IGNORE_DRY_RUNS: &[&str] = &["cdk", "cdktf"];

/// The ends of the names of options that take any text, even one that starts with a dash.
const TAKE_TEXT: &[&str] =
    &["comment", "description", "filter", "label", "message", "name", "reason", "selector", "title"];

/// Whether the word is an option, and not the value of one that is not listed.
fn stands_alone(run: &Invocation, flag: &Flag) -> bool {
    let before = run.words().get(flag.at.wrapping_sub(1)).filter(|word| word.starts_with('-'));
    !flag.late && !before.is_some_and(|option| TAKE_TEXT.iter().any(|end| option.ends_with(end)))
}

pub(super) fn is_help(run: &Invocation) -> bool {
    let has = |name: &str| {
        run.flags.iter().any(|flag| flag.is(name) && stands_alone(run, flag) && run.words()[flag.at] == name)
    };
    let ends_in = |last: &str| run.words().last().is_some_and(|word| word == last);
    // With a word after it, `-h` is often a host. To rsync it means readable sizes.
    let is_short = has("-h") && ends_in("-h") && run.name() != "rsync";
    let is_topic = run.name() == "aws" && ends_in("help") && run.operands.last().is_some_and(|last| !last.doubtful);
    let is_undone = run.words().iter().any(|word| word.starts_with("--help=") || word == "--no-help");
    (has("--help") || has("-help") || is_short || is_topic) && !is_undone
}

pub(super) fn is_dry_run(run: &Invocation) -> bool {
    let program = run.name().as_str();
    let is_dry = |flag: &Flag| {
        DRY_RUNS.iter().any(|(name, programs)| flag.is(name) && (programs.is_empty() || programs.contains(&program)))
    };
    // Given twice, the last one wins.
    let Some(last) = run.flags.iter().rfind(|flag| stands_alone(run, flag) && is_dry(flag)) else { return false };
    let is_on = run.value(last).is_none_or(|value| matches!(value.as_str(), "" | "true" | "client" | "server"));
    let is_undone = run.words().get(last.at + 1).is_some_and(|next| next == "false")
        || run.words().iter().any(|word| word.len() > "--no-".len() && "--no-dry-run".starts_with(word.as_str()));
    is_on && !is_undone && !IGNORE_DRY_RUNS.contains(&program)
}
