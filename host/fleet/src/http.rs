//! Blocking requests, and their retries.

use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

use callgate_core::{Error, ServerFailure, text};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::{Certificate, RequestBuilder, Response, Url};
use tokio::runtime::Runtime;

use crate::retry::{self, Fault};
use crate::wire::ErrorBody;

const ATTEMPTS: u32 = 3;
const REQUEST_TIME: Duration = Duration::from_secs(15);
/// Room for the largest module, in base64.
const RESPONSE_BYTES: usize = 96 << 20;
/// So much of a refusal is read for its message.
const REFUSAL_BYTES: usize = 4_096;

/// A client for one destination. It follows no redirect, so nothing that it sends goes anywhere else.
pub struct Http {
    client: reqwest::Client,
    /// Absent only while this is dropped.
    runtime: Option<Runtime>,
}

impl Drop for Http {
    fn drop(&mut self) {
        // An embedder may be in a runtime of its own, where waiting for this one would panic.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn unusable(why: impl Display) -> Error {
    Error::Input(format!("cannot make an HTTP client: {why}"))
}

fn time_left(deadline: Option<Instant>) -> Duration {
    match deadline {
        Some(deadline) => deadline.saturating_duration_since(Instant::now()).min(REQUEST_TIME),
        None => REQUEST_TIME,
    }
}

impl Http {
    /// `authorities` are the only ones to trust, in PEM.
    pub fn new(url: &Url, authorities: Option<&[u8]>) -> Result<Self, Error> {
        let mut builder = callgate_net::client_for(url);
        if let Some(pem) = authorities {
            let certificates = Certificate::from_pem_bundle(text::without_bom(pem)).unwrap_or_default();
            if certificates.is_empty() {
                return Err(unusable("the CA file holds no certificate in PEM"));
            }
            builder = builder.tls_certs_only(certificates);
        }
        let client = builder.build().map_err(unusable)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unusable)?;
        Ok(Self { client, runtime: Some(runtime) })
    }

    /// Gives the body of the first success. Nothing is begun that would end after `deadline`.
    pub fn send(
        &self,
        deadline: Option<Instant>,
        build: impl Fn(&reqwest::Client) -> Result<RequestBuilder, Error>,
    ) -> Result<Vec<u8>, Error> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let request = build(&self.client)?.timeout(time_left(deadline));
            let fault = match self.attempt(request) {
                Ok(body) => return Ok(body),
                Err(fault) => fault,
            };
            match fault.wait(attempts, retry::jitter()) {
                Some(wait) if attempts < ATTEMPTS && wait < time_left(deadline) => thread::sleep(wait),
                _ => return Err(fault.into_error()),
            }
        }
    }

    /// For a caller that tries again by itself.
    pub fn send_once(&self, build: impl FnOnce(&reqwest::Client) -> RequestBuilder) -> Result<Vec<u8>, Fault> {
        self.attempt(build(&self.client))
    }

    /// It has a thread of its own, since the caller's may be in another runtime.
    fn attempt(&self, request: RequestBuilder) -> Result<Vec<u8>, Fault> {
        let failed = || Fault::new(ServerFailure::Unavailable, "the client failed");
        let runtime = self.runtime.as_ref().ok_or_else(failed)?;
        let outcome = thread::scope(|scope| scope.spawn(|| runtime.block_on(exchange(request))).join());
        outcome.map_err(|_| failed())?
    }
}

async fn exchange(request: RequestBuilder) -> Result<Vec<u8>, Fault> {
    let mut response = request.send().await.map_err(Fault::of_network)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Fault::of_network)? {
        body.extend(chunk);
        if body.len() > RESPONSE_BYTES {
            return Err(Fault::new(ServerFailure::BadResponse, "its answer is larger than 96 MiB"));
        }
    }
    let status = response.status().as_u16();
    let failure = match status {
        200..300 => return Ok(body),
        429 => ServerFailure::Shed,
        500.. => ServerFailure::Unavailable,
        _ => ServerFailure::Rejected,
    };
    body.truncate(REFUSAL_BYTES);
    let detail = match serde_json::from_slice(&body) {
        Ok(ErrorBody { error, .. }) => error,
        Err(_) => format!("HTTP {status}"),
    };
    Err(Fault { failure, status: Some(status), detail, retry_after: retry_after(&response) })
}

/// The header holds seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let header = response.headers().get("retry-after")?.to_str().ok()?.trim();
    let seconds: f64 = match DateTimeParser::new().parse_timestamp(header) {
        Ok(date) => date.duration_since(Timestamp::now()).as_secs_f64(),
        Err(_) => header.parse().ok()?,
    };
    Duration::try_from_secs_f64(seconds.min(1e6)).ok()
}
