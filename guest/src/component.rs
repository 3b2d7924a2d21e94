//! The exports of `world engine`.

#![allow(unsafe_code, unreachable_pub, reason = "the generated exports")]

use crate::wit::callgate::policy::paths::resolve;
use crate::wit::exports::callgate::policy::{approval, authoring, probe, runner};
use crate::wit::{
    Call, Decision, Facts, Finding, Imported, Machine, Outcome, Problem, Redacted, Ruling, Source, Standing,
    TestReport, Turn,
};

struct Engine;

crate::wit::export!(Engine);

impl approval::Guest for Engine {
    type Policy = crate::Policy;

    fn compile(sources: Vec<Source>) -> Result<Vec<u8>, Problem> {
        crate::compile(&sources)
    }

    fn preview(call: Call, present: Option<String>) -> String {
        crate::preview(&call, present.as_deref())
    }

    fn redact(call: Call) -> Redacted {
        crate::redact(&call)
    }
}

impl approval::GuestPolicy for crate::Policy {
    fn load(compiled: Vec<u8>, machine: Machine) -> Result<approval::Policy, String> {
        Self::load(compiled, &machine, &resolve).map(approval::Policy::new)
    }

    fn decide(&self, call: Call) -> Decision {
        self.decide(&call, &resolve)
    }

    fn inspect(&self, call: Call) -> Vec<Finding> {
        self.inspect(&call, &resolve)
    }

    fn settle(&self, call: Call, facts: Facts) -> Result<Standing, String> {
        self.settle(&call, &facts, &resolve)
    }

    fn allows(&self) -> Vec<Ruling> {
        self.allows()
    }

    fn test(&self) -> TestReport {
        self.test()
    }
}

impl authoring::Guest for Engine {
    fn presets() -> Vec<String> {
        crate::preset_names()
    }

    fn convert(settings: String) -> Result<Imported, String> {
        crate::convert(&settings)
    }
}

impl runner::Guest for Engine {
    fn decide(state: Option<String>, request: String) -> Outcome {
        crate::runner::decide(state.as_deref(), &request)
    }

    fn merge_policies(servers: String, auto_approve_all: bool) -> Result<String, String> {
        crate::runner::merge_policies(&servers, auto_approve_all)
    }

    fn build_state(policies: String, decisions: String, auto_approve_all: bool) -> Result<Turn, String> {
        crate::runner::build_state(&policies, &decisions, auto_approve_all)
    }
}

impl probe::Guest for Engine {
    fn parse(command: String) -> bool {
        rable::parse(&command, false).is_ok()
    }
}
