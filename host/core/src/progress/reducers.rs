//! Starts reducers, on the engine that is in force and with the user's prices.

use std::path::PathBuf;

use super::days::{Days, day_of};
use super::json;
use super::prices::{PriceFile, PriceFiles, PriceSource};
use super::reducer::{Options, Reducer, Setup, compile_prices};
use crate::cache::Cache;
use crate::call::Call;
use crate::entry::MaskedTodo;
use crate::error::Error;
use crate::fields::Fields;
use crate::places::Places;
use crate::policy::Policies;
use crate::sandbox::Engine;
use crate::text;
use crate::wit::progress::Todo;

const STORED_TODOS: usize = 200;

#[derive(Clone)]
pub struct Reducers {
    policies: Policies,
    prices: PriceSource,
    cache: Cache,
    /// In place of the engine that is in force.
    pinned: Option<Engine>,
}

impl Reducers {
    /// `prices` replaces the admin's or the user's table.
    pub(crate) fn new(policies: Policies, places: &Places, prices: Option<PathBuf>, cache: Cache) -> Self {
        Self { policies, prices: PriceSource::new(places, prices), cache, pinned: None }
    }

    /// The same on another engine, for the snapshots that it has made.
    pub fn on(&self, engine: Engine) -> Self {
        Self { pinned: Some(engine), ..self.clone() }
    }

    /// Changes with whatever gives a transcript other figures: the engine, or the prices.
    pub fn key(&self) -> Result<String, Error> {
        Ok(text::sha256(format!("{} {}", self.engine()?.digest, self.prices_key()?)))
    }

    pub fn start(&self, options: &Options) -> Result<Reducer, Error> {
        self.open(&self.complete(options, Days::All)?, None)
    }

    pub fn resume(&self, options: &Options, snapshot: &[u8]) -> Result<Reducer, Error> {
        self.open(&self.complete(options, Days::All)?, Some(snapshot))
    }

    /// The date and source of the list prices.
    pub fn price_source(&self) -> Result<String, Error> {
        let built_in = self.engine()?.instance()?.price_source()?;
        Ok(match self.prices.find()?.published.and_then(|file| file.written()) {
            Some(time) => format!("{built_in}, updated on {}", day_of(time)),
            None => built_in,
        })
    }

    /// The copy of the published table that is in force.
    pub fn published_prices(&self) -> Result<Option<PathBuf>, Error> {
        Ok(self.prices.find()?.published.map(|file| file.path))
    }

    /// The inner error is a fault of the table.
    pub fn check_prices(&self, json: &str) -> Result<Result<(), String>, Error> {
        Ok(self.engine()?.instance()?.compile_prices(json)?.map(drop))
    }

    /// Todos as they may be stored.
    pub fn mask(&self, todos: &[Todo]) -> Result<Vec<MaskedTodo>, Error> {
        let mut instance = self.engine()?.instance()?;
        let mut masked = Vec::new();
        for todo in todos.iter().take(STORED_TODOS) {
            masked.push(MaskedTodo {
                id: text::start(&todo.id, 100).into(),
                content: instance.sanitize(&todo.content)?,
                status: json::todo_status(todo.status).into(),
            });
        }
        Ok(masked)
    }

    /// A text with its secrets masked and its lines kept. Of one over 4 kB, only a digest is left.
    pub fn mask_text(&self, text: &str) -> Result<String, Error> {
        let call = Call::new("", serde_json::json!({ "text": text }));
        let redacted = self.engine()?.instance()?.redact(&call.inner)?;
        Ok(Fields::parse(redacted.args.as_bytes(), "the engine's answer")?.text("text")?.unwrap_or_default())
    }

    pub(crate) fn engine(&self) -> Result<Engine, Error> {
        self.pinned.clone().map_or_else(|| self.policies.engine(), Ok)
    }

    /// Changes with the price tables. Empty if there is none.
    pub(crate) fn prices_key(&self) -> Result<String, Error> {
        let PriceFiles { own, published } = self.prices.find()?;
        own.iter().chain(&published).map(|file| Ok(file.key(&self.engine()?))).collect()
    }

    pub(crate) fn open(&self, setup: &Setup, snapshot: Option<&[u8]>) -> Result<Reducer, Error> {
        Reducer::open(&self.engine()?, setup, snapshot)
    }

    /// The options as the engine takes them, with this machine's prices and time zone where they give none.
    pub(crate) fn complete(&self, options: &Options, days: Days) -> Result<Setup, Error> {
        let (prices, published_prices) = match &options.prices {
            Some(json) => (Some(compile_prices(&self.engine()?, json)?), None),
            None => {
                let PriceFiles { own, published } = self.prices.find()?;
                (self.compile_file(own)?, self.compile_file(published)?)
            }
        };
        Ok(Setup::new(options, days, prices, published_prices))
    }

    fn compile_file(&self, file: Option<PriceFile>) -> Result<Option<String>, Error> {
        file.map(|file| file.compiled(&self.engine()?, &self.cache)).transpose()
    }
}
