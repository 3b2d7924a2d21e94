//! The server's approval queue.

use std::thread;
use std::time::{Duration, Instant};

use callgate_core::connection::ServerSettings;
use callgate_core::gate::Exchange;
use callgate_core::queue::{Change, Changed, Queue, Request};
use callgate_core::{Error, Refusal};
use jiff::Timestamp;
use serde_json::json;

use crate::api::Api;
use crate::wire::{AnswerBody, Claim};

/// A held call looks up this often, to see whether anyone still wants it.
const WAIT: Duration = Duration::from_secs(2);

pub struct RemoteQueue(pub(crate) Api);

impl RemoteQueue {
    /// The queue as a person reaches it, who speaks for no runner.
    pub fn for_person(server: ServerSettings) -> Result<Self, Error> {
        Api::new(server, None, Exchange::default()).map(Self)
    }

    fn send(&self, id: &str, change: &Change) -> Result<Request, Error> {
        match change {
            Change::Answer { answer, note, .. } => {
                let body = AnswerBody { answer: answer.word().into(), note: note.clone() };
                self.0.post(&["approvals", id, "answer"], &body)
            }
            Change::Revoke { .. } => self.0.post(&["approvals", id, "revoke"], &json!({})),
            Change::Claim { door, attempt } => {
                let body = Claim { door: door.clone(), id: attempt.clone() };
                self.0.post(&["approvals", id, "claim"], &body)
            }
        }
    }
}

impl Queue for RemoteQueue {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        let mut query = vec![("status", "all")];
        if let Some(scope) = scope {
            query.push(("scope", scope));
        }
        self.0.get(&["approvals"], &query)
    }

    fn submit(&self, request: Request, _: Timestamp) -> Result<Request, Error> {
        self.0.post(&["approvals"], &request)
    }

    fn keeps_ids(&self) -> bool {
        false
    }

    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error> {
        match self.send(id, change) {
            Ok(request) => Ok(Changed { request, unrecorded: None }),
            Err(Error::Server { status: Some(404), detail, .. }) => Err(Error::request(Refusal::Unknown, detail)),
            Err(Error::Server { status: Some(409), detail, .. }) => Err(Error::request(Refusal::Conflict, detail)),
            Err(error) => Err(error),
        }
    }

    fn pause(&self, id: &str, most: Duration) {
        let start = Instant::now();
        let wait = most.min(WAIT);
        let seconds = format!("{:.3}", wait.as_secs_f64());
        // A failure shows in the next look at the queue.
        if self.0.get::<Request>(&["approvals", id], &[("wait", &seconds)]).is_err() {
            thread::sleep(wait.saturating_sub(start.elapsed()));
        }
    }
}
