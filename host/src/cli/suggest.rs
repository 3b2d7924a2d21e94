//! `callgate policy suggest`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::replay::streamed_calls;
use super::{Common, ledger, output};
use crate::progress::{CallStatus, ToolCall};
use crate::replay::Past;
use crate::text::printable;
use crate::{Gate, Verdict};

/// The most calls of each kind that rules are proposed from.
const LATEST: usize = 20_000;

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
