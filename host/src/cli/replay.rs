//! `callgate policy replay`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use callgate_core::comparison::{ChangedVerdict, Comparison, Counts};
use callgate_core::gate::Options;
use callgate_core::ledger::Ledger;
use callgate_core::policy::Choice;
use callgate_core::text::printable;
use callgate_core::{Gate, Places, State, Verdict};
use callgate_reports::reading::{CallReader, STDIN};
use callgate_reports::replay::{self, Replayed, Transcripts};
use callgate_reports::{subject, time};
use jiff::Timestamp;

use super::Common;
use super::output::{self, Paint};
use super::report::Progress;

#[derive(clap::Args)]
pub(super) struct Replay {
    /// The draft, unless --policy gives it. Then transcripts or folders of them [default: the ledger]
    #[arg(value_name = "DRAFT|PATH")]
    words: Vec<PathBuf>,
    /// Replay the installed agents' transcripts, and not the ledger
    #[arg(long)]
    transcripts: bool,
    /// Only calls from this time on: a date, a timestamp, or an age such as 7d
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
}

/// Whether a word names a policy file or a preset, and not transcripts.
fn is_draft(word: &Path) -> bool {
    match word.extension() {
        Some(extension) => extension == "toml",
        None => !word.exists() && word != Path::new(STDIN),
    }
}

impl Replay {
    pub(super) fn run(self, common: &Common) -> Result<()> {
        let (drafts, paths) = self.words.split_at(self.words.iter().take_while(|word| is_draft(word)).count());
        let state = State::new(Places::find());
        let mut options = common.options();
        options.policies.extend(drafts.iter().map(Choice::named));
        let draft = crate::open::gate(&state, options)?;
        // A fault in the draft is reported even if there is no call to try it on.
        draft.policies().current(&[])?;
        let replayed = self.replay(&state, &draft, paths.to_vec(), common)?;
        note_gaps(&replayed);
        let mut out = BufWriter::new(io::stdout().lock());
        if common.json {
            output::json(&mut out, &replayed.comparison)?;
        } else {
            write_comparison(&replayed.comparison, &mut out)?;
        }
        Ok(out.flush()?)
    }

    fn replay(&self, state: &State, draft: &Gate, mut paths: Vec<PathBuf>, common: &Common) -> Result<Replayed> {
        let replay = replay::Replay { draft: draft.policies(), since: self.since };
        let home = &state.places().home;
        if self.transcripts {
            paths.extend(callgate_agents::transcript_folders(home));
        } else if paths.is_empty() {
            return Ok(replay.of_ledger(&Ledger::new(state))?);
        }
        let present = crate::open::gate(state, Options::default())?;
        let workspace = common.workspace(None).unwrap_or_default();
        let transcripts = Transcripts { paths: &paths, present: present.policies(), workspace: &workspace };
        let mut reader = CallReader { reducers: draft.reducers(), home, observer: &mut Progress::new() };
        Ok(replay.of_transcripts(&transcripts, &mut reader)?)
    }
}

fn note_gaps(replayed: &Replayed) {
    if replayed.damaged_lines > 0 {
        let lines = output::count(replayed.damaged_lines, "damaged line", "damaged lines");
        output::note(&format!("left out {lines} of the ledger"));
    }
    if replayed.lacks_activity {
        output::note(
            "spend and todos were not recorded for some calls, which are replayed as if their session had just begun",
        );
    }
}

pub(super) fn write_comparison(comparison: &Comparison, out: &mut impl Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    for change in &comparison.changes {
        write_change(change, paint, out)?;
    }
    if !comparison.changes.is_empty() {
        writeln!(out)?;
    }
    let calls = output::count(comparison.calls, "call", "calls");
    let changes = output::count(comparison.changes.len() as u64, "verdict", "verdicts");
    writeln!(out, "Of {calls}, {changes} would change.")?;
    write_counts("Before:", &comparison.before, out)?;
    write_counts("After: ", &comparison.after, out)?;
    if comparison.masked > 0 {
        let masked = output::count(comparison.masked, "call", "calls");
        writeln!(out, "In {masked}, contents or secrets were masked, so a rule on those can differ.")?;
    }
    Ok(())
}

fn write_change(change: &ChangedVerdict, paint: Paint, out: &mut impl Write) -> io::Result<()> {
    let painted = |verdict: Verdict| paint.verdict(verdict, &format!("{verdict:5}"));
    let time = paint.faint(output::to_the_second(&change.time));
    let before = painted(change.before.verdict);
    let after = painted(change.after.verdict);
    let rule = printable(&change.after.rule);
    let subject = subject::of(change.server.as_deref(), &change.tool, &change.args);
    let masked = if change.masked { " (masked)" } else { "" };
    writeln!(out, "{time} {before} -> {after} [{rule}] {subject}{masked}")
}

fn write_counts(label: &str, counts: &Counts, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{label} prompt rate {:.1}% ({})", counts.prompt_rate * 100.0, counts.tally)
}
