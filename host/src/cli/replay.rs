//! `callgate policy replay`.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::output::{self, Paint};
use super::{Common, ledger, report};
use crate::progress::reading::Reader;
use crate::progress::{Options, ToolCall, transcripts};
use crate::replay::{Comparison, Counts, Past};
use crate::runtime::wit::Needs;
use crate::text::{self, printable};
use crate::{Builder, Error, Gate, Verdict};

#[derive(clap::Args)]
pub(super) struct Replay {
    /// The draft, unless --policy gives it. Then transcripts or folders of them [default: the ledger]
    #[arg(value_name = "DRAFT|PATH")]
    words: Vec<PathBuf>,
    /// Replay the installed agents' transcripts, and not the ledger
    #[arg(long)]
    transcripts: bool,
    /// Only calls from this time on: a date, a timestamp, or an age such as 7d
    #[arg(long, value_name = "TIME", value_parser = ledger::time)]
    since: Option<Timestamp>,
}

/// Visits each call in some transcripts once. They are read one by one, to bound what is held.
pub(super) fn streamed_calls(
    gate: &Gate,
    paths: &[PathBuf],
    mut visit: impl FnMut(Past, &ToolCall) -> Result<(), Error>,
) -> Result<()> {
    let (found, mut met) = (transcripts::under(paths)?, BTreeSet::new());
    let bar = report::progress_bar(found.iter().map(|found| found.size).sum());
    for file in found.chunks(1) {
        let mut reader = Reader::new(gate, &Options { calls: true, ..Options::default() })?;
        reader.read(file, |bytes| bar.inc(bytes))?;
        bar.suspend(|| report::account_for(&reader, file))?;
        for session in reader.reducer.summary()?.sessions {
            for call in session
                .calls
                .iter()
                .filter(|call| call.id.is_empty() || met.insert((session.id.clone(), call.id.clone())))
            {
                visit(Past::streamed(&session, call, &gate.0.store.places.home), call)?;
            }
        }
    }
    bar.finish_and_clear();
    Ok(())
}

impl Comparison {
    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let paint = Paint::for_stdout();
        for change in &self.changes {
            let [before, after] = ["before", "after"].map(|side| {
                let verdict = Verdict::of(&change[side]).unwrap_or(Verdict::Deny);
                paint.verdict(verdict, &format!("{verdict:5}"))
            });
            let [time, rule] =
                [&change["time"], &change["after"]["rule"]].map(|value| printable(value.as_str().unwrap_or_default()));
            let masked = if change["masked"] == true { " (masked)" } else { "" };
            writeln!(
                out,
                "{} {before} -> {after} [{rule}] {}{masked}",
                paint.faint(text::start(&time, 19)),
                ledger::subject(change)
            )?;
        }
        let (calls, changes) = (
            output::count(self.calls, "call", "calls"),
            output::count(self.changes.len() as u64, "verdict", "verdicts"),
        );
        writeln!(out, "{}Of {calls}, {changes} would change.", if self.changes.is_empty() { "" } else { "\n" })?;
        for (name, Counts { tally, prompt_rate }) in [("Before:", &self.before), ("After: ", &self.after)] {
            writeln!(out, "{name} prompt rate {:.1}% ({tally})", prompt_rate * 100.0)?;
        }
        if self.masked > 0 {
            writeln!(
                out,
                "In {}, contents or secrets were masked, so a rule on those can differ.",
                output::count(self.masked, "call", "calls")
            )?;
        }
        Ok(())
    }
}

impl Replay {
    pub(super) fn run(mut self, common: &Common) -> Result<()> {
        let is_draft =
            |word: &&PathBuf| word.extension().map_or(!word.exists() && *word != Path::new("-"), |end| end == "toml");
        let drafts: Vec<PathBuf> = self.words.iter().take_while(is_draft).cloned().collect();
        let mut paths = self.words.split_off(drafts.len());
        let draft = drafts.iter().fold(common.builder(), Builder::policy).build()?;
        let (home, mut comparison, mut lacks_facts) = (&draft.0.store.places.home, Comparison::default(), false);
        if self.transcripts {
            paths.extend(transcripts::installed(home));
        }
        let mut compare = |past: &Past, before| {
            lacks_facts |= past.call.inner.activity.is_none()
                && draft.generation(&past.call.inner.workspace)?.needs != Needs::Nothing;
            draft.replay(past).map(|now| comparison.add(past, before, &now))
        };
        if paths.is_empty() && !self.transcripts {
            let damaged = draft
                .0
                .store
                .past_calls(self.since, |past| past.ruled.clone().map_or(Ok(()), |ruled| compare(&past, ruled)))?;
            if damaged > 0 {
                output::note(&format!(
                    "left out {} of the ledger",
                    output::count(damaged, "damaged line", "damaged lines")
                ));
            }
        } else {
            let present = Gate::builder().build_unchecked()?;
            let since = self.since.map_or(0, |since| since.as_millisecond().max(0).unsigned_abs());
            streamed_calls(&draft, &paths, |mut past, streamed| {
                // Some formats do not say where the agent was.
                if past.call.inner.cwd.is_empty() {
                    past.call = past.call.workspace(common.workspace(None).unwrap_or_default());
                }
                let before = (streamed.started >= since).then(|| present.replay(&past)).transpose()?;
                before.map_or(Ok(()), |before| compare(&past, (before.verdict, before.rule)))
            })?;
        }
        if lacks_facts {
            output::note(
                "spend and todos were not recorded for some calls, which are replayed as if their session had just begun",
            );
        }
        let mut out = BufWriter::new(io::stdout().lock());
        if common.json { output::json(&mut out, &comparison) } else { comparison.write(&mut out) }?;
        Ok(out.flush()?)
    }
}
