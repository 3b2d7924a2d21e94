//! Tells a person what the policy would have made of their past sessions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use callgate_core::Verdict;
use callgate_core::text::printable;
use callgate_reports::history::History;

use super::scope::Scope;
use crate::cli::output::count;
use crate::cli::table::number;

/// The most rules, or files, that are named in one place.
const NAMED: usize = 3;

pub(super) fn print(history: &History, scope: &Scope) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out)?;
    if history.calls > 0 {
        write_counts(history, &mut out)?;
    } else if history.transcripts_found > 0 {
        writeln!(out, "No call was replayed from {}.", sources(history))?;
    } else {
        writeln!(out, "No past session was found to try the policy on.")?;
    }
    for gap in gaps(history, scope) {
        writeln!(out, "{}", printable(&gap))?;
    }
    Ok(())
}

fn write_counts(history: &History, out: &mut impl Write) -> io::Result<()> {
    let calls = count(history.calls, "call", "calls");
    writeln!(out, "Replayed {calls} from {}.", sources(history))?;
    writeln!(out, "Under this policy, they would have been:")?;
    for (verdict, label, rules) in [
        (Verdict::Allow, "allowed", String::new()),
        (Verdict::Pass, "left to the agent", String::new()),
        (Verdict::Ask, "asked about", commonest(&history.asked_by)),
        (Verdict::Deny, "denied", commonest(&history.denied_by)),
    ] {
        let calls = history.verdicts.of(verdict);
        let share = 100.0 * calls as f64 / history.calls as f64;
        let line = format!("  {label:17}  {:>7}  {share:5.1}%  {}", number(calls), printable(&rules));
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn sources(history: &History) -> String {
    let found = count(history.transcripts_found as u64, "transcript", "transcripts") + " of your past sessions";
    if history.transcripts_read == history.transcripts_found {
        return found;
    }
    format!("{} of the {found}, newest first", history.transcripts_read)
}

fn commonest(calls_by_rule: &BTreeMap<String, u64>) -> String {
    let mut rules: Vec<_> = calls_by_rule.iter().collect();
    rules.sort_by_key(|(_, calls)| Reverse(**calls));
    let mut named: Vec<String> = rules.iter().take(NAMED).map(|(rule, calls)| format!("{rule} {calls}")).collect();
    if rules.len() > NAMED {
        named.push("…".into());
    }
    named.join(", ")
}

/// What the counts leave out, or take for granted.
fn gaps(history: &History, scope: &Scope) -> Vec<String> {
    let mut gaps = Vec::new();
    if history.out_of_time {
        gaps.push(
            "The replay stopped at its time limit. For all of it, run: callgate policy replay --transcripts".into(),
        );
    }
    for (name, why) in history.left_out.iter().take(NAMED) {
        gaps.push(format!("Left out {}: {why}.", scope.short(Path::new(name))));
    }
    if let more @ 1.. = history.left_out.len().saturating_sub(NAMED) {
        gaps.push(format!("Left out {more} more, which --json lists."));
    }
    if !history.damaged.is_empty() {
        let transcripts = count(history.damaged.len() as u64, "transcript", "transcripts");
        gaps.push(format!("Skipped broken or unfinished lines in {transcripts}."));
    }
    if history.unplaced > 0 {
        let calls = count(history.unplaced, "call", "calls");
        gaps.push(format!("The transcripts name no folder for {calls}, so this folder was assumed."));
    }
    if history.unjudged > 0 {
        let calls = count(history.unjudged, "more call", "more calls");
        gaps.push(format!("Could not judge {calls}. The usual cause is a project's policy that does not load."));
    }
    gaps
}
