//! The whole gate.

use std::path::PathBuf;

use callgate::progress;
use callgate_core::meter::Reported;
use serde::Deserialize;

use crate::call::SentCall;
use crate::failure::Failure;
use crate::guard::{guarded, opening};
use crate::options::Options;
use crate::reducer::Reducer;
use crate::results::{self, SentDecision, json};
use crate::settling::{self, Prompt};

/// The ways to have a call decided.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Door {
    Check,
    Decide,
    Submit,
    Admit { prompt: Prompt },
    Resume { prompt: Prompt, request: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    IsPending(String),
    Requests,
    Answer { id: String, answer: String, by: String, note: Option<String> },
    Ledger { after: u64, limit: usize },
    Modules,
    RollbackModule(String),
    RemoveModule(String),
    AddUsage(Reported),
    CountTranscript { session: String, transcript: PathBuf },
}

#[derive(Clone)]
pub struct Gate(callgate::Gate);

impl Gate {
    pub fn open(options: &str) -> Result<Self, Failure> {
        opening(|| Ok(Self(serde_json::from_str::<Options>(options)?.builder().build()?)))
    }

    pub fn decide(&self, door: &str, call: SentCall) -> Result<SentDecision, Failure> {
        guarded(|| {
            let call = call.into_call()?;
            Ok(SentDecision::of(match serde_json::from_str(door)? {
                Door::Check => self.0.check(&call),
                Door::Decide => self.0.decide(&call),
                Door::Submit => self.0.submit(&call),
                Door::Admit { prompt } => settling::admit(self.0.core(), call, prompt),
                Door::Resume { prompt, request } => settling::resume(self.0.core(), call, prompt, &request)?,
            }))
        })
    }

    pub fn explain(&self, call: SentCall) -> Result<String, Failure> {
        guarded(|| results::findings(self.0.explain(&call.into_call()?)?))
    }

    pub fn run(&self, operation: &str) -> Result<String, Failure> {
        guarded(|| self.perform(serde_json::from_str(operation)?))
    }

    fn perform(&self, operation: Operation) -> Result<String, Failure> {
        let gate = &self.0;
        match operation {
            Operation::IsPending(request) => json(&settling::is_pending(gate.core(), &request)?),
            Operation::Requests => json(&Vec::from_iter(gate.requests()?.iter().map(results::request))),
            Operation::Answer { id, answer, by, note } => {
                json(&results::request(&gate.try_answer(&id, answer.parse()?, &by, note.as_deref())?))
            }
            Operation::Ledger { after, limit } => json(&gate.ledger(after, limit)?),
            Operation::Modules => json(&gate.modules()?),
            Operation::RollbackModule(name) => json(&gate.rollback_module(&name)?),
            Operation::RemoveModule(name) => json(&gate.remove_module(&name)?),
            Operation::AddUsage(reported) => {
                let needs = gate.core().policies().current(&[])?.needs;
                json(&gate.core().meter().add(&reported, needs)?)
            }
            Operation::CountTranscript { session, transcript } => {
                json(&gate.core().meter().count_transcript(&session, &transcript)?)
            }
        }
    }

    pub fn add_module(&self, name: &str, wasm: &[u8], signature: Option<&[u8]>) -> Result<String, Failure> {
        guarded(|| json(&self.0.add_module(name, wasm, signature)?))
    }

    pub fn reducer(&self, options: &str, snapshot: Option<&[u8]>) -> Result<Reducer, Failure> {
        guarded(|| {
            let options: progress::Options = serde_json::from_str(options)?;
            Ok(Reducer::new(match snapshot {
                Some(snapshot) => self.0.resume(&options, snapshot)?,
                None => self.0.reducer(&options)?,
            }))
        })
    }
}
