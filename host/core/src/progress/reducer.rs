//! One reducer, in an instance of its own.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use wasmtime::component::ResourceAny;

use super::days::{Days, utc_offset};
use crate::error::Error;
use crate::sandbox::{Engine, Instance};
use crate::wit::accounting::{Offset, Omission};
use crate::wit::progress::{self, Reading, Summary};

/// The most bytes that cross into the sandbox at once.
pub(crate) const CHUNK_BYTES: usize = 256 << 10;

/// What a [`Reducer`] keeps. By default that is totals and todos.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// A price table as JSON, in place of the gate's.
    pub prices: Option<String>,
    /// The model of a stream that names none.
    pub model: Option<String>,
    /// Seconds east of UTC, which says where a day ends. The default is this machine's time zone.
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

/// All that a reducer is opened with.
pub(crate) struct Setup {
    pub(super) options: progress::Options,
    /// Empty where the options' one offset holds throughout.
    pub(super) offsets: Vec<Offset>,
    pub(super) published_prices: Option<String>,
}

/// A price table that a caller gives, in the form that a [`Setup`] takes.
pub(crate) fn compile_prices(engine: &Engine, json: &str) -> Result<String, Error> {
    engine.instance()?.compile_prices(json)?.map_err(|why| Error::Input(format!("bad prices: {why}")))
}

impl Setup {
    /// The options as the engine takes them, with this machine's time zone if they give none. The tables are compiled.
    pub(crate) fn new(options: &Options, days: Days, prices: Option<String>, published_prices: Option<String>) -> Self {
        Self {
            options: progress::Options {
                prices,
                model: options.model.clone(),
                utc_offset: options.utc_offset.unwrap_or_else(utc_offset),
                turns: options.turns,
                calls: options.calls,
                texts: options.texts,
                bounded: options.bounded,
                approval: options.approval.clone(),
            },
            offsets: if options.utc_offset.is_some() { Vec::new() } else { days.offsets() },
            published_prices,
        }
    }

    /// For a reducer that only decodes, and so needs neither prices nor days.
    pub(super) fn for_decoding(&self) -> Self {
        let options = progress::Options { prices: None, ..self.options.clone() };
        Self { options, offsets: Vec::new(), published_prices: None }
    }
}

/// Folds streams in a sandbox of its own. After an [`Error::Engine`] it is of no further use.
pub struct Reducer {
    instance: Instance,
    handle: ResourceAny,
    /// The digest of its engine.
    engine: Arc<str>,
    /// The time of events that state none, if it is not the present.
    pub(super) clock: Option<SystemTime>,
}

impl fmt::Debug for Reducer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reducer").finish_non_exhaustive()
    }
}

#[allow(clippy::missing_errors_doc, reason = "each fails only at a limit of the sandbox")]
impl Reducer {
    pub(crate) fn open(engine: &Engine, setup: &Setup, snapshot: Option<&[u8]>) -> Result<Self, Error> {
        let foreign = || Error::Input("the snapshot is damaged, or was made by another engine".into());
        let snapshot =
            snapshot.map(|bytes| bytes.strip_prefix(engine.digest.as_bytes()).ok_or_else(foreign)).transpose()?;
        let mut instance = engine.instance()?;
        let handle = instance.open_reducer(&setup.options, snapshot)?;
        if setup.offsets.iter().any(|offset| offset.seconds != setup.options.utc_offset) {
            instance.set_time_zone(handle, &setup.offsets)?;
        }
        if let Some(table) = &setup.published_prices {
            instance.add_prices(handle, table)?;
        }
        Ok(Self { instance, handle, engine: engine.digest.clone(), clock: None })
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
        self.instance.reduce(|reducer, store| reducer.call_select(store, self.handle, source, false))
    }

    /// The same, for a source that is read from its start again.
    pub(crate) fn restart(&mut self, source: &str) -> Result<(), Error> {
        self.instance.reduce(|reducer, store| reducer.call_select(store, self.handle, source, true))
    }

    /// Takes the next bytes, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let now = self.now();
        for chunk in bytes.chunks(CHUNK_BYTES) {
            self.instance.reduce(|reducer, store| reducer.call_feed(store, self.handle, chunk, now))?;
        }
        Ok(())
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        self.instance.reduce(|reducer, store| reducer.call_decode(store, self.handle, bytes))
    }

    pub(super) fn fold(&mut self, decoded: &[u8]) -> Result<(), Error> {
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

    /// What the sources hold that is in no figure.
    pub(crate) fn omissions(&mut self) -> Result<Vec<Omission>, Error> {
        self.instance.omissions(self.handle)
    }

    /// Bytes for `Gate::resume`.
    pub fn snapshot(&mut self) -> Result<Vec<u8>, Error> {
        let bytes = self.instance.reduce(|reducer, store| reducer.call_snapshot(store, self.handle))?;
        Ok([self.engine.as_bytes(), &bytes].concat())
    }
}
