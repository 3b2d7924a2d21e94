//! Takes an ask to a person. The packages do the waiting, in their own way, and look here from time to time.

use callgate::{Call, Decision, Error};
use callgate_core::Gate;
use callgate_core::answer::{Status, stated_person, this_user};
use callgate_core::gate::{Caller, Door, Prompted, Question, Said, is_outage};
use jiff::Timestamp;
use serde::Deserialize;

/// What the caller does about an ask, where the policy's mode is `prompt`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prompt {
    /// It has nobody to ask, so the ask goes to the queue.
    Queue,
    /// It will ask a person.
    Offer,
    /// It has asked.
    Answered { approved: bool, by: Option<String> },
}

fn name(by: Option<&str>) -> String {
    by.map_or_else(this_user, stated_person)
}

impl Caller for Prompt {
    fn refused_by(&self) -> Option<String> {
        match self {
            Self::Answered { approved: false, by } => Some(name(by.as_deref())),
            _ => None,
        }
    }

    fn can_prompt(&self) -> bool {
        !matches!(self, Self::Queue)
    }

    fn prompt(&mut self, _: &Question) -> Prompted {
        match self {
            Self::Answered { approved: true, by } => Prompted::Answered(Said::Approved { by: name(by.as_deref()) }),
            _ => Prompted::Open,
        }
    }
}

pub(crate) fn admit(gate: &Gate, mut call: Call, mut prompt: Prompt) -> Decision {
    // It was counted when it was offered.
    call.is_resumed |= matches!(prompt, Prompt::Answered { .. });
    gate.admit(&call, &Door::of_library(&prompt), &mut prompt).decision
}

enum Standing {
    Pending,
    Answered,
    /// It has expired, or was withdrawn.
    Gone,
}

fn standing(gate: &Gate, id: &str) -> Result<Standing, Error> {
    let now = Timestamp::now();
    let Some(request) = gate.queue()?.find(id, now)? else { return Ok(Standing::Gone) };
    Ok(match request.status {
        Status::Pending if request.expires_at > now => Standing::Pending,
        Status::Pending | Status::Revoked => Standing::Gone,
        Status::Approved | Status::Skipped | Status::Denied => Standing::Answered,
    })
}

/// A server keeps its requests, so they are pending while it is away.
pub(crate) fn is_pending(gate: &Gate, id: &str) -> Result<bool, Error> {
    match standing(gate, id) {
        Err(error) if is_outage(&error) => Ok(true),
        standing => Ok(matches!(standing?, Standing::Pending)),
    }
}

/// Decides a call again, now that its request is no longer pending.
pub(crate) fn resume(gate: &Gate, mut call: Call, prompt: Prompt, id: &str) -> Result<Decision, Error> {
    if matches!(standing(gate, id)?, Standing::Gone) {
        return Ok(gate.unanswered(&call, id));
    }
    call.is_resumed = true;
    Ok(admit(gate, call, prompt))
}
