//! Which tokens have lately been seen to hold, and how often each may ask.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::refusal::Refusal;
use crate::who::Who;

/// A token that is removed works this much longer at most.
const REMEMBERED: Duration = Duration::from_secs(2);
/// Wrong tokens a second from one address. Each costs a look into the store.
const GUESSES: f64 = 20.0;
/// A bucket holds so many seconds' worth.
const BURST_SECONDS: f64 = 2.0;
/// From so many buckets on, the full ones are forgotten.
const TRACKED: usize = 10_000;

#[derive(Clone)]
pub(crate) struct Holder {
    pub(crate) who: Who,
    checked_at: Instant,
}

impl Holder {
    pub(crate) fn is_fresh(&self) -> bool {
        self.checked_at.elapsed() < REMEMBERED
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Limited {
    Token(String),
    Address(IpAddr),
}

struct Bucket {
    left: f64,
    filled_at: Instant,
}

pub(crate) struct Guard {
    /// Requests a second for each token.
    rate: f64,
    /// By the digest of the token.
    holders: Mutex<HashMap<String, Holder>>,
    buckets: Mutex<HashMap<Limited, Bucket>>,
}

impl Guard {
    pub(crate) fn new(rate: u32) -> Self {
        Self { rate: rate.into(), holders: Mutex::default(), buckets: Mutex::default() }
    }

    pub(crate) fn holder(&self, digest: &str) -> Option<Holder> {
        self.holders().get(digest).cloned()
    }

    pub(crate) fn remember(&self, digest: String, who: Who) {
        self.holders().insert(digest, Holder { who, checked_at: Instant::now() });
    }

    pub(crate) fn forget(&self, digest: &str) {
        self.holders().remove(digest);
    }

    /// Has the next request under this token's name look into the store.
    pub(crate) fn doubt(&self, name: &str) {
        self.holders().retain(|_, holder| holder.who.name != name);
    }

    pub(crate) fn count_request(&self, who: &Who) -> Result<(), Refusal> {
        self.take(Limited::Token(who.name.clone()), self.rate, 1.0)
    }

    pub(crate) fn check_guesses(&self, peer: IpAddr) -> Result<(), Refusal> {
        self.take(Limited::Address(peer), GUESSES, 0.0)
    }

    pub(crate) fn count_guess(&self, peer: IpAddr) -> Result<(), Refusal> {
        self.take(Limited::Address(peer), GUESSES, 1.0)
    }

    fn holders(&self) -> MutexGuard<'_, HashMap<String, Holder>> {
        self.holders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes `cost` from a bucket, if one request's worth is left in it.
    fn take(&self, limited: Limited, rate: f64, cost: f64) -> Result<(), Refusal> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if buckets.len() >= TRACKED {
            buckets.retain(|_, bucket| (now - bucket.filled_at).as_secs_f64() < BURST_SECONDS);
        }
        let capacity = BURST_SECONDS * rate;
        let bucket = buckets.entry(limited).or_insert(Bucket { left: capacity, filled_at: now });
        let earned = (now - bucket.filled_at).as_secs_f64() * rate;
        bucket.left = (bucket.left + earned).min(capacity);
        bucket.filled_at = now;
        if bucket.left < 1.0 {
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many requests"));
        }
        bucket.left -= cost;
        Ok(())
    }
}
