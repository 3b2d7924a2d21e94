//! Remembers requests and calls by their ids, since streams repeat them.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize, Serializer};

use super::usage::Charge;

/// Requests whose counts a later line can still raise.
const RECENT: usize = 64;
/// Ids that a bounded reducer remembers.
const WINDOW: usize = 384;

/// The same on every machine, unlike the standard hasher. It tells ids apart, and is no defence against forgery.
pub(super) fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let mix = |state: u64, word: u64| {
        let state = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31)
    };
    let (words, rest) = bytes.as_chunks::<8>();
    let state =
        words.iter().fold(mix(mix(1, seed), bytes.len() as u64), |state, word| mix(state, u64::from_le_bytes(*word)));
    rest.iter().fold(state, |state, &byte| mix(state, byte.into()))
}

/// Equal states give equal snapshots.
fn in_order<S: Serializer>(keys: &HashSet<u64>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut keys = Vec::from_iter(keys);
    keys.sort_unstable();
    keys.serialize(serializer)
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Seen {
    #[serde(serialize_with = "in_order")]
    all: HashSet<u64>,
    /// In place of `all`, the oldest first. As bytes, since a hook reads and writes them every time.
    window: VecDeque<[u8; 8]>,
    recent: VecDeque<(u64, Charge)>,
}

impl Seen {
    /// Says whether the key is new.
    pub(super) fn insert(&mut self, key: u64, is_bounded: bool) -> bool {
        if !is_bounded {
            return self.insert_unbounded(key);
        }
        let is_new = !self.window.contains(&key.to_le_bytes());
        if is_new {
            self.window.drain(..self.window.len().saturating_sub(WINDOW - 1));
            self.window.push_back(key.to_le_bytes());
        }
        is_new
    }

    pub(super) fn insert_unbounded(&mut self, key: u64) -> bool {
        self.all.insert(key)
    }

    pub(super) fn remember(&mut self, key: u64, charge: Charge) {
        self.recent.drain(..self.recent.len().saturating_sub(RECENT - 1));
        self.recent.push_back((key, charge));
    }

    pub(super) fn recent(&mut self, key: u64) -> Option<&mut Charge> {
        self.recent.iter_mut().rev().find(|(known, _)| *known == key).map(|(_, charge)| charge)
    }
}
