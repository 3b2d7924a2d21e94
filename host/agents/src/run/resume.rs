//! Parks a run while a person decides, and takes it up again.

use std::thread;
use std::time::Duration;

use callgate_core::answer::Status;
use callgate_core::queue::{self, Request};
use callgate_core::{Error, Gate};
use jiff::Timestamp;

use super::notice::Notice;
use super::pointer::Pointer;
use super::process::{Ended, Launcher};

const POLL: Duration = Duration::from_millis(200);

/// The requests of a run's task.
pub(super) fn requests_of(gate: &Gate, run: &Pointer) -> Result<Vec<Request>, Error> {
    let scope = queue::scope(Some(&run.task), "");
    let mut requests = gate.queue()?.requests(Timestamp::now(), Some(&scope))?;
    requests.retain(|request| request.task.as_ref() == Some(&run.task));
    Ok(requests)
}

fn any_is(requests: &[Request], status: Status) -> bool {
    requests.iter().any(|request| request.status == status)
}

fn message_for_the_model(requests: &[Request]) -> String {
    let mut message = String::new();
    for Request { tool, id, status, note, .. } in requests {
        let note = note.as_deref().unwrap_or_default();
        message += &format!("The {tool} call in request {id} was {}. {note} ", status.name());
    }
    message + "Make each approved call again, exactly as before, and carry on."
}

pub(super) struct Resumer<'a> {
    pub(super) gate: &'a Gate,
    pub(super) run: &'a Pointer,
    pub(super) launcher: &'a Launcher,
    pub(super) tell: fn(Notice),
}

impl Resumer<'_> {
    /// After the agent has ended, runs the shell command `resume` for each round of decisions.
    pub(super) fn resume(&self, mut ended: Ended, resume: &str) -> Result<Ended, Error> {
        let mut told: Vec<String> = Vec::new();
        while !self.is_interrupted() {
            let requests = self.await_decisions(&told)?;
            if requests.is_empty() || self.is_interrupted() || any_is(&requests, Status::Denied) {
                break;
            }
            let session = requests.iter().rev().find_map(|request| request.session.clone()).unwrap_or_default();
            let mut shell = self.launcher.command("sh");
            shell.args(["-c", resume]);
            shell.env("CALLGATE_SESSION", session).env("CALLGATE_MESSAGE", message_for_the_model(&requests));
            told.extend(requests.into_iter().map(|request| request.id));
            let again = self.launcher.execute(&mut shell).map_err(Error::file("sh"))?;
            ended = Ended { code: again.code, used_tools: ended.used_tools || again.used_tools };
        }
        Ok(ended)
    }

    fn is_interrupted(&self) -> bool {
        self.launcher.signals.caught().is_some()
    }

    /// The run's requests that the agent has not been told of. A decision can come before the agent has stopped, and
    /// still be unused.
    fn open_requests(&self, told: &[String]) -> Result<Vec<Request>, Error> {
        let mut requests = requests_of(self.gate, self.run)?;
        requests.retain(|request| request.run.as_ref() == Some(&self.run.id));
        requests.retain(|request| !request.is_claimed() && !told.contains(&request.id));
        Ok(requests)
    }

    /// Waits until all are decided, or one is denied.
    fn await_decisions(&self, told: &[String]) -> Result<Vec<Request>, Error> {
        let mut requests = self.open_requests(told)?;
        for request in requests.iter().filter(|request| request.status == Status::Pending) {
            (self.tell)(Notice::Waits(&request.id));
        }
        while any_is(&requests, Status::Pending) && !any_is(&requests, Status::Denied) && !self.is_interrupted() {
            thread::sleep(POLL);
            // A server that is away for a while does not end the wait.
            requests = self.open_requests(told).unwrap_or(requests);
        }
        Ok(requests)
    }
}
