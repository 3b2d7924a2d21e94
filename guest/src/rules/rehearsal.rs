//! Runs that only show their help, or what they would do.
//!
//! Only a sure sign counts. Otherwise any unknown word could be `--help`, and would soften a deny to an ask.

use crate::invocation::Invocation;

const DRY_RUNS: &[&str] = &["--dry-run", "--dryrun", "--what-if", "--preview-only", "--pretend"];

pub(super) fn is_help(run: &Invocation) -> bool {
    let ends_in = |last: &str| run.words().last().is_some_and(|word| word == last);
    // With a word after it, `-h` is often a host. To rsync it means readable sizes.
    let is_short = run.has("-h") && ends_in("-h") && run.name() != "rsync";
    let is_topic = run.name() == "aws" && ends_in("help") && run.operands.last().is_some_and(|last| !last.doubtful);
    run.has("--help") || run.has("-help") || is_short || is_topic
}

pub(super) fn is_dry_run(run: &Invocation) -> bool {
    // Given twice, the last one wins.
    let last = run.flags.iter().rfind(|flag| !flag.late && DRY_RUNS.iter().any(|name| flag.is(name)));
    let is_on = |value: &str| matches!(value, "" | "true" | "client" | "server");
    let is_undone = run.has("--no-dry-run")
        || run.words().windows(2).any(|pair| DRY_RUNS.contains(&pair[0].as_str()) && pair[1] == "false");
    !is_undone && last.is_some_and(|flag| run.value(flag).is_none_or(|value| is_on(value)))
}
