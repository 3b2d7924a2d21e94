//! `callgate policy replay` and `suggest`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{self, Paint};
use super::{Common, ledger, report};
use crate::progress::reading::Reader;
use crate::progress::{CallStatus, Options, ToolCall, transcripts};
use crate::replay::{Comparison, Counts, Past};
use crate::runtime::wit::Needs;
use crate::text::{self, printable};
use crate::{Builder, Error, Gate, Verdict};

/// The most calls of each kind that rules are proposed from.
const LATEST: usize = 20_000;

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

#[derive(clap::Args)]
pub(super) struct Suggest {
    /// Transcripts to look in, beside those that the ledger names
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How often a call must have been approved
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    times: u32,
    /// Only calls from this time on
    #[arg(long, value_name = "TIME", value_parser = ledger::time)]
    since: Option<Timestamp>,
}

/// Visits each call in some transcripts once. They are read one by one, to bound what is held.
fn streamed_calls(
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
                let verdict = serde_json::from_value(change[side]["verdict"].clone()).unwrap_or(Verdict::Deny);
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
        for (name, Counts { allow, pass, ask, deny, prompt_rate }) in
            [("Before:", &self.before), ("After: ", &self.after)]
        {
            writeln!(
                out,
                "{name} prompt rate {:.1}% ({allow} allowed, {pass} passed, {ask} asked, {deny} denied)",
                prompt_rate * 100.0
            )?;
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

/// What tells a call apart in its session, where the agent gives it no id.
fn likeness(past: &Past) -> (Option<String>, String) {
    let args = serde_json::from_str::<Value>(&past.call.inner.args).unwrap_or_default();
    (past.call.session.clone(), ledger::subject(&json!({"tool": past.call.inner.tool, "args": args})))
}

impl Suggest {
    /// Each call that a person decided, with whether they approved it.
    fn decided(&self, gate: &Gate) -> Result<Vec<(Past, bool)>> {
        let (mut held, mut prompted, mut paths) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
        gate.0.store.past_calls(self.since, |past| {
            match (past.request.clone(), past.ruled.as_ref().map(|(verdict, _)| *verdict)) {
                // A lease, or a grant for the session, is one approval however often it is used.
                (Some((id, answer)), _) => {
                    let known: &mut (Past, Option<bool>) = held.entry(id).or_insert((past, None));
                    known.1 = known.1.or(answer);
                }
                (None, Some(verdict @ (Verdict::Ask | Verdict::Pass))) => {
                    paths.extend(past.call.transcript.clone().filter(|path| path.is_file()));
                    prompted.extend((verdict == Verdict::Ask).then_some(past));
                }
                _ => {}
            }
            Ok(())
        })?;
        gate.0.store.find_entries(None, "approval", |entry, _| {
            if let Some((_, answer)) =
                entry["request"].as_str().filter(|_| entry["kind"] == "approval").and_then(|id| held.get_mut(id))
            {
                *answer = Some(entry["status"] == "approved");
            }
        })?;
        let mut decided: Vec<_> = held.into_values().filter_map(|(past, answer)| Some((past, answer?))).collect();
        let by_id: BTreeSet<_> =
            prompted.iter().filter_map(|past| past.call.session.clone().zip(past.call.id.clone())).collect();
        let mut by_likeness = BTreeMap::<_, u32>::new();
        prompted
            .iter()
            .filter(|past| past.call.id.is_none())
            .for_each(|past| *by_likeness.entry(likeness(past)).or_default() += 1);
        let since = self.since.map_or(0, |since| since.as_millisecond().max(0).unsigned_abs());
        let mut met = BTreeSet::new();
        let mut join = |past: Past, streamed: &ToolCall| {
            let key = past.call.session.clone().zip(past.call.id.clone());
            if !matches!(streamed.status, CallStatus::Completed | CallStatus::Denied)
                || !streamed.id.is_empty() && !met.insert(key.clone())
            {
                return Ok(());
            }
            let mut alike =
                || by_likeness.get_mut(&likeness(&past)).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
            if key.is_some_and(|key| by_id.contains(&key)) || alike() || streamed.prompted && streamed.started >= since
            {
                decided.push((past, streamed.status == CallStatus::Completed));
            }
            Ok(())
        };
        streamed_calls(gate, &self.paths, &mut join)?;
        for path in paths {
            // The user did not name it, so one that cannot be read is only left out.
            if let Err(error) = streamed_calls(gate, &[path], &mut join) {
                output::note(&printable(&format!("left out {error}")));
            }
        }
        Ok(decided)
    }

    pub(super) fn run(self, common: &Common) -> Result<()> {
        let gate = common.builder().build_unchecked()?;
        let decided = self.decided(&gate)?;
        let [approved, refused] = [true, false].map(|wanted| {
            let calls = decided.iter().rev().filter(|(_, answer)| *answer == wanted).take(LATEST);
            calls
                .map(|(past, _)| crate::runtime::wit::Call { activity: None, ..past.call.inner.clone() })
                .collect::<Vec<_>>()
        });
        let generation = gate.generation(&[common.workspace(None)?])?;
        let suggestions =
            generation.with_instance(|instance, policy| instance.suggest(policy, &approved, &refused, self.times));
        let suggestions = suggestions.context("cannot propose rules")?;
        if common.json {
            return Ok(output::json(
                &mut io::stdout(),
                &json!({"approved": approved.len(), "refused": refused.len(), "suggestions": suggestions}),
            )?);
        }
        for line in suggestions.iter().flat_map(|suggestion| suggestion.toml.lines().chain([""])) {
            writeln!(io::stdout(), "{}", printable(line))?;
        }
        let (rules, calls) = (
            output::count(suggestions.len() as u64, "rule", "rules"),
            output::count(approved.len() as u64, "approved call", "approved calls"),
        );
        let next = if suggestions.is_empty() {
            ""
        } else {
            " Add those you want to your policy, and try it with: callgate policy replay"
        };
        output::note(&format!("{rules} from {calls}.{next}"));
        Ok(())
    }
}
