//! Lets a user's hook leave a call to the managed hook, so that the call is recorded, counted and asked about once.
//!
//! The managed hook always decides. Its file does not prove that it runs: the agent may have started before that was
//! written, or may have been told to ignore it. So it marks each call, and another hook gives way only to a mark.

use std::os::unix::fs::FileExt;
use std::thread;
use std::time::{Duration, Instant};

use callgate_core::state::{Area, Folder};
use callgate_core::{State, files, text};
use jiff::Timestamp;

use crate::agent::Agent;
use crate::found::{hooks_in, is_managed};
use crate::loading::{Owner, Source};
use crate::payload::Payload;

/// It has 256 slots, so it never grows. The number is its format's version.
const FILE: &str = "managed-calls-1";
/// A digest in hex, and the time in seconds.
const SLOT_BYTES: usize = 64 + 8;
/// Where calls have no id, a mark stands for its session for this long.
const FRESH_SECONDS: u64 = 10;
const PAUSE: Duration = Duration::from_millis(2);

/// The managed hook's presence at one call.
pub(super) struct Presence {
    folder: Folder,
    digest: String,
}

/// With no managed file, this is one system call.
pub(super) fn is_installed(agent: Agent) -> bool {
    let Some(file) = agent.profile().managed_file().filter(|file| file.exists()) else { return false };
    let layer = Source::new(Owner::Admin, file).with_comments().read();
    layer.is_ok_and(|layer| hooks_in(&layer.value).iter().any(|hook| is_managed(&hook.words)))
}

impl Presence {
    /// Absent if the call is in no session, like the sample that `doctor` sends.
    pub(super) fn at(payload: &Payload, agent: Agent, state: &State) -> Option<Self> {
        let call = [agent.name(), &payload.session()?, &payload.call_id().unwrap_or_default()].join("\0");
        Some(Self { folder: state.folder(Area::Runs), digest: text::sha256(call) })
    }

    fn offset(&self) -> u64 {
        u64::from_str_radix(&self.digest[..2], 16).unwrap_or_default() * SLOT_BYTES as u64
    }

    /// If this fails, or another call takes the slot, the other hooks only decide too.
    pub(super) fn mark(&self) {
        let slot = [self.digest.as_bytes(), &Timestamp::now().as_second().to_le_bytes()].concat();
        let _ = self.folder.within(|dir| {
            let file = dir.open_with(FILE, files::private().write(true).create(true))?;
            file.into_std().write_all_at(&slot, self.offset())
        });
    }

    /// Agents that start their hooks together can start this one first.
    pub(super) fn is_marked_within(&self, patience: Duration) -> bool {
        let started = Instant::now();
        while !self.is_marked() {
            if started.elapsed() >= patience {
                return false;
            }
            thread::sleep(PAUSE);
        }
        true
    }

    fn is_marked(&self) -> bool {
        let mut slot = [0; SLOT_BYTES];
        let read = self.folder.within(|dir| files::open_private(dir, FILE)?.read_exact_at(&mut slot, self.offset()));
        let Some((digest, time)) = slot.split_last_chunk().filter(|_| read.is_ok()) else { return false };
        let age = Timestamp::now().as_second().abs_diff(i64::from_le_bytes(*time));
        digest == self.digest.as_bytes() && age <= FRESH_SECONDS
    }
}
