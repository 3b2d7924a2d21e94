//! Starts reducers, on the engine that is in force and with the user's prices.

use std::path::PathBuf;

use super::days::utc_offset;
use super::json;
use super::prices::PriceSource;
use super::reducer::{Options, Reducer};
use crate::cache::Cache;
use crate::call::Call;
use crate::entry::MaskedTodo;
use crate::error::Error;
use crate::fields::Fields;
use crate::places::Places;
use crate::policy::Policies;
use crate::sandbox::Engine;
use crate::text;
use crate::wit::progress::{self, Todo};

const STORED_TODOS: usize = 200;

#[derive(Clone)]
pub struct Reducers {
    policies: Policies,
    prices: PriceSource,
    cache: Cache,
}

impl Reducers {
    /// `prices` replaces the admin's or the user's table.
    pub(crate) fn new(policies: Policies, places: &Places, prices: Option<PathBuf>, cache: Cache) -> Self {
        Self { policies, prices: PriceSource::new(places, prices), cache }
    }

    pub fn start(&self, options: &Options) -> Result<Reducer, Error> {
        self.open(&self.complete(options)?, None)
    }

    pub fn resume(&self, options: &Options, snapshot: &[u8]) -> Result<Reducer, Error> {
        self.open(&self.complete(options)?, Some(snapshot))
    }

    /// The date and source of the built-in prices.
    pub fn price_source(&self) -> Result<String, Error> {
        self.engine()?.instance()?.price_source()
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
        self.policies.engine()
    }

    /// Changes with the user's price table. Empty if there is none.
    pub(crate) fn prices_key(&self) -> Result<String, Error> {
        match self.prices.find()? {
            Some(file) => Ok(file.key(&self.engine()?)),
            None => Ok(String::new()),
        }
    }

    pub(crate) fn open(&self, options: &progress::Options, snapshot: Option<&[u8]>) -> Result<Reducer, Error> {
        Reducer::open(&self.engine()?, options, snapshot)
    }

    /// The options as the engine takes them, with this machine's prices and time zone where they give none.
    pub(crate) fn complete(&self, options: &Options) -> Result<progress::Options, Error> {
        Ok(progress::Options {
            prices: self.compiled_prices(options.prices.as_deref())?,
            model: options.model.clone(),
            utc_offset: options.utc_offset.unwrap_or_else(utc_offset),
            turns: options.turns,
            calls: options.calls,
            texts: options.texts,
            bounded: options.bounded,
            approval: options.approval.clone(),
        })
    }

    fn compiled_prices(&self, given: Option<&str>) -> Result<Option<String>, Error> {
        if let Some(json) = given {
            let table = self.engine()?.instance()?.compile_prices(json)?;
            return table.map(Some).map_err(|why| Error::Input(format!("bad prices: {why}")));
        }
        match self.prices.find()? {
            Some(file) => file.compiled(&self.engine()?, &self.cache).map(Some),
            None => Ok(None),
        }
    }
}
