//! The native part of callgate's Node package. `src/native.ts` has its types.
//!
//! It only passes values to the bridge. An error's message is the bridge's failure, as JSON.

#![allow(missing_docs, reason = "nothing but the package uses it")]

use callgate_bridge::{self as bridge, SentCall};
use napi::bindgen_prelude::{AsyncTask, Uint8Array};
use napi::{Env, Error, Result, Task};
use napi_derive::napi;

fn thrown(failure: bridge::Failure) -> Error {
    Error::from_reason(failure.to_json())
}

type Outcome = std::result::Result<String, bridge::Failure>;

fn decide(gate: &bridge::Gate, door: &str, call: &str) -> Outcome {
    gate.decide(door, SentCall::from_json(call)?)?.to_json()
}

/// Work for one of Node's own threads.
pub struct Background(Box<dyn FnMut() -> Outcome + Send>);

impl Task for Background {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        (self.0)().map_err(thrown)
    }

    fn resolve(&mut self, _: Env, output: String) -> Result<String> {
        Ok(output)
    }
}

#[napi]
pub struct Gate(bridge::Gate);

#[napi]
impl Gate {
    #[napi(constructor)]
    pub fn new(options: String) -> Result<Self> {
        bridge::Gate::open(&options).map(Self).map_err(thrown)
    }

    #[napi]
    pub fn decide(&self, door: String, call: String) -> Result<String> {
        decide(&self.0, &door, &call).map_err(thrown)
    }

    #[napi]
    pub fn decide_async(&self, door: String, call: String) -> AsyncTask<Background> {
        let gate = self.0.clone();
        AsyncTask::new(Background(Box::new(move || decide(&gate, &door, &call))))
    }

    #[napi]
    pub fn explain(&self, call: String) -> Result<String> {
        SentCall::from_json(&call).and_then(|call| self.0.explain(call)).map_err(thrown)
    }

    #[napi]
    pub fn run_async(&self, operation: String) -> AsyncTask<Background> {
        let gate = self.0.clone();
        AsyncTask::new(Background(Box::new(move || gate.run(&operation))))
    }

    /// The bytes are copied, since JavaScript could change them between their check and their use.
    #[napi]
    pub fn add_module(&self, name: String, wasm: &[u8], signature: Option<String>) -> AsyncTask<Background> {
        let gate = self.0.clone();
        let wasm = wasm.to_vec();
        let work = move || gate.add_module(&name, &wasm, signature.as_deref().map(str::as_bytes));
        AsyncTask::new(Background(Box::new(work)))
    }

    #[napi]
    pub fn reducer(&self, options: String, snapshot: Option<Uint8Array>) -> Result<Reducer> {
        let inner = self.0.reducer(&options, snapshot.as_deref()).map_err(thrown)?;
        Ok(Reducer { inner })
    }
}

#[napi]
pub struct Reducer {
    inner: bridge::Reducer,
}

#[napi]
impl Reducer {
    #[napi]
    pub fn run(&self, operation: String) -> Result<String> {
        self.inner.run(&operation).map_err(thrown)
    }

    #[napi]
    pub fn feed(&self, bytes: &[u8], now: i64) -> Result<()> {
        self.inner.feed(bytes, now.max(0).cast_unsigned()).map_err(thrown)
    }

    #[napi]
    pub fn snapshot(&self) -> Result<Uint8Array> {
        self.inner.snapshot().map(Uint8Array::new).map_err(thrown)
    }
}
