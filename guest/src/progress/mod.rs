//! Folds the events of streams into sessions: their usage, todos and tool calls.

mod calls;
mod days;
mod denials;
mod fold;
mod forks;
mod lines;
mod seen;
mod todos;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::calls::{Calls, Gating};
use self::days::Zone;
use self::forks::{Copies, Fork};
use self::lines::Lines;
use self::seen::Seen;
use self::todos::Todos;
use self::usage::{Pricer, Spent, sum};
use crate::stream::{Agent, Counts, Decoder, Tape, Tier};
use crate::wit::accounting::{Offset, Omission};
use crate::wit::progress::{self, Options, Summary};

/// The last millisecond of the year 9998, past which no date can be written.
const LATEST: u64 = 253_370_764_799_999;

fn timestamp(milliseconds: u64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(milliseconds.min(LATEST).cast_signed()).unwrap_or_default()
}

#[derive(Deserialize, Serialize)]
struct Session {
    id: String,
    agent: Agent,
    project: String,
    started: u64,
    updated: u64,
    /// It turned out to be a poorer copy of another.
    is_copy: bool,
    copies: Option<Copies>,
    /// The session whose total its own began with.
    inherits: Option<String>,
    spent: Spent,
    todos: Todos,
    calls: Calls,
}

/// What the earlier lines of one file or stream have said.
#[derive(Default, Deserialize, Serialize)]
struct Source {
    lines: Lines,
    /// Of the last line that was in a known format.
    agent: Option<Agent>,
    /// The last time that a line stated.
    time: Option<u64>,
    session: Option<usize>,
    folder: String,
    model: String,
    tier: Tier,
    shows_requests: bool,
    sum: Counts,
    fork: Option<Fork>,
    /// The session before its own, until its first turn.
    follows: Option<String>,
    /// The sessions whose requests it holds copies of.
    origins: BTreeSet<String>,
}

/// All that a snapshot holds.
#[derive(Default, Deserialize, Serialize)]
struct State {
    name: String,
    source: Source,
    other_sources: BTreeMap<String, Source>,
    sessions: Vec<Session>,
    by_id: BTreeMap<String, usize>,
    seen: Seen,
}

/// Todos, usage and tool calls from the bytes of agents' streams: the `reducer` of the contract.
pub struct Reducer {
    state: State,
    options: Options,
    pricer: Pricer,
    zone: Zone,
    gating: Gating,
    decoder: Decoder,
    tape: Tape,
}

impl Reducer {
    /// Starts afresh, or from a snapshot.
    ///
    /// # Errors
    /// When the snapshot is damaged, or `approval` has the wrong shape.
    pub fn open(mut options: Options, snapshot: Option<&[u8]>) -> Result<Self, String> {
        let resume = |bytes: &[u8]| {
            let (bytes, _) =
                bytes.split_last_chunk().filter(|(bytes, sum)| u64::from_le_bytes(**sum) == seen::hash(0, bytes))?;
            postcard::from_bytes(bytes).ok()
        };
        Ok(Self {
            state: snapshot.map_or_else(|| Some(State::default()), resume).ok_or("the snapshot is damaged")?,
            pricer: Pricer::new(options.prices.take()),
            zone: Zone { usual: options.utc_offset, offsets: Vec::new() },
            gating: Gating::read(options.approval.as_deref())?,
            decoder: Decoder::new(options.calls, options.texts),
            tape: Tape::default(),
            options,
        })
    }

    /// Says where days end.
    pub fn set_time_zone(&mut self, offsets: Vec<Offset>) {
        self.zone.offsets = offsets;
    }

    /// Adds a compiled table, behind that of the options.
    pub fn add_prices(&mut self, table: String) {
        self.pricer.add(table);
    }

    /// Says which source the next bytes belong to.
    pub fn select(&mut self, name: String, restart: bool) {
        let State { name: current, source, other_sources, .. } = &mut self.state;
        if *current != name {
            let next = other_sources.remove(&name).unwrap_or_default();
            other_sources.insert(std::mem::replace(current, name), std::mem::replace(source, next));
        }
        if restart {
            *source = Source::default();
        }
    }

    /// Clears every session's `dirty`.
    pub fn mark_persisted(&mut self) {
        self.state.sessions.iter_mut().for_each(|session| session.todos.is_dirty = false);
    }

    /// All that has been fed.
    pub fn summary(&self) -> Summary {
        let publish = |session: &Session| {
            let earlier = session.inherits.as_ref().and_then(|id| self.state.sessions.get(*self.state.by_id.get(id)?));
            let own = earlier.and_then(|earlier| session.spent.beyond(&earlier.spent));
            let rows = own.as_ref().unwrap_or(&session.spent).rows(&self.pricer);
            progress::Session {
                id: session.id.clone(),
                agent: session.agent.name().into(),
                project: session.project.clone(),
                started: session.started,
                updated: session.updated,
                usage: sum(rows.iter().map(|row| &row.usage)),
                rows,
                todos: (session.agent != Agent::Copilot).then(|| session.todos.list()).flatten(),
                dirty: session.todos.is_dirty,
                call_count: session.calls.count,
                turns: session.spent.turns(),
                calls: if self.options.calls { session.calls.list.clone() } else { Vec::new() },
                sub_agents: session.calls.sub_agents.clone(),
                texts: session.calls.texts.clone(),
            }
        };
        let sessions: Vec<_> = self.state.sessions.iter().filter(|session| !session.is_copy).map(publish).collect();
        Summary { usage: sum(sessions.iter().map(|session| &session.usage)), sessions }
    }

    /// What the sources hold that is in no figure.
    pub fn omissions(&self) -> Vec<Omission> {
        let State { name, source, other_sources, by_id, .. } = &self.state;
        let mut omissions = Vec::new();
        for (name, source) in other_sources.iter().chain([(name, source)]) {
            let unread = source.lines.unread;
            let missing = source.origins.iter().filter(|origin| !by_id.contains_key(*origin));
            let missing_origins: Vec<String> = missing.cloned().collect();
            if unread.is_some() || !missing_origins.is_empty() {
                omissions.push(Omission { source: name.clone(), unread, missing_origins });
            }
        }
        omissions.sort_by(|one, other| one.source.cmp(&other.source));
        omissions
    }

    /// What [`Self::open`] resumes from.
    pub fn snapshot(&self) -> Vec<u8> {
        let mut bytes = postcard::to_allocvec(&self.state).unwrap_or_default();
        bytes.extend(seen::hash(0, &bytes).to_le_bytes());
        bytes
    }
}
