//! A call that was left to its agent, and whose ending is not in the ledger yet.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use callgate_core::entry::{Answerer, PromptEnded, PromptStatus, name};
use callgate_core::gate::{Admission, Door};
use callgate_core::progress::transcripts;
use callgate_core::{Call, Verdict};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::payload::Payload;
use crate::witness::{Ending, Mark, Seen, Sought, Witness};

pub(super) const VERSION: u32 = 1;
/// The most of a transcript that one look reads.
const LOOK_BYTES: u64 = 16 << 20;
/// A call with no id is known by its arguments, which may be written a few times, and this long, before its hook runs.
const LOOK_BACK_BYTES: u64 = 64 << 10;
const COPIES_OF_ARGS: u64 = 4;

#[derive(Deserialize, Serialize)]
pub(crate) struct Open {
    pub(super) version: u32,
    pub(super) sought: Sought,
    /// The number of its entry, if that could be written.
    pub(super) decision: Option<u64>,
    pub(super) session: String,
    agent: String,
    person: Option<String>,
    repository: Option<String>,
    task: Option<String>,
    run: Option<String>,
    rule: String,
    tool: String,
    file: Option<PathBuf>,
    /// Where in that file to look next.
    from: u64,
}

fn witness_of(agent: &str) -> Option<&'static Witness> {
    Agent::all().find(|known| known.name() == agent)?.profile().transcripts.prompts.as_ref()
}

/// One call, as a hook has just decided it.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a> {
    pub(crate) payload: &'a Payload<'a>,
    pub(crate) call: &'a Call,
    pub(crate) door: &'a Door<'a>,
    pub(crate) admission: &'a Admission,
    /// When the hook began.
    pub(crate) time: Timestamp,
}

impl Left<'_> {
    fn witness(self) -> Option<&'static Witness> {
        witness_of(&self.call.inner.agent)
    }

    fn file(self) -> Option<PathBuf> {
        Some((self.witness()?.file)(self.payload, self.call.transcript.as_deref()?))
    }
}

impl Open {
    /// Absent unless the call is left to the agent, and its ending could ever be seen.
    pub(crate) fn of(left: Left) -> Option<Self> {
        let Left { call, admission, time, .. } = left;
        let was_asked = match admission.decision.verdict {
            _ if left.witness().is_some_and(|witness| witness.announced.is_some()) => return None,
            Verdict::Ask if admission.held.is_none() => true,
            Verdict::Pass => false,
            _ => return None,
        };
        if left.file().is_none() && !(was_asked && call.id.is_some()) {
            return None;
        }
        let (mark, look_back) = match &call.id {
            Some(id) => (Mark::Id(name(id)), 0),
            None => {
                let look_back = LOOK_BACK_BYTES + COPIES_OF_ARGS * call.inner.args.len() as u64;
                (Mark::of_args(&serde_json::from_str(&call.inner.args).ok()?), look_back)
            }
        };
        Self::new(left, Sought { mark, time, was_asked }, look_back)
    }

    /// The same for a prompt that the agent is about to show, and that the hook does not answer.
    pub(crate) fn announced(left: Left) -> Option<Self> {
        let mark = (left.witness()?.announced?)(left.payload)?;
        Self::new(left, Sought { mark, time: left.time, was_asked: true }, 0)
    }

    fn new(left: Left, sought: Sought, look_back: u64) -> Option<Self> {
        let Left { call, door, admission, .. } = left;
        let file = left.file();
        let size = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |about| about.len());
        Some(Self {
            version: VERSION,
            sought,
            decision: admission.seq,
            session: name(call.session.as_deref()?),
            agent: call.inner.agent.clone(),
            person: admission.attribution.person.clone(),
            repository: admission.attribution.repository.clone(),
            task: door.task.clone(),
            run: door.run.clone(),
            rule: admission.decision.rule.clone(),
            tool: name(&call.inner.tool),
            file,
            from: size.saturating_sub(look_back),
        })
    }

    /// What can be seen of it now. `has_run` is the id of a call that the agent has just said it ran.
    pub(super) fn look(&mut self, has_run: Option<&str>) -> Seen {
        let seen = match (self.look_in_transcript(), &self.sought.mark) {
            (Ok(seen), _) => seen,
            // Another hook can approve a call too, and only a transcript would say who did.
            (Err(_), Mark::Id(id)) if has_run == Some(id) => Seen::ended(id, PromptStatus::Approved, None),
            (Err(_), _) => Seen::NotYet,
        };
        match seen {
            // Only a person's answer shows that there was a prompt at all.
            Seen::Ended(ending) if !self.sought.was_asked && ending.by != Some(Answerer::Person) => Seen::Nothing,
            seen => seen,
        }
    }

    fn look_in_transcript(&mut self) -> io::Result<Seen> {
        let (witness, path) = witness_of(&self.agent).zip(self.file.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        let mut file = transcripts::open(path)?;
        if file.metadata()?.len() < self.from {
            self.from = 0;
        }
        loop {
            let mut part = Vec::new();
            file.seek(SeekFrom::Start(self.from))?;
            let is_at_end = ((&file).take(LOOK_BYTES).read_to_end(&mut part)? as u64) < LOOK_BYTES;
            let seen = (witness.find)(&String::from_utf8_lossy(&part), &self.sought);
            if seen != Seen::NotYet {
                return Ok(seen);
            }
            // A call with an id ends in one line, so what has been read is not needed again.
            let has_id = matches!(self.sought.mark, Mark::Id(_));
            let passed = part.iter().rposition(|&byte| byte == b'\n').filter(|_| has_id);
            self.from += passed.map_or(0, |end| end as u64 + 1);
            if is_at_end {
                return Ok(Seen::NotYet);
            }
            if passed.is_none() {
                return Ok(Seen::Nothing);
            }
        }
    }

    pub(super) fn entry(&self, ending: Ending) -> PromptEnded {
        PromptEnded {
            decisions: Vec::from_iter(self.decision),
            status: ending.status,
            by: ending.by,
            session: Some(self.session.clone()),
            agent: self.agent.clone(),
            person: self.person.clone(),
            repository: self.repository.clone(),
            task: self.task.clone(),
            run: self.run.clone(),
            rule: self.rule.clone(),
            tool: self.tool.clone(),
            call_id: ending.call_id.as_deref().map(name),
        }
    }
}
