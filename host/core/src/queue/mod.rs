//! Where requests wait for a person.

mod approvers;
mod index;
#[cfg(test)]
mod jumps;
mod local;
mod request;
#[cfg(test)]
mod spend_once;
mod stopwatch;
mod stored;

use std::time::Duration;
use std::{env, thread};

use jiff::Timestamp;

pub use self::approvers::Approvers;
pub(crate) use self::approvers::describe as describe_approvers;
pub use self::local::LocalQueue;
pub use self::request::{Change, Context, Lease, PROXY_DOOR, Request, after};
use crate::error::Error;
use crate::state::Flaw;
use crate::text;

/// How often a call that waits looks at a queue which cannot wake it.
pub(crate) const POLL: Duration = Duration::from_millis(100);

/// Each method is one transaction.
pub trait Queue {
    /// The requests that have not expired, oldest first. With a scope, at least those that a call in it can use.
    fn requests(&self, now: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error>;

    /// Of those, at least the ones that bear on the call with this key.
    fn requests_for_call(&self, now: Timestamp, scope: &str, _key: &str) -> Result<Vec<Request>, Error> {
        self.requests(now, Some(scope))
    }

    /// One request. It may be absent once it has expired.
    fn find(&self, id: &str, now: Timestamp) -> Result<Option<Request>, Error> {
        Ok(self.requests(now, None)?.into_iter().find(|request| request.id == id))
    }

    /// What is stored with the requests, and is left out of them.
    fn flaws(&self) -> Vec<Flaw> {
        Vec::new()
    }

    /// Adds a request, or gives the one for the same call and scope that is pending or was just decided.
    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error>;

    /// Whether a request that it adds keeps the id that it came with.
    fn keeps_ids(&self) -> bool {
        true
    }

    /// Applies a change, keeps the result, and records a person's. A change that the request does not allow is an
    /// [`Error::Request`].
    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error>;

    /// Waits a little for a request to change.
    fn pause(&self, _id: &str, most: Duration) {
        thread::sleep(most.min(POLL));
    }
}

pub struct Changed {
    pub request: Request,
    /// Why the change, which stands, is missing from the ledger.
    pub unrecorded: Option<Error>,
}

/// The task that this process's calls belong to, outside a run.
pub fn task_of_this_process() -> Option<String> {
    env::var("CALLGATE_TASK").ok().filter(|task| !task.is_empty())
}

/// Whose grants count for a call: its task's, or else its session's.
pub fn scope(task: Option<&str>, session: &str) -> String {
    match task {
        Some(task) => format!("task {task}"),
        None => format!("session {}", text::start(session, 4_096)),
    }
}
