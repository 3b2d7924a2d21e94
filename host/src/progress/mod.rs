//! Todos, usage and tool calls from the streams and transcripts of agents. `docs/reports.md` lists the formats.
//!
//! The results are the records of `wit/progress.wit`. Like that contract, they never gain or lose a field.
//!
//! ```
//! use callgate::{Gate, progress::Options};
//!
//! # let state = tempfile::tempdir()?;
//! # let gate = Gate::builder().home(state.path()).build()?;
//! let mut reducer = gate.reducer(&Options::default())?;
//! reducer.feed(br#"{"type":"turn.completed","usage":{"input_tokens":900,"#)?;
//! reducer.feed(br#""cached_input_tokens":600,"output_tokens":50}}"#)?;
//! reducer.flush()?;
//! let usage = reducer.summary()?.usage;
//! assert_eq!((usage.input, usage.cache_read, usage.total), (300, 600, 950));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod json;
mod meter;
mod prices;
pub(crate) mod reading;
pub(crate) mod transcripts;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use wasmtime::component::ResourceAny;

use crate::runtime::Instance;
use crate::runtime::wit::progress;
pub use crate::runtime::wit::progress::{
    CallStatus, Reading, Row, Session, SubAgent, Summary, Text, Todo, TodoStatus, ToolCall, Turn, Usage,
};
use crate::{Error, Gate};

/// The most bytes that cross into the sandbox at once.
const CHUNK_BYTES: usize = 256 << 10;

/// What a [`Reducer`] keeps. By default that is totals and todos.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// A price table as JSON, in place of the gate's.
    pub prices: Option<String>,
    /// The model of a stream that names none.
    pub model: Option<String>,
    /// Seconds east of UTC, which says where a day ends. The default is this machine's.
    pub utc_offset: Option<i32>,
    /// Keep a record of each model request.
    pub turns: bool,
    /// Keep each tool call with its arguments, and each sub-agent.
    pub calls: bool,
    /// Keep what the model says. With `calls`, keep the results of tools too.
    pub texts: bool,
    /// Remember only recent ids, so that a snapshot stays small.
    pub bounded: bool,
    /// The runner's JSON of `globalBypass`, `toolServerMap` and `policies`. A call that it gates starts as waiting.
    pub approval: Option<String>,
}

/// Folds streams in a sandbox of its own. After an [`Error::Engine`] it is of no further use.
pub struct Reducer {
    instance: Instance,
    handle: ResourceAny,
    /// The digest of its engine.
    engine: Arc<str>,
    /// The time of events that state none, if it is not the present.
    clock: Option<SystemTime>,
}

impl fmt::Debug for Reducer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reducer").finish_non_exhaustive()
    }
}

/// Seconds east of UTC, here and now.
#[allow(unsafe_code, reason = "a time zone database would take longer to open than a hook has")]
pub(crate) fn utc_offset() -> i32 {
    // SAFETY: `tm` is plain data, and the pointers are null or to live locals.
    unsafe {
        let (now, mut local) = (libc::time(std::ptr::null_mut()), std::mem::zeroed::<libc::tm>());
        libc::localtime_r(&now, &mut local);
        local.tm_gmtoff.try_into().unwrap_or(0)
    }
}

/// The local date of a time, as rows give it.
pub(crate) fn day_of(time: jiff::Timestamp) -> String {
    let local = time.checked_add(jiff::SignedDuration::from_secs(utc_offset().into())).unwrap_or(time);
    local.to_string().chars().take(10).collect()
}

/// The statuses of a todo that is no longer open.
pub(crate) const CLOSED: [TodoStatus; 2] = [TodoStatus::Completed, TodoStatus::Cancelled];

pub(crate) fn is_open(todo: &Todo) -> bool {
    !CLOSED.contains(&todo.status)
}

impl Gate {
    /// Starts a reducer.
    ///
    /// # Errors
    /// When the price table or `approval` has a fault.
    pub fn reducer(&self, options: &Options) -> Result<Reducer, Error> {
        Reducer::open(self, &self.settled(options)?, None)
    }

    /// Goes on from [`Reducer::snapshot`], with the options that it was made under.
    ///
    /// # Errors
    /// When the snapshot is damaged, or another engine made it. Feed the stream again from its start.
    pub fn resume(&self, options: &Options, snapshot: &[u8]) -> Result<Reducer, Error> {
        Reducer::open(self, &self.settled(options)?, Some(snapshot))
    }

    fn settled(&self, options: &Options) -> Result<progress::Options, Error> {
        let Options { prices, model, utc_offset: offset, turns, calls, texts, bounded, approval } = options.clone();
        let prices = match prices {
            Some(json) => Some(
                self.engine()?
                    .instance()?
                    .compile_prices(&json)?
                    .map_err(|why| Error::Input(format!("bad prices: {why}")))?,
            ),
            None => self.price_file()?.map(|file| file.compiled(self)).transpose()?,
        };
        Ok(progress::Options {
            prices,
            model,
            utc_offset: offset.unwrap_or_else(utc_offset),
            turns,
            calls,
            texts,
            bounded,
            approval,
        })
    }
}

#[allow(clippy::missing_errors_doc, reason = "each fails only at a limit of the sandbox")]
impl Reducer {
    fn open(gate: &Gate, options: &progress::Options, snapshot: Option<&[u8]>) -> Result<Self, Error> {
        let engine = gate.engine()?;
        let foreign = || Error::Input("the snapshot is damaged, or was made by another engine".into());
        let snapshot =
            snapshot.map(|bytes| bytes.strip_prefix(engine.digest.as_bytes()).ok_or_else(foreign)).transpose()?;
        let mut instance = engine.instance()?;
        Ok(Self { handle: instance.open_reducer(options, snapshot)?, instance, engine: engine.digest, clock: None })
    }

    fn now(&self) -> u64 {
        let since = self.clock.unwrap_or_else(SystemTime::now).duration_since(SystemTime::UNIX_EPOCH);
        since.map_or(0, |since| since.as_millis() as u64)
    }

    /// Sets the time of events that state none. Until then it is the present.
    pub fn set_clock(&mut self, time: SystemTime) {
        self.clock = Some(time);
    }

    /// Says which file or stream the next bytes belong to. A session with no id is named for it.
    pub fn select(&mut self, source: &str) -> Result<(), Error> {
        self.enter(source, false)
    }

    fn enter(&mut self, source: &str, restart: bool) -> Result<(), Error> {
        self.instance.reduce(|reducer, store| reducer.call_select(store, self.handle, source, restart))
    }

    /// Takes the next bytes, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (handle, now) = (self.handle, self.now());
        bytes
            .chunks(CHUNK_BYTES)
            .try_for_each(|chunk| self.instance.reduce(|reducer, store| reducer.call_feed(store, handle, chunk, now)))
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        self.instance.reduce(|reducer, store| reducer.call_decode(store, self.handle, bytes))
    }

    fn fold(&mut self, decoded: &[u8]) -> Result<(), Error> {
        let now = self.now();
        self.instance
            .reduce(|reducer, store| reducer.call_fold(store, self.handle, decoded, now))?
            .map_err(Error::Engine)
    }

    /// Takes a last line that lacks only its line feed, and says how the reading stands. Feeding can go on.
    pub fn flush(&mut self) -> Result<Reading, Error> {
        let now = self.now();
        self.instance.reduce(|reducer, store| reducer.call_flush(store, self.handle, now))
    }

    /// Joins JSON lines of callgate's ledger, or of the runner's denials, to the calls that were kept.
    pub fn join(&mut self, denials: &str) -> Result<(), Error> {
        let now = self.now();
        self.instance.reduce(|reducer, store| reducer.call_join(store, self.handle, denials, now))
    }

    /// Clears every session's `dirty`.
    pub fn mark_persisted(&mut self) -> Result<(), Error> {
        self.instance.reduce(|reducer, store| reducer.call_mark_persisted(store, self.handle))
    }

    /// All that has been fed.
    pub fn summary(&mut self) -> Result<Summary, Error> {
        self.instance.reduce(|reducer, store| reducer.call_summary(store, self.handle))
    }

    /// Bytes for [`Gate::resume`].
    pub fn snapshot(&mut self) -> Result<Vec<u8>, Error> {
        let bytes = self.instance.reduce(|reducer, store| reducer.call_snapshot(store, self.handle))?;
        Ok([self.engine.as_bytes(), &bytes].concat())
    }
}
