//! The asks that were left to an agent's own prompt. Only its transcript says how they ended.

use std::collections::{BTreeMap, BTreeSet};

use callgate_core::Call;

use crate::subject;

/// A call's session and its id there.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallId {
    session: String,
    id: String,
}

/// What tells a call apart in its session, where the agent gives it no id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    session: Option<String>,
    subject: String,
}

#[derive(Default)]
pub(super) struct Prompts {
    by_id: BTreeSet<CallId>,
    /// How many of each are still to be found.
    by_likeness: BTreeMap<Likeness, u32>,
}

impl CallId {
    pub(super) fn of(call: &Call) -> Option<Self> {
        Some(Self { session: call.session.clone()?, id: call.id.clone()? })
    }
}

impl Likeness {
    fn of(call: &Call) -> Self {
        Self { session: call.session.clone(), subject: subject::of_json(None, &call.inner.tool, &call.inner.args) }
    }
}

impl Prompts {
    pub(super) fn add(&mut self, call: &Call) {
        if call.id.is_some() {
            self.by_id.extend(CallId::of(call));
        } else {
            *self.by_likeness.entry(Likeness::of(call)).or_default() += 1;
        }
    }

    /// Whether a transcript's call is one of these. One without an id is found only once.
    pub(super) fn claim(&mut self, call: &Call) -> bool {
        if CallId::of(call).is_some_and(|id| self.by_id.contains(&id)) {
            return true;
        }
        match self.by_likeness.get_mut(&Likeness::of(call)) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }
}
