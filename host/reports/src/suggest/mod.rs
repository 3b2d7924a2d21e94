//! Gathers the calls that a person has decided, in the queue or at an agent's own prompt, to propose rules from.

mod prompts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use callgate_core::answer::Status;
use callgate_core::entry::{Event, Settlement};
use callgate_core::ledger::Ledger;
use callgate_core::past::{self, Past};
use callgate_core::progress::{CallStatus, ToolCall};
use callgate_core::{Call, Error, Verdict, wit};
use jiff::Timestamp;

use self::prompts::{CallId, Prompts};
use crate::reading::{CallReader, Omission};
use crate::time;

/// The most calls of each kind that rules are proposed from.
const LATEST: usize = 20_000;

/// What `Generation::suggest` takes.
#[derive(Default)]
pub struct Evidence {
    pub approved: Vec<wit::Call>,
    pub refused: Vec<wit::Call>,
}

#[derive(Clone, Copy)]
enum Outcome {
    Approved,
    Refused,
}

/// A call that waited in the queue.
struct Held {
    call: Call,
    outcome: Option<Outcome>,
}

/// What the ledger knows.
#[derive(Default)]
struct Recorded {
    /// By request. A lease, or a grant for the session, is one approval however often it is used.
    held: BTreeMap<String, Held>,
    prompts: Prompts,
    /// The transcripts in which an agent may have prompted.
    transcripts: BTreeSet<PathBuf>,
}

impl Outcome {
    fn of_settlement(settlement: Settlement) -> Option<Self> {
        match settlement {
            Settlement::Approved => Some(Self::Approved),
            Settlement::Skipped | Settlement::Denied => Some(Self::Refused),
            Settlement::Unattended | Settlement::Policy => None,
        }
    }

    fn of_status(status: CallStatus) -> Option<Self> {
        match status {
            CallStatus::Completed => Some(Self::Approved),
            CallStatus::Denied => Some(Self::Refused),
            CallStatus::Running | CallStatus::WaitingApproval | CallStatus::Failed => None,
        }
    }
}

impl Recorded {
    fn read(ledger: &Ledger, since: Option<Timestamp>) -> Result<Self, Error> {
        let mut recorded = Self::default();
        past::each_recorded(ledger, since, |past| {
            recorded.add(past);
            Ok(())
        })?;
        ledger.find(None, "approval", |entry| {
            if let Event::Approval(answered) = entry.event
                && let Some(held) = recorded.held.get_mut(&answered.request)
            {
                let is_approved = answered.status == Status::Approved;
                held.outcome = Some(if is_approved { Outcome::Approved } else { Outcome::Refused });
            }
        })?;
        Ok(recorded)
    }

    fn add(&mut self, past: Past) {
        if let Some(request) = past.request {
            let held = self.held.entry(request).or_insert(Held { call: past.call, outcome: None });
            held.outcome = held.outcome.or(Outcome::of_settlement(past.settlement));
            return;
        }
        let verdict = past.ruled.map(|ruled| ruled.verdict);
        if verdict == Some(Verdict::Ask) {
            self.prompts.add(&past.call);
        }
        if matches!(verdict, Some(Verdict::Ask | Verdict::Pass)) {
            self.transcripts.extend(past.call.transcript.filter(|path| path.is_file()));
        }
    }
}

impl Evidence {
    /// Looks in the ledger, in the transcripts that it names, and in those at `paths`.
    pub fn gather(
        ledger: &Ledger,
        paths: &[PathBuf],
        since: Option<Timestamp>,
        reader: &mut CallReader,
    ) -> Result<Self, Error> {
        let Recorded { held, mut prompts, transcripts } = Recorded::read(ledger, since)?;
        let mut evidence = Self::default();
        for Held { call, outcome } in held.into_values() {
            if let Some(outcome) = outcome {
                evidence.add(call, outcome);
            }
        }
        let mut met = BTreeSet::new();
        let mut join = |past: Past, streamed: &ToolCall| {
            let Some(outcome) = Outcome::of_status(streamed.status) else { return Ok(()) };
            let is_new = streamed.id.is_empty() || met.insert(CallId::of(&past.call));
            let agent_prompted = streamed.prompted && time::is_since(streamed.started, since);
            if is_new && (prompts.claim(&past.call) || agent_prompted) {
                evidence.add(past.call, outcome);
            }
            Ok(())
        };
        reader.each(paths, &mut join)?;
        for path in transcripts {
            // The user did not name it, so one that cannot be read is only left out.
            if let Err(error) = reader.each(&[path], &mut join) {
                reader.observer.omit(Omission::Transcript(&error));
            }
        }
        for calls in [&mut evidence.approved, &mut evidence.refused] {
            calls.reverse();
            calls.truncate(LATEST);
        }
        Ok(evidence)
    }

    fn add(&mut self, call: Call, outcome: Outcome) {
        let call = wit::Call { activity: None, ..call.inner };
        match outcome {
            Outcome::Approved => self.approved.push(call),
            Outcome::Refused => self.refused.push(call),
        }
    }
}
