//! Checks what is to be handed out, and has this replica's own gate obey what is.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use callgate_core::policy::{Choice, Policies, PolicyText};
use callgate_core::state::Area;
use callgate_core::{Error, Gate, State, wit};
use callgate_fleet::Adopter;
use serde_json::json;

use crate::data::Data;

pub(crate) struct Publisher {
    data: Arc<Data>,
    policies: Policies,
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

impl Publisher {
    pub(crate) fn new(state: &State, gate: &Gate, data: Arc<Data>) -> Self {
        let adopter = Adopter::new(state.folder(Area::Server), gate.policies(), gate.swapper());
        Self { data, policies: gate.policies().clone(), adopter, adopted: Mutex::default() }
    }

    /// Has the gate take on what is handed out, if that has changed.
    pub(crate) fn follow_handout(&self) -> Result<(), Error> {
        let mut adopted = self.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        if *adopted != self.data.revision()? {
            let handout = self.data.handout()?;
            self.adopter.adopt(&handout, |name| self.data.module_bytes(name))?;
            *adopted = handout.revision;
        }
        Ok(())
    }

    /// Hands out a policy, if it compiles and its examples pass.
    pub(crate) fn publish(&self, policy: &str) -> Result<(), Error> {
        // This replica may not have the latest modules yet, and the policy may require them.
        let _ = self.follow_handout();
        let report = self.policies.serving(policy).current(&[])?.test()?;
        if let Some(failure) = report.failures.into_iter().next() {
            return Err(Error::problem(failure));
        }
        self.data.set_policy(policy)
    }

    /// The names of the modules that a policy cannot do without.
    pub(crate) fn required_modules(&self, policy: String) -> Result<Vec<String>, Error> {
        let source =
            wit::Source { layer: wit::Layer::Admin, name: "policy".into(), text: Some(policy), supplement: false };
        let demands = self.policies.sandbox().built_in()?.instance()?.demands(&[source])?;
        Ok(demands.into_iter().flat_map(|demand| demand.required).collect())
    }
}
