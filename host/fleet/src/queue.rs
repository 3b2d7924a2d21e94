//! The server's approval queue.

use std::cell::RefCell;
use std::thread;
use std::time::{Duration, Instant};

use callgate_core::answer::Status;
use callgate_core::connection::ServerSettings;
use callgate_core::gate::Exchange;
use callgate_core::queue::{Change, Changed, Queue, Request};
use callgate_core::{Error, Refusal};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::api::Api;
use crate::claims::{OpenClaim, OpenClaims};
use crate::wire::{AnswerBody, Claim};

/// A held call looks up this often, to see whether anyone still wants it.
const WAIT: Duration = Duration::from_secs(2);
/// How long after that wait the server has to answer.
const WAIT_MARGIN: Duration = Duration::from_secs(2);

pub struct RemoteQueue {
    api: Api,
    /// Absent for a person.
    claims: Option<OpenClaims>,
    /// That of the last look at the queue, which is the one that a claim follows from.
    scope: RefCell<String>,
}

fn spent(id: &str) -> Error {
    Error::request(Refusal::Spent, format!("the grant of request {id} is spent"))
}

fn with_advice_to_retry(mut error: Error) -> Error {
    if let Error::Server { detail, .. } = &mut error {
        *detail += ". The approval is kept, so make exactly the same call again";
    }
    error
}

impl RemoteQueue {
    pub(crate) fn for_runner(api: Api, claims: OpenClaims) -> Self {
        Self { api, claims: Some(claims), scope: RefCell::default() }
    }

    /// The queue as a person reaches it, who speaks for no runner.
    pub fn for_person(server: ServerSettings) -> Result<Self, Error> {
        let api = Api::new(server, None, Exchange::default())?;
        Ok(Self { api, claims: None, scope: RefCell::default() })
    }

    fn send(&self, id: &str, action: &str, body: &impl Serialize) -> Result<Request, Error> {
        match self.api.post(&["approvals", id, action], body) {
            Err(Error::Server { status: Some(404), detail, .. }) => Err(Error::request(Refusal::Unknown, detail)),
            Err(Error::Server { status: Some(409), detail, .. }) => Err(Error::request(Refusal::Conflict, detail)),
            outcome => outcome,
        }
    }

    fn send_claim(&self, claim: &OpenClaim) -> Result<Request, Error> {
        self.send(&claim.request, "claim", &Claim { door: claim.door.clone(), id: claim.id() })
    }

    /// An earlier call's claim comes first, since the server refuses any other if it has taken that one.
    fn claim(&self, id: &str, door: &str, attempt: &str) -> Result<Request, Error> {
        let new = OpenClaim::new(id, &self.scope.borrow(), door, attempt);
        let Some(claims) = &self.claims else { return self.send_claim(&new) };
        for earlier in claims.list().iter().filter(|claim| claim.request == id && claim.door == door) {
            match self.confirm(claims, earlier) {
                Err(Error::Request { .. }) => {}
                outcome => return outcome,
            }
        }
        match claims.note(&new) {
            Ok(()) => self.confirm(claims, &new),
            // With no note, no other call can send this claim.
            Err(_) => self.send_claim(&new),
        }
    }

    /// Sends a claim that is noted. The note stays unless the server answers.
    fn confirm(&self, claims: &OpenClaims, claim: &OpenClaim) -> Result<Request, Error> {
        match self.send_claim(claim) {
            Ok(request) if claims.take(claim)? => Ok(request),
            Ok(_) => Err(spent(&claim.request)),
            Err(refusal @ Error::Request { .. }) => {
                claims.take(claim)?;
                Err(refusal)
            }
            Err(error) => Err(with_advice_to_retry(error)),
        }
    }

    /// Offers each grant again that the server has spent on a call which was never let through.
    fn restore_grants(&self, claims: &OpenClaims, scope: &str, requests: &mut Vec<Request>) -> Result<(), Error> {
        for claim in claims.list().iter().filter(|claim| claim.scope == scope) {
            if requests.iter().all(|request| request.id != claim.request) {
                // A server keeps a request for a while after it has stopped listing it.
                let unlisted = self.find(&claim.request, Timestamp::now())?;
                requests.extend(unlisted.filter(|request| request.status == Status::Approved));
            }
            match requests.iter_mut().find(|request| request.id == claim.request) {
                Some(request) => request.unclaim(&claim.door),
                None => drop(claims.take(claim)),
            }
        }
        Ok(())
    }
}

impl Queue for RemoteQueue {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        let Some(scope) = scope else { return self.api.get(&["approvals"], &[("status", "all")]) };
        self.scope.replace(scope.into());
        let mut requests = self.api.get(&["approvals"], &[("status", "all"), ("scope", scope)])?;
        if let Some(claims) = &self.claims {
            self.restore_grants(claims, scope, &mut requests)?;
        }
        Ok(requests)
    }

    fn find(&self, id: &str, _: Timestamp) -> Result<Option<Request>, Error> {
        match self.api.get(&["approvals", id], &[]) {
            Err(Error::Server { status: Some(404), .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    fn submit(&self, request: Request, _: Timestamp) -> Result<Request, Error> {
        self.api.post(&["approvals"], &request)
    }

    fn keeps_ids(&self) -> bool {
        false
    }

    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error> {
        let request = match change {
            Change::Answer { answer, note, .. } => {
                self.send(id, "answer", &AnswerBody { answer: answer.word().into(), note: note.clone() })?
            }
            Change::Revoke { .. } => self.send(id, "revoke", &json!({}))?,
            Change::Claim { door, attempt } => self.claim(id, door, attempt)?,
        };
        Ok(Changed { request, unrecorded: None })
    }

    fn pause(&self, id: &str, most: Duration) {
        let start = Instant::now();
        let wait = most.min(WAIT);
        let seconds = format!("{:.3}", wait.as_secs_f64());
        let api = self.api.within(wait + WAIT_MARGIN);
        // A failure shows in the next look at the queue.
        if api.get::<Request>(&["approvals", id], &[("wait", &seconds)]).is_err() {
            thread::sleep(wait.saturating_sub(start.elapsed()));
        }
    }
}
