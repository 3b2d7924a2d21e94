//! Calls that take several rounds. From the protocol of 2026-07-28 on, a question is the result of a call, and the
//! client answers it by making the call again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use callgate_core::text;
use serde_json::Value;
use serde_json::value::RawValue;

/// How long a question, or an unfinished call, stays open.
pub(crate) const OPEN_FOR: Duration = Duration::from_secs(600);
const TICKETS: usize = 256;

/// What a retry carries from the round before.
#[derive(Clone, Default)]
pub(crate) struct Round {
    pub(crate) request_state: Option<Box<RawValue>>,
    pub(crate) input_responses: Option<Box<RawValue>>,
}

struct Ticket {
    /// Of the one call that can redeem it.
    digest: String,
    issued: Instant,
    /// What the call carried for the server's own questions.
    round: Round,
}

impl Ticket {
    fn is_open(&self) -> bool {
        self.issued.elapsed() < OPEN_FOR
    }
}

/// What the client's retries can redeem, each once. The client holds only a random name for it, so there is nothing
/// to tamper with.
#[derive(Default)]
pub(crate) struct Tickets(BTreeMap<String, Ticket>);

fn continuation_name(digest: &str, server_state: &Value) -> String {
    format!("{digest} {}", text::sha256(server_state.to_string()))
}

impl Tickets {
    pub(crate) fn issue(&mut self, name: String, digest: &str, round: Round) {
        self.0.retain(|_, ticket| ticket.is_open());
        if self.0.len() < TICKETS {
            self.0.insert(name, Ticket { digest: digest.into(), issued: Instant::now(), round });
        }
    }

    pub(crate) fn redeem(&mut self, name: &str, digest: &str) -> Option<Round> {
        let ticket = self.0.get(name)?;
        if ticket.digest != digest || !ticket.is_open() {
            return None;
        }
        self.0.remove(name).map(|ticket| ticket.round)
    }

    /// An approved call has come back with the server's own question, and is not to be asked about again.
    pub(crate) fn issue_continuation(&mut self, digest: &str, server_state: &Value) {
        self.issue(continuation_name(digest, server_state), digest, Round::default());
    }

    /// Whether this is the next round of an approved call.
    pub(crate) fn redeem_continuation(&mut self, digest: &str, server_state: &Value) -> bool {
        self.redeem(&continuation_name(digest, server_state), digest).is_some()
    }
}
