//! One policy, with no gate around it.

use callgate_core::standalone;
use callgate_core::wit::{Layer, Machine, Source};
use serde::Deserialize;

use crate::call::SentCall;
use crate::failure::Failure;
use crate::guard::{guarded, opening};
use crate::results::{self, SentDecision};

#[derive(Deserialize)]
struct Options {
    name: String,
    /// With none, `name` is a preset.
    text: Option<String>,
    machine: Machine,
}

pub struct Policy(standalone::Policy);

impl Policy {
    pub fn open(options: &str) -> Result<Self, Failure> {
        opening(|| {
            let Options { name, text, machine } = serde_json::from_str(options)?;
            let source = Source { layer: Layer::User, name, text, supplement: false };
            Ok(Self(standalone::Policy::load(source, machine)?))
        })
    }

    pub fn decide(&self, call: SentCall) -> Result<SentDecision, Failure> {
        guarded(|| Ok(SentDecision::of(self.0.decide(&call.into_call()?))))
    }

    pub fn explain(&self, call: SentCall) -> Result<String, Failure> {
        guarded(|| results::findings(self.0.explain(&call.into_call()?)?))
    }
}
