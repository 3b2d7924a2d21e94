//! Checks what is to be handed out, and has this replica's own gate obey what is.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use callgate_core::modules::Signature;
use callgate_core::policy::{Choice, Policies, PolicyText};
use callgate_core::state::Area;
use callgate_core::swap::{Candidate, Swapper};
use callgate_core::{Error, Gate, Refusal, State, wit};
use callgate_fleet::Adopter;
use serde_json::json;

use crate::data::{Content, Data, Recipient};

pub(crate) struct Publisher {
    data: Arc<Data>,
    policies: Policies,
    swapper: Swapper,
    adopter: Adopter,
    /// The revision of the handout that the gate has taken on.
    adopted: Mutex<String>,
}

/// The text of the policy that a file or a preset stands for.
pub(crate) fn policy_text(name: &Path) -> Result<String, Error> {
    match Choice::named(name) {
        Choice::File(path) => Ok(PolicyText::read(&path)?.text),
        Choice::Preset(name) => Ok(format!("extends = [{}]\n", json!(name))),
        Choice::Text { text, .. } => Ok(text),
    }
}

fn dry_run<'a>(name: &'a str, wasm: &'a [u8], signature: &Option<Signature>) -> Candidate<'a> {
    Candidate { name, wasm, signature: signature.clone(), is_dry_run: true, ..Candidate::default() }
}

impl Publisher {
    pub(crate) fn new(state: &State, gate: &Gate, data: Arc<Data>) -> Self {
        let adopter = Adopter::new(state.folder(Area::Server), gate.policies(), gate.swapper());
        Self {
            data,
            policies: gate.policies().clone(),
            swapper: gate.swapper().clone(),
            adopter,
            adopted: Mutex::default(),
        }
    }

    /// Has the gate take on what is handed out, if that has changed.
    pub(crate) fn follow_handout(&self) -> Result<(), Error> {
        let mut adopted = self.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        if *adopted != self.data.shelf()?.revision(Recipient::Everyone) {
            let handout = self.data.handout(Recipient::Everyone)?;
            self.adopter.adopt(&handout, |name| self.data.module_bytes(name))?;
            *adopted = handout.revision;
        }
        Ok(())
    }

    /// Whether it can be handed out with all else that is: a policy must compile and pass its examples, and a module
    /// must pass its trial.
    pub(crate) fn check(&self, content: &Content) -> Result<(), Error> {
        // This replica may be behind. A handout that it cannot load must not keep an admin from replacing it.
        let _ = self.follow_handout();
        match content {
            Content::Policy(policy) => {
                let report = self.policies.serving(policy).current(&[])?.test()?;
                report.failures.into_iter().next().map_or(Ok(()), |failure| Err(Error::problem(failure)))
            }
            Content::Module { name, wasm, signature } => self.swapper.add(&dry_run(name, wasm, signature)).map(drop),
        }
    }

    /// The policies as they would be with this published.
    pub(crate) fn trying(&self, content: &Content) -> Result<Policies, Error> {
        match content {
            Content::Policy(policy) => Ok(self.policies.serving(policy)),
            Content::Module { name, wasm, signature } => self.swapper.trying(&dry_run(name, wasm, signature)),
        }
    }

    pub(crate) fn publish_file(&self, policy: String) -> Result<(), Error> {
        let content = Content::Policy(policy);
        self.check(&content)?;
        self.data.publish_file(&content)
    }

    /// Whether the published policy can do without a module.
    pub(crate) fn check_withdrawal(&self, module: &str) -> Result<(), Error> {
        let policy = self.data.handout(Recipient::Everyone)?.policy;
        let source =
            wit::Source { layer: wit::Layer::Admin, name: "policy".into(), text: Some(policy), supplement: false };
        let demands = self.policies.sandbox().built_in()?.instance()?.demands(&[source])?;
        if demands.iter().flat_map(|demand| &demand.required).any(|required| required == module) {
            return Err(Error::request(Refusal::Conflict, "the policy requires that module"));
        }
        Ok(())
    }
}
