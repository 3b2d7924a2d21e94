//! What a run came to.

use std::collections::BTreeSet;
use std::path::Path;

use callgate_core::answer::Status;
use callgate_core::progress::transcripts;
use callgate_core::queue::Request;
use callgate_core::tally::{PromptTally, Tally};
use callgate_core::wit::Needs;
use callgate_core::{Call, Error, Gate};
use serde::Serialize;

use super::evidence::Evidence;
use super::plan::FailOn;
use super::pointer::Pointer;
use super::record::{Record, Sessions};

const WAITING: u8 = 75;
const REJECTED: u8 = 77;
const UNGATED: u8 = 78;
const OVER_BUDGET: u8 = 79;
const OPEN_TODOS: u8 = 80;
const BLOCKED: u8 = 81;

#[derive(Serialize)]
pub struct Summary {
    pub run: String,
    pub task: String,
    #[serde(flatten)]
    pub tally: Tally,
    /// How the agent's own prompts ended.
    pub prompts: PromptTally,
    /// The calls that were denied, or asked about and not seen to go ahead.
    pub blocked: u64,
    /// How many entries are missing from the ledger. The counts above include them.
    pub unrecorded: usize,
    /// Why the first of those is, or else why the ledger cannot be read.
    pub unrecorded_why: Option<String>,
    /// The requests of its task that wait for a person.
    pub pending: Vec<String>,
    /// A person denied a request.
    pub rejected: bool,
    /// The agent used tools, and the hook never fired.
    pub ungated: bool,
    /// Why a budget is not kept.
    pub budget: Option<String>,
    /// Absent unless they were wanted, and could be read.
    pub open_todos: Option<u32>,
    pub exit_code: u8,
    #[serde(skip)]
    fail_on: FailOn,
}

impl Summary {
    /// `requests` are those of the run's task.
    pub(super) fn new(run: &Pointer, record: &Record, requests: &[Request], fail_on: FailOn) -> Self {
        let is_denied = |request: &Request| request.status == Status::Denied && request.run.as_ref() == Some(&run.id);
        let pending = requests.iter().filter(|request| request.status == Status::Pending);
        Self {
            run: run.id.clone(),
            task: run.task.clone(),
            tally: record.tally,
            prompts: record.prompts,
            blocked: record.blocked(),
            unrecorded: record.losses.iter().filter(|loss| loss.entry.is_some()).count(),
            unrecorded_why: record.losses.first().map(|loss| loss.why.clone()),
            pending: pending.map(|request| request.id.clone()).collect(),
            rejected: record.is_rejected || requests.iter().any(is_denied),
            ungated: false,
            budget: None,
            open_todos: fail_on.todos.then_some(0),
            exit_code: 0,
            fail_on,
        }
    }

    pub fn has_unreadable_todos(&self) -> bool {
        self.fail_on.todos && self.open_todos.is_none()
    }

    /// Reads what the sessions wrote after their last call, and checks the budgets once more.
    pub(super) fn measure(
        &mut self,
        gate: &Gate,
        workspace: &Path,
        mut sessions: Sessions,
        evidence: &Evidence,
    ) -> Result<(), Error> {
        let generation = gate.policies().current(&[workspace.to_string_lossy().into()])?;
        let needs = if self.fail_on.todos { Needs::Everything } else { generation.needs };
        if sessions.is_empty() && needs != Needs::Nothing {
            for path in evidence.changed(workspace, gate.reducers())? {
                sessions.insert(path.to_string_lossy().into(), Some(path));
            }
        }
        let mut roots = BTreeSet::new();
        for (session, transcript) in sessions {
            // A sub-agent that calls under its own id is measured with its session.
            if transcript.as_deref().and_then(transcripts::root_session).is_some_and(|root| !roots.insert(root)) {
                continue;
            }
            let mut call = Call::new("", "").session(session);
            call.transcript = transcript;
            call.spends_tokens = true;
            call.is_repeat = true;
            let Some(mut activity) = gate.meter().activity(&call, needs)? else { continue };
            // Calls are counted before each one, so a budget of three is kept by three.
            activity.session.calls = activity.session.calls.saturating_sub(1);
            activity.day.calls = activity.day.calls.saturating_sub(1);
            self.open_todos = self.open_todos.zip(activity.open_todos).map(|(sum, more)| sum.saturating_add(more));
            let ruling = generation.budget(&activity)?;
            if self.budget.is_none() {
                self.budget = ruling.map(|ruling| ruling.reason);
            }
        }
        Ok(())
    }

    /// `signal` is one that asked the run to end.
    pub(super) fn choose_exit_code(&mut self, agents_code: i32, signal: Option<i32>) {
        let is_unfinished = self.fail_on.todos && self.open_todos != Some(0);
        self.exit_code = match signal {
            Some(signal) => u8::try_from(128 + signal).unwrap_or(1),
            None if self.ungated => UNGATED,
            None if self.rejected => REJECTED,
            None if !self.pending.is_empty() => WAITING,
            None if self.fail_on.budget && self.budget.is_some() => OVER_BUDGET,
            None if self.fail_on.denied && self.blocked > 0 => BLOCKED,
            None if is_unfinished && agents_code == 0 => OPEN_TODOS,
            None => u8::try_from(agents_code).unwrap_or(1),
        };
    }
}
