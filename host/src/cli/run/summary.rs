//! What a run came to.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

use crate::cli::output;
use crate::decision::Tally;
use crate::run::Evidence;
use crate::runtime::wit::Needs;
use crate::store::Store;
use crate::store::runs::Pointer;
use crate::text::{self, printable};
use crate::{Call, Gate, Verdict};

#[derive(Default, Serialize)]
pub(super) struct Summary {
    run: String,
    task: String,
    #[serde(flatten)]
    tally: Tally,
    pub(super) pending: Vec<String>,
    pub(super) rejected: bool,
    pub(super) ungated: bool,
    /// Why a budget is not kept.
    pub(super) budget: Option<String>,
    /// Absent unless they were wanted, and could be read.
    pub(super) open_todos: Option<u32>,
    pub(super) exit_code: u8,
    /// The sessions that called, each with its transcript.
    #[serde(skip)]
    sessions: BTreeMap<String, Option<PathBuf>>,
    #[serde(skip)]
    wants_todos: bool,
}

pub(super) fn waits(request: &str) {
    output::note(&format!("waiting for a person: callgate approvals approve {request}"));
}

impl Summary {
    pub(super) fn of(run: &Pointer) -> Self {
        Self { run: run.id.clone(), task: run.task.clone(), ..Self::default() }
    }

    /// Counts the run's entries in the ledger, and gives their lines.
    pub(super) fn tally(&mut self, store: &Store, since: SystemTime) -> Result<Vec<u8>> {
        let (mut lines, run) = (Vec::new(), self.run.clone());
        store.find_entries(Some(since), &run, |entry, line| {
            if entry["run"] != run {
                return;
            }
            lines.extend([line, b"\n"].concat());
            let is_denial =
                entry["by"].is_string() && entry["reason"].as_str().is_some_and(|reason| reason.starts_with("Denied"));
            self.rejected |= is_denial || entry["status"] == "denied";
            let Some(verdict) = Verdict::of(&entry) else { return };
            self.tally.add(verdict);
            if let Some(session) = entry["session"].as_str() {
                let known = self.sessions.entry(session.into()).or_default();
                *known = known.take().or(entry["transcript"].as_str().map(Into::into));
            }
        })?;
        Ok(lines)
    }

    /// Reads what the sessions wrote after their last call, and checks the budgets once more.
    pub(super) fn measure(
        &mut self,
        gate: &Gate,
        workspace: &Path,
        evidence: &Evidence,
        wants_todos: bool,
    ) -> Result<()> {
        let generation = gate.generation(&[workspace.to_string_lossy().into()])?;
        let needs = if wants_todos { Needs::Everything } else { generation.needs };
        if self.sessions.is_empty() && needs != Needs::Nothing {
            self.sessions.extend(
                evidence.grown(workspace).into_iter().map(|(path, _)| (path.to_string_lossy().into(), Some(path))),
            );
        }
        (self.wants_todos, self.open_todos) = (wants_todos, wants_todos.then_some(0));
        for (session, transcript) in &self.sessions {
            let call = Call {
                transcript: transcript.clone(),
                is_an_agents: true,
                is_repeat: true,
                ..Call::new("", "").session(session)
            };
            let Some(mut activity) = gate.activity(&call, needs)? else { continue };
            // Calls are counted before each one, so a budget of three is kept by three.
            activity.session.calls = activity.session.calls.saturating_sub(1);
            activity.day.calls = activity.day.calls.saturating_sub(1);
            self.open_todos =
                self.open_todos.zip(activity.open_todos).map(|(ours, theirs)| ours.saturating_add(theirs));
            let ruling = generation.with_instance(|instance, policy| instance.budget(policy, &activity))?;
            self.budget = self.budget.take().or(ruling.map(|ruling| ruling.reason));
        }
        Ok(())
    }

    /// On stderr, since stdout is the agent's.
    pub(super) fn print(&self, json: bool, is_resumable: bool) -> io::Result<()> {
        let mut err = io::stderr();
        if json {
            return output::json(&mut err, self);
        }
        output::note(&format!("run {}: {}.", self.run, self.tally));
        self.pending.iter().for_each(|id| waits(id));
        if !self.pending.is_empty() && !is_resumable {
            output::note(&format!(
                "to use the approval, run again with --task {}",
                printable(&text::quoted(&self.task))
            ));
        }
        self.budget.iter().for_each(|reason| output::note(&printable(reason)));
        match self.open_todos.filter(|open| *open > 0) {
            Some(open) => output::note(&format!("{} still open.", output::count(open, "todo is", "todos are"))),
            None if self.wants_todos && self.open_todos.is_none() => output::note("this agent's todos cannot be read."),
            None => {}
        }
        if self.rejected {
            output::note("a person denied a call.");
        }
        if self.ungated {
            output::note(
                "the agent used tools and the hook never fired, so this run was NOT gated. Codex skips a hook that is not trusted: see docs/agents.md.",
            );
        }
        err.flush()
    }
}
