//! The requests that the server owes an answer.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::stray::Owner;
use crate::link::{Awaited, Watch};

/// How long a sound answer may follow a broken one.
const SECOND_TRY: Duration = Duration::from_secs(2);

struct Request {
    awaited: Awaited,
    /// When the server last wrote a broken answer that may have been this one's.
    doubted: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Pending {
    /// By their ids, as JSON.
    requests: BTreeMap<String, Request>,
    /// How many of the doubted requests will never be answered.
    broken_answers: usize,
}

impl Pending {
    pub(super) fn add(&mut self, awaited: Awaited) {
        self.requests.insert(awaited.id.to_string(), Request { awaited, doubted: None });
    }

    /// `None` if nobody waits for an answer with this id.
    pub(super) fn take(&mut self, id: &Value) -> Option<Watch> {
        self.requests.remove(&id.to_string()).map(|request| request.awaited.watch)
    }

    pub(super) fn take_all(&mut self) -> Vec<Value> {
        self.take_where(|_| true)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// The server has written a broken answer.
    pub(super) fn doubt(&mut self, owner: &Owner) {
        let mut is_anyones = false;
        for request in self.requests.values_mut().filter(|request| owner.could_be(&request.awaited.id)) {
            request.doubted = Some(Instant::now());
            is_anyones = true;
        }
        self.broken_answers += usize::from(is_anyones);
    }

    /// The requests whose answers were broken. Where those name no request, it shows only once the others are answered.
    pub(super) fn take_lost(&mut self) -> Vec<Value> {
        if self.broken_answers == 0 {
            return Vec::new();
        }
        let doubts: Vec<Instant> = self.requests.values().filter_map(|request| request.doubted).collect();
        let is_overdue = doubts.iter().all(|since| since.elapsed() > SECOND_TRY);
        if doubts.len() > self.broken_answers || !is_overdue {
            return Vec::new();
        }
        self.broken_answers = 0;
        self.take_where(|request| request.doubted.is_some())
    }

    fn take_where(&mut self, is_chosen: impl Fn(&Request) -> bool) -> Vec<Value> {
        let taken = self.requests.extract_if(.., |_, request| is_chosen(request));
        taken.map(|(_, request)| request.awaited.id).collect()
    }
}
