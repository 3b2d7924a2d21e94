//! How one attempt at a request fails, and how long to wait before the next.

use std::error::Error as _;
use std::time::Duration;

use callgate_core::{Error, ServerFailure, text};

const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct Fault {
    pub failure: ServerFailure,
    pub status: Option<u16>,
    pub detail: String,
    /// How long the server has asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub(crate) fn new(failure: ServerFailure, detail: impl Into<String>) -> Self {
        Self { failure, status: None, detail: detail.into(), retry_after: None }
    }

    pub(crate) fn of_network(error: reqwest::Error) -> Self {
        // The URL is left out, since a webhook's is a secret.
        let error = error.without_url();
        let mut detail = error.to_string();
        let mut source = error.source();
        while let Some(cause) = source {
            detail = cause.to_string();
            source = cause.source();
        }
        Self::new(ServerFailure::Unavailable, detail)
    }

    /// How long to wait before retry `number`, if there is to be one. `jitter` is from 0 to 1.
    pub(crate) fn wait(&self, number: u32, jitter: f64) -> Option<Duration> {
        let backoff = Duration::from_millis(200 << number).mul_f64(0.5 + jitter);
        match (self.failure, self.retry_after) {
            (ServerFailure::Shed, Some(asked)) if asked > LONGEST_WAIT => None,
            (ServerFailure::Unavailable | ServerFailure::Shed, asked) => {
                Some(asked.unwrap_or(backoff).min(LONGEST_WAIT))
            }
            _ => None,
        }
    }

    pub(crate) fn into_error(self) -> Error {
        Error::server(self.failure, self.status, text::start(&self.detail, 500))
    }
}

/// A random number from 0 to 1.
pub(crate) fn jitter() -> f64 {
    f64::from(getrandom::u32().unwrap_or(0)) / (f64::from(u32::MAX) + 1.0)
}

#[test]
fn waits_follow_the_failure() {
    let wait = |failure, asked: Option<u64>, number, jitter| {
        let fault = Fault { retry_after: asked.map(Duration::from_secs), ..Fault::new(failure, "") };
        fault.wait(number, jitter).map(|wait| wait.as_millis())
    };
    assert_eq!(
        [wait(ServerFailure::Unavailable, None, 1, 0.0), wait(ServerFailure::Shed, None, 2, 0.5)],
        [Some(200), Some(800)]
    );
    assert_eq!(
        [wait(ServerFailure::Unavailable, Some(9), 1, 0.0), wait(ServerFailure::Shed, Some(1), 1, 0.0)],
        [Some(2_000), Some(1_000)]
    );
    assert_eq!(
        [
            wait(ServerFailure::Shed, Some(3), 1, 0.0),
            wait(ServerFailure::Rejected, None, 1, 0.0),
            wait(ServerFailure::BadResponse, None, 1, 0.0)
        ],
        [None; 3]
    );
}
