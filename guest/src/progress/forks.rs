//! Tells the history that is copied into a fork from the fork's own work.
//!
//! With Codex, the copy follows the rollout's first line, and its lines can bear the time of the fork. Where turns have
//! ids that hold their time, the copied ones are older than the fork. Elsewhere the copy ends at the first pause, since
//! it is written at once and a model takes time to answer.

use serde::{Deserialize, Serialize};

use crate::stream::{Descent, Thread};

const PAUSE_MILLISECONDS: u64 = 1_000;
/// The longest chain of forks whose first lines are known for copies.
const ANCESTORS: usize = 256;

/// Of a fork whose copied lines keep their times.
#[derive(Deserialize, Serialize)]
pub(super) struct Copies {
    pub(super) origin: String,
    pub(super) before: u64,
}

impl Copies {
    /// The session that a line of this time is copied from, if it is a copy.
    pub(super) fn origin_at(&self, time: u64) -> Option<&str> {
        (time < self.before).then_some(&self.origin)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
enum Place {
    /// In a sub-agent's rollout, which holds a copy only if its parent's first line comes next.
    Undecided,
    /// Among the lines that were written at once.
    Burst,
    /// In a turn that began before the fork.
    OlderTurn,
    /// Past a pause. A turn can still show that it is older.
    Paused,
    Own,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Fork {
    id: String,
    /// The session that the copy comes from.
    origin: String,
    ancestors: Vec<String>,
    began: Option<u64>,
    /// The latest time of a line.
    written: u64,
    place: Place,
}

impl Fork {
    /// For the first line of a rollout, which was written at `time`.
    pub(super) fn of(thread: &Thread, time: Option<u64>) -> Option<Self> {
        let (parent, place) = match thread.descent.as_ref()? {
            Descent::Forked(parent) => (parent, Place::Burst),
            Descent::Spawned(parent) => (parent, Place::Undecided),
        };
        Some(Self {
            id: thread.id.clone(),
            origin: if thread.session == thread.id { parent.clone() } else { thread.session.clone() },
            ancestors: vec![parent.clone()],
            began: thread.began,
            written: time?,
            place,
        })
    }

    /// The session that the present line is copied from, if it is a copy.
    pub(super) fn origin(&self) -> Option<&str> {
        matches!(self.place, Place::Burst | Place::OlderTurn).then_some(&self.origin)
    }

    pub(super) fn pass_time(&mut self, time: u64) {
        if time > self.written.saturating_add(PAUSE_MILLISECONDS) {
            self.place = match self.place {
                Place::Undecided => Place::Own,
                Place::Burst => Place::Paused,
                place => place,
            };
        }
        self.written = self.written.max(time);
    }

    /// `began` is absent where the turn's id holds no time.
    pub(super) fn begin_turn(&mut self, began: Option<u64>) {
        let is_older = began.zip(self.began).map(|(turn, fork)| turn < fork);
        self.place = match (self.place, is_older) {
            (Place::Own | Place::Undecided, _) | (_, Some(false)) => Place::Own,
            (_, Some(true)) => Place::OlderTurn,
            (Place::OlderTurn, None) => Place::Burst,
            (place, None) => place,
        };
    }

    /// Takes a later first line, and says whether it belongs to this rollout. If not, another rollout begins there.
    pub(super) fn holds(&mut self, thread: &Thread) -> bool {
        if thread.id == self.id {
            return true;
        }
        if matches!(self.place, Place::Paused | Place::Own) || !self.ancestors.contains(&thread.id) {
            return false;
        }
        if self.place == Place::Undecided {
            self.place = Place::Burst;
        }
        if let Some(Descent::Forked(parent) | Descent::Spawned(parent)) = &thread.descent
            && self.ancestors.len() < ANCESTORS
        {
            self.ancestors.push(parent.clone());
        }
        true
    }
}
