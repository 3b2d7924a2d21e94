//! Progress for a held call, which keeps the client from timing out.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::reply::Reply;

pub(crate) const METHOD: &str = "notifications/progress";
const EVERY: Duration = Duration::from_secs(1);
/// Progress must rise, and the server's own follows once the call is approved. So the proxy's stays near zero.
const STEP: f64 = 1e-9;
const REMEMBERED: usize = 256;

/// The notifications for one held call.
pub(crate) struct Ticker {
    token: Value,
    progress: f64,
    last_sent: Option<Instant>,
}

impl Ticker {
    /// `None` unless the request's `_meta` asks for progress.
    pub(crate) fn of(meta: &Value) -> Option<Self> {
        let token = meta.get("progressToken").filter(|token| token.is_string() || token.is_number())?;
        Some(Self { token: token.clone(), progress: 0.0, last_sent: None })
    }

    /// The next notification, if it is time for one.
    pub(crate) fn tick(&mut self) -> Option<Reply> {
        if self.last_sent.is_some_and(|sent| sent.elapsed() < EVERY) {
            return None;
        }
        self.last_sent = Some(Instant::now());
        self.progress += STEP;
        let message = "callgate is waiting for a person to approve this call";
        let params = json!({"progressToken": self.token, "progress": self.progress, "message": message});
        Some(Reply::notification(METHOD, &params))
    }
}

/// How far the proxy's own progress had come, for the calls that it has since forwarded.
#[derive(Default)]
pub(crate) struct Reported(VecDeque<Ticker>);

impl Reported {
    pub(crate) fn remember(&mut self, ticker: Ticker) {
        if ticker.last_sent.is_none() {
            return;
        }
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(ticker);
    }

    /// Whether a notification of the server's, which may start at zero, is above all that the client has seen.
    pub(crate) fn is_exceeded_by(&mut self, params: &Value) -> bool {
        let Some(place) = self.0.iter().position(|ticker| ticker.token == params["progressToken"]) else { return true };
        let is_above = params["progress"].as_f64().is_none_or(|progress| progress > self.0[place].progress);
        if is_above {
            self.0.remove(place);
        }
        is_above
    }
}
