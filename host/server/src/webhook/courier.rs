//! Takes the messages for one webhook to it, in order, and tries each until it is delivered.

use std::sync::Arc;
use std::time::Duration;

use callgate_core::answer::Status;
use callgate_core::{Error, ServerFailure, text};
use callgate_fleet::{Fault, Http};
use reqwest::Url;

use super::Stage;
use crate::data::{Data, Message, now};
use crate::log;

const POST_TIME: Duration = Duration::from_secs(10);
/// After so long, a replica that has taken a message is thought to have died with it.
const LEASE: Duration = Duration::from_secs(15);
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub(super) struct Destination {
    url: Url,
    /// Its name in the store, since the URL is a secret.
    pub(super) digest: String,
    http: Http,
}

impl Destination {
    pub(super) fn new(url: Url) -> Result<Self, Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::Input("a webhook's URL must start with https:// or http://".into()));
        }
        Ok(Self { http: Http::new(&url, None)?, digest: text::sha256(url.as_str()), url })
    }

    fn post(&self, json: &str) -> Result<Vec<u8>, Fault> {
        self.http.send_once(|client| {
            let request = client.post(self.url.clone()).timeout(POST_TIME);
            request.header("content-type", "application/json").body(json.to_owned())
        })
    }

    /// It names only the host.
    fn failure(&self, fault: &Fault, outcome: &str) -> Error {
        let host = self.url.host_str().unwrap_or_default();
        Error::Input(format!("the webhook at {host} failed: {}. {outcome}", text::start(&fault.detail, 500)))
    }
}

/// How long to wait before the next attempt. Absent if the message itself was refused, and always will be.
fn wait_after(fault: &Fault, attempts: u64) -> Option<Duration> {
    let may_pass = matches!(fault.failure, ServerFailure::Unavailable | ServerFailure::Shed);
    if !may_pass && fault.status != Some(408) {
        return None;
    }
    let doublings = attempts.saturating_sub(1).try_into().unwrap_or(u32::MAX);
    let backoff = SHORTEST_WAIT.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_BACKOFF);
    Some(fault.retry_after.unwrap_or(backoff).max(SHORTEST_WAIT))
}

/// A reminder of a request that no longer waits would be false.
fn is_outdated(data: &Data, message: &Message) -> Result<bool, Error> {
    if message.stage != Stage::Reminder.name() {
        return Ok(false);
    }
    let request = data.request(&message.request)?;
    Ok(request.is_none_or(|request| request.status != Status::Pending || request.expires_at.as_second() < now()))
}

pub(crate) struct Courier {
    destination: Arc<Destination>,
    /// A message that is done with, and that the store still has.
    finished: Option<i64>,
}

impl Courier {
    pub(super) fn new(destination: Arc<Destination>) -> Self {
        Self { destination, finished: None }
    }

    /// Sends all that is due.
    pub(crate) fn deliver(&mut self, data: &Data) -> Result<(), Error> {
        self.remove_finished(data)?;
        while let Some(message) = data.take_message(&self.destination.digest, LEASE)? {
            if !is_outdated(data, &message)?
                && let Err(fault) = self.destination.post(&message.body)
            {
                if let Some(wait) = wait_after(&fault, message.attempts) {
                    data.postpone_message(message.id, wait)?;
                    return Err(self.destination.failure(&fault, "The message is kept, and sent again"));
                }
                let outcome = format!("The message for request {} is dropped", message.request);
                log::failure(&self.destination.failure(&fault, &outcome));
            }
            self.finished = Some(message.id);
            self.remove_finished(data)?;
        }
        Ok(())
    }

    fn remove_finished(&mut self, data: &Data) -> Result<(), Error> {
        if let Some(id) = self.finished {
            data.remove_message(id)?;
            self.finished = None;
        }
        Ok(())
    }
}
