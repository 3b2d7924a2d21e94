//! The calls of one session that wait for a person, and their cancellation.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lock::locked;

/// The most calls that wait for a person at once, each on a thread.
pub(crate) const MOST_HELD: usize = 64;
/// Over HTTP a cancellation has a connection of its own, so it can overtake its call. It counts for so long.
const LEAD: Duration = Duration::from_secs(1);
const MOST_EARLY: usize = 256;

struct HeldCall {
    id: Value,
    is_cancelled: AtomicBool,
}

/// A cancellation that named no held call.
struct Early {
    id: Value,
    arrived: Instant,
}

#[derive(Default)]
struct Calls {
    held: Vec<Arc<HeldCall>>,
    early: VecDeque<Early>,
    is_ended: bool,
}

#[derive(Default)]
pub(crate) struct Held(Mutex<Calls>);

/// A call counts as held until this is dropped.
pub(crate) struct Hold<'a> {
    among: &'a Held,
    call: Arc<HeldCall>,
}

impl Hold<'_> {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.call.is_cancelled.load(Ordering::Relaxed)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        locked(&self.among.0).held.retain(|other| !Arc::ptr_eq(other, &self.call));
    }
}

/// Whether a transport keeps the client's messages in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Kept,
    Any,
}

impl Held {
    /// `None` if too many calls are held already.
    pub(crate) fn hold(&self, id: &Value, arrived: Instant) -> Option<Hold<'_>> {
        let mut calls = locked(&self.0);
        if calls.held.len() >= MOST_HELD {
            return None;
        }
        let early = calls.early.iter().position(|early| early.id == *id && early.arrived + LEAD >= arrived);
        if let Some(place) = early {
            calls.early.remove(place);
        }
        let is_cancelled = AtomicBool::new(early.is_some() || calls.is_ended);
        let call = Arc::new(HeldCall { id: id.clone(), is_cancelled });
        calls.held.push(call.clone());
        Some(Hold { among: self, call })
    }

    pub(crate) fn ids(&self) -> Vec<Value> {
        locked(&self.0).held.iter().map(|call| call.id.clone()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        locked(&self.0).held.is_empty()
    }

    pub(crate) fn cancel(&self, id: &Value, order: Order) {
        let mut calls = locked(&self.0);
        let mut is_found = false;
        for call in calls.held.iter().filter(|call| call.id == *id) {
            call.is_cancelled.store(true, Ordering::Relaxed);
            is_found = true;
        }
        if !is_found && order == Order::Any {
            if calls.early.len() == MOST_EARLY {
                calls.early.pop_front();
            }
            calls.early.push_back(Early { id: id.clone(), arrived: Instant::now() });
        }
    }

    /// The client has ended its session, which cancels every call of it.
    pub(crate) fn cancel_all(&self) {
        let mut calls = locked(&self.0);
        calls.is_ended = true;
        for call in &calls.held {
            call.is_cancelled.store(true, Ordering::Relaxed);
        }
    }
}
