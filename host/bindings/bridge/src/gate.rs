//! The whole gate.

use callgate::progress;
use callgate_core::meter::Reported;
use serde::Deserialize;

use crate::call::SentCall;
use crate::failure::Failure;
use crate::guard::{guarded, opening};
use crate::options::Options;
use crate::reducer::Reducer;
use crate::results::{self, json};
use crate::settling::{self, Prompt};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Check(SentCall),
    Explain(SentCall),
    Decide(SentCall),
    Submit(SentCall),
    Admit { call: SentCall, prompt: Prompt },
    IsPending(String),
    Resume { call: SentCall, prompt: Prompt, request: String },
    Requests,
    Answer { id: String, answer: String, by: String, note: Option<String> },
    Ledger { after: u64, limit: usize },
    Modules,
    RollbackModule(String),
    RemoveModule(String),
    AddUsage(Reported),
}

#[derive(Clone)]
pub struct Gate(callgate::Gate);

impl Gate {
    pub fn open(options: &str) -> Result<Self, Failure> {
        opening(|| Ok(Self(serde_json::from_str::<Options>(options)?.builder().build()?)))
    }

    pub fn run(&self, operation: &str) -> Result<String, Failure> {
        guarded(|| self.perform(serde_json::from_str(operation)?))
    }

    fn perform(&self, operation: Operation) -> Result<String, Failure> {
        let gate = &self.0;
        match operation {
            Operation::Check(call) => results::decision(&gate.check(&call.into_call())),
            Operation::Explain(call) => results::findings(&gate.explain(&call.into_call())?),
            Operation::Decide(call) => results::decision(&gate.decide(&call.into_call())),
            Operation::Submit(call) => results::decision(&gate.submit(&call.into_call())),
            Operation::Admit { call, prompt } => {
                results::decision(&settling::admit(gate.core(), call.into_call(), prompt))
            }
            Operation::IsPending(request) => json(&settling::is_pending(gate.core(), &request)?),
            Operation::Resume { call, prompt, request } => {
                results::decision(&settling::resume(gate.core(), call.into_call(), prompt, &request)?)
            }
            Operation::Requests => json(&Vec::from_iter(gate.requests()?.iter().map(results::request))),
            Operation::Answer { id, answer, by, note } => {
                json(&results::request(&gate.try_answer(&id, answer.parse()?, &by, note.as_deref())?))
            }
            Operation::Ledger { after, limit } => json(&gate.ledger(after, limit)?),
            Operation::Modules => json(&gate.modules()?),
            Operation::RollbackModule(name) => json(&gate.rollback_module(&name)?),
            Operation::RemoveModule(name) => json(&gate.remove_module(&name)?),
            Operation::AddUsage(reported) => json(&gate.core().meter().add(&reported)?),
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
