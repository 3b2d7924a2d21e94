//! Versions, trials and their outcomes, for people.

use std::io::{self, Write};

use callgate_core::Verdict;
use callgate_core::text::printable;
use callgate_fleet::wire::{Outcome, Trial, Version, VersionDetail};

use crate::cli::output::{self, Paint};
use crate::cli::table;

fn subject(module: Option<&str>) -> String {
    module.map_or("the policy".into(), |name| format!("module {}", printable(name)))
}

pub(super) fn versions(versions: &[Version], mut out: &mut dyn Write) -> io::Result<()> {
    if versions.is_empty() {
        return writeln!(out, "There is no version yet. Make one with: callgate rollout draft FILE");
    }
    let mut rows = vec![table::cells(["Version", "Of", "State", "Author", "Made", "Note"])];
    for Version { version, module, state, author, created, note, .. } in versions {
        let of = subject(module.as_deref());
        rows.push(table::cells([&version.to_string(), &of, state.name(), author, &output::time(*created), note]));
    }
    table::write(&mut out, &rows, 0..1)
}

/// With their tabs, and nothing else that could steer a terminal.
pub(super) fn lines(text: &str, out: &mut dyn Write) -> io::Result<()> {
    for line in text.lines() {
        writeln!(out, "{}", line.split('\t').map(printable).collect::<Vec<_>>().join("\t"))?;
    }
    Ok(())
}

pub(super) fn detail(detail: &VersionDetail, out: &mut dyn Write) -> io::Result<()> {
    versions(std::slice::from_ref(&detail.version), out)?;
    writeln!(out)?;
    lines(&detail.diff, out)
}

pub(super) fn outcome(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    let painted = |verdict: Verdict| paint.verdict(verdict, &format!("{verdict:5}"));
    for change in outcome.changes.iter().rev() {
        let time = paint.faint(&printable(output::to_the_second(&change.time)));
        let verdicts = format!("{} -> {}", painted(change.before.verdict), painted(change.after.verdict));
        let whose = change.person.as_ref().unwrap_or(&change.runner);
        let call = format!("[{}] {whose}: {} {}", change.after.rule, change.tool, change.subject);
        writeln!(out, "{time} {verdicts} {}", printable(&call))?;
    }
    let calls = output::count(outcome.calls, "call", "calls");
    let changes = output::count(outcome.changed, "verdict", "verdicts");
    let is_cut = outcome.changed > outcome.changes.len() as u64;
    let listed = if is_cut { format!(" The latest {} are listed.", outcome.changes.len()) } else { String::new() };
    writeln!(out, "Of {calls}, {changes} would change.{listed}")?;
    writeln!(out, "Before: {}\nAfter:  {}", outcome.before, outcome.after)?;
    if outcome.masked > 0 {
        let masked = output::count(outcome.masked, "call", "calls");
        writeln!(out, "In {masked}, contents or secrets were masked, so a rule on those can differ.")?;
    }
    Ok(())
}

fn write_trial(trial: Option<&Trial>, verb: &str, out: &mut dyn Write) -> io::Result<()> {
    let Some(trial) = trial else { return writeln!(out, "No version is on trial.") };
    let how = if trial.observe { "in observe mode".into() } else { format!("on {}", trial.runners.join(", ")) };
    let of = subject(trial.module.as_deref());
    let since = output::time(trial.started);
    let sentence =
        format!("Version {} of {of} {verb} on trial {how}, since {since}, by {}.", trial.version, trial.author);
    writeln!(out, "{}", printable(&sentence))?;
    trial.outcome.as_ref().map_or(Ok(()), |so_far| outcome(so_far, out))
}

pub(super) fn trial(trial: &Option<Trial>, out: &mut dyn Write) -> io::Result<()> {
    write_trial(trial.as_ref(), "is", out)
}

pub(super) fn ended_trial(trial: &Option<Trial>, out: &mut dyn Write) -> io::Result<()> {
    write_trial(trial.as_ref(), "was", out)
}
