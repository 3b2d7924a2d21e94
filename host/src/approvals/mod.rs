//! Makes an ask a pause: the call waits, a person decides, and exactly that call runs.

mod api;
mod context;
mod request;
mod settle;

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, thread};

use jiff::Timestamp;

pub use self::request::{Answer, Extent, Request};
pub(crate) use self::request::{Change, PROXY_DOOR, Status, after};
pub(crate) use self::settle::{NOBODY, Outcome};
use crate::runtime::wit::Mode;
use crate::store::Store;
use crate::{Error, text};

const POLL: Duration = Duration::from_millis(100);

/// Where requests are kept. Each method is one transaction.
pub(crate) trait Queue {
    /// The requests that have not expired, oldest first. With a scope, at least those that a call in it can use.
    fn requests(&self, now: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error>;

    /// Adds a request, or gives the one for the same call and scope that is pending or was just decided.
    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error>;

    /// Applies `change` to a request and keeps the result, unless that fails.
    fn change(&self, id: &str, change: &Change) -> Result<Request, Error>;

    /// Waits a little for a request to change.
    fn pause(&self, _id: &str, most: Duration) {
        thread::sleep(most.min(POLL));
    }
}

/// The way by which a call has come to the gate.
pub(crate) struct Door<'a> {
    /// One call can come through several doors, and passes once through each.
    pub(crate) name: String,
    /// The caller can put the question to a person by itself.
    pub(crate) prompts: bool,
    /// It only wants to know of a person's grant for this very call, and makes no request.
    pub(crate) only_grants: bool,
    /// A run's mode, which replaces any of the policy's but `deny`.
    pub(crate) mode: Option<Mode>,
    /// The mode in place of `prompt` where there is no terminal to prompt on.
    pub(crate) unattended: bool,
    /// Whose grants count: the task's, or else the session's.
    pub(crate) scope: String,
    pub(crate) transcript: Option<PathBuf>,
    /// When a held call must have its answer.
    pub(crate) hold_until: Option<Instant>,
    /// Called while the call is held. It says whether anyone still wants the answer.
    pub(crate) is_wanted: &'a dyn Fn() -> bool,
    /// The call is made on another machine, so this one's files say nothing of it.
    pub(crate) is_afar: bool,
}

impl Door<'_> {
    /// A door that neither prompts nor waits.
    pub(crate) fn queueing(name: &str, scope: String) -> Self {
        Self {
            name: name.into(),
            prompts: false,
            only_grants: false,
            mode: None,
            unattended: true,
            scope,
            transcript: None,
            hold_until: None,
            is_wanted: &|| false,
            is_afar: false,
        }
    }
}

/// The task that this process's calls belong to, outside a run.
pub(crate) fn task() -> Option<String> {
    env::var("CALLGATE_TASK").ok().filter(|task| !task.is_empty())
}

pub(crate) fn scope(task: Option<&str>, session: &str) -> String {
    task.map_or_else(|| format!("session {}", text::start(session, 4_096)), |task| format!("task {task}"))
}

/// The name that a decision is recorded under.
pub(crate) fn this_user() -> String {
    let named = ["USER", "LOGNAME"].iter().find_map(|name| env::var(name).ok().filter(|user| !user.is_empty()));
    named.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}

impl Store {
    /// Applies a change, and records a person's. Gives the request, and any failure to record.
    pub(crate) fn change_and_record(&self, id: &str, change: &Change) -> Result<(Request, Option<Error>), Error> {
        let request = self.change(id, change)?;
        let unrecorded = request.entry(change).and_then(|entry| self.append("approval", &entry).err());
        Ok((request, unrecorded))
    }
}
