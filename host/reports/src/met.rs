//! Tells a call from its copies in other transcripts.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use callgate_core::progress::ToolCall;

/// The calls that have been read so far.
#[derive(Default)]
pub(crate) struct Met {
    hasher: RandomState,
    keys: BTreeSet<u64>,
}

impl Met {
    /// A call with no id is always new.
    pub(crate) fn is_new(&mut self, session: &str, call: &ToolCall) -> bool {
        // A resumed session repeats its calls under its own id.
        let in_session = self.hasher.hash_one((session, &call.id));
        // A fork that does not mark its copies keeps their ids and times.
        let anywhere = self.hasher.hash_one((&call.id, call.started, &call.args));
        call.id.is_empty() || self.keys.insert(in_session) && self.keys.insert(anywhere)
    }
}
