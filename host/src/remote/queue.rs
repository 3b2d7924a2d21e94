//! The server's approval queue.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::Remote;
use crate::Error;
use crate::approvals::{Change, Queue, Request};

/// A held call looks up this often, to see whether anyone still wants it.
const WAIT: Duration = Duration::from_secs(2);

impl Queue for Remote {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        let query: Vec<_> = [("status", "all")].into_iter().chain(scope.map(|scope| ("scope", scope))).collect();
        self.call(Method::GET, &["approvals"], &query, None)
    }

    fn submit(&self, request: Request, _: Timestamp) -> Result<Request, Error> {
        self.post(&["approvals"], &request)
    }

    fn change(&self, id: &str, change: &Change) -> Result<Request, Error> {
        let changed = match change {
            Change::Answer { answer, note, .. } => {
                self.post(&["approvals", id, "answer"], &json!({"answer": answer.word(), "note": note}))
            }
            Change::Revoke { .. } => self.post(&["approvals", id, "revoke"], &json!({})),
            Change::Claim { door, attempt } => {
                self.post(&["approvals", id, "claim"], &json!({"door": door, "id": attempt}))
            }
        };
        changed.map_err(|error| match error {
            Error::Server { status: Some(404 | 409), detail, .. } => Error::Input(detail),
            error => error,
        })
    }

    fn pause(&self, id: &str, most: Duration) {
        let (start, wait) = (Instant::now(), most.min(WAIT));
        let query = [("wait", &*format!("{:.3}", wait.as_secs_f64()))];
        // A failure shows in the next look at the queue.
        if self.call::<Request>(Method::GET, &["approvals", id], &query, None).is_err() {
            std::thread::sleep(wait.saturating_sub(start.elapsed()));
        }
    }
}
