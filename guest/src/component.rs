//! The exports of `world engine`, and those of the interfaces that have been added since.

#![allow(unsafe_code, unreachable_pub, reason = "the generated exports")]

use std::cell::RefCell;

use crate::wit::callgate::policy::paths::resolve;
use crate::wit::exports::callgate::policy::{
    accounting, amendments, approval, approvers, authoring, confinement, floors, inquiry, minimums, progress, runner,
};
use crate::wit::{
    Action, Activity, Amendment, Call, Decision, Demand, Facts, Finding, Imported, Machine, Needs, Outcome, Problem,
    Redacted, Ruling, Source, Standing, Suggestion, TestReport, Turn,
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

    fn sanitize(text: String) -> String {
        crate::sanitize(&text)
    }

    fn redact(call: Call) -> Redacted {
        crate::redact(&call)
    }
}

impl approval::GuestPolicy for crate::Policy {
    fn load(compiled: Vec<u8>, machine: Machine) -> Result<approval::Policy, String> {
        Self::load(compiled, &machine, &resolve).map(approval::Policy::new)
    }

    fn from_sources(sources: Vec<Source>, machine: Machine) -> Result<approval::Policy, Problem> {
        <Self as approval::GuestPolicy>::load(crate::compile(&sources)?, machine).map_err(|message| Problem {
            source: String::new(),
            line: 0,
            message,
        })
    }

    fn actions(&self, call: Call) -> Vec<Action> {
        self.actions(&call, &resolve)
    }

    fn examples(&self) -> Vec<Call> {
        self.examples()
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

    fn needs(&self) -> Needs {
        self.needs()
    }

    fn budget(&self, activity: Activity) -> Option<Ruling> {
        self.budget(&activity)
    }

    fn suggest(&self, approved: Vec<Call>, refused: Vec<Call>, times: u32) -> Vec<Suggestion> {
        self.suggest(&approved, &refused, times, &resolve)
    }

    fn allows(&self) -> Vec<Ruling> {
        self.allows()
    }

    fn test(&self) -> TestReport {
        self.test()
    }
}

impl inquiry::Guest for Engine {
    fn take_questions() -> Vec<inquiry::Question> {
        crate::inquiry::take_questions()
    }

    fn tell(facts: Vec<inquiry::Fact>) {
        crate::inquiry::tell(facts);
    }
}

impl amendments::Guest for Engine {
    fn allowing(policy: approval::PolicyBorrow<'_>, call: Call) -> Result<Vec<Amendment>, String> {
        policy.get::<crate::Policy>().allowing(&call, &resolve)
    }

    fn suggested(
        policy: approval::PolicyBorrow<'_>,
        approved: Vec<Call>,
        refused: Vec<Call>,
        times: u32,
    ) -> Vec<Amendment> {
        policy.get::<crate::Policy>().suggested(&approved, &refused, times, &resolve)
    }
}

impl approvers::Guest for Engine {
    fn of_call(policy: approval::PolicyBorrow<'_>, call: Call) -> Result<Vec<approvers::Named>, String> {
        policy.get::<crate::Policy>().approvers_of_call(&call, &resolve)
    }

    fn of_rule(policy: approval::PolicyBorrow<'_>, id: String) -> Result<Vec<approvers::Named>, String> {
        policy.get::<crate::Policy>().approvers_of_rule(&id)
    }
}

impl floors::Guest for Engine {
    fn sources(policy: approval::PolicyBorrow<'_>) -> Vec<String> {
        policy.get::<crate::Policy>().floors().to_vec()
    }
}

impl minimums::Guest for Engine {
    fn of_sources(sources: Vec<Source>) -> Result<Vec<minimums::Minimum>, Problem> {
        crate::minimums(&sources)
    }
}

impl confinement::Guest for Engine {
    type Plan = crate::Plan;

    fn rewrite(policy: approval::PolicyBorrow<'_>, call: Call, wrapper: Vec<String>) -> Option<confinement::Rewritten> {
        policy.get::<crate::Policy>().rewrite(&call, &wrapper, &resolve)
    }

    fn withheld(policy: approval::PolicyBorrow<'_>, names: Vec<String>) -> Vec<String> {
        policy.get::<crate::Policy>().withheld(names, &resolve)
    }
}

impl confinement::GuestPlan for crate::Plan {
    fn derive(policy: approval::PolicyBorrow<'_>, call: Call) -> confinement::Plan {
        confinement::Plan::new(Self::derive(policy.get(), call, &resolve))
    }

    fn judge(&self, policy: approval::PolicyBorrow<'_>, file: confinement::FileUse) -> confinement::Answer {
        self.judge(policy.get(), &file, &resolve)
    }
}

impl progress::Guest for Engine {
    type Reducer = RefCell<crate::Reducer>;

    fn compile_prices(json: String) -> Result<String, String> {
        crate::compile_prices(&json)
    }

    fn price_source() -> String {
        crate::price_source().into()
    }
}

impl progress::GuestReducer for RefCell<crate::Reducer> {
    fn open(options: progress::Options, snapshot: Option<Vec<u8>>) -> Result<progress::Reducer, String> {
        crate::Reducer::open(options, snapshot.as_deref()).map(|reducer| progress::Reducer::new(Self::new(reducer)))
    }

    fn select(&self, source: String, restart: bool) {
        self.borrow_mut().select(source, restart);
    }

    fn feed(&self, bytes: Vec<u8>, now: u64) {
        self.borrow_mut().feed(&bytes, now);
    }

    fn feed_text(&self, text: String, now: u64) {
        self.borrow_mut().feed(text.as_bytes(), now);
    }

    fn decode(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.borrow_mut().decode(&bytes)
    }

    fn fold(&self, decoded: Vec<u8>, now: u64) -> Result<(), String> {
        self.borrow_mut().fold(&decoded, now)
    }

    fn flush(&self, now: u64) -> progress::Reading {
        self.borrow_mut().flush(now)
    }

    fn join(&self, denials: String, now: u64) {
        self.borrow_mut().join(&denials, now);
    }

    fn mark_persisted(&self) {
        self.borrow_mut().mark_persisted();
    }

    fn summary(&self) -> progress::Summary {
        self.borrow().summary()
    }

    fn snapshot(&self) -> Vec<u8> {
        self.borrow().snapshot()
    }
}

impl accounting::Guest for Engine {
    fn set_time_zone(reducer: progress::ReducerBorrow<'_>, offsets: Vec<accounting::Offset>) {
        reducer.get::<RefCell<crate::Reducer>>().borrow_mut().set_time_zone(offsets);
    }

    fn add_prices(reducer: progress::ReducerBorrow<'_>, table: String) {
        reducer.get::<RefCell<crate::Reducer>>().borrow_mut().add_prices(table);
    }

    fn omissions(reducer: progress::ReducerBorrow<'_>) -> Vec<accounting::Omission> {
        reducer.get::<RefCell<crate::Reducer>>().borrow().omissions()
    }
}

impl authoring::Guest for Engine {
    fn demands(sources: Vec<Source>) -> Result<Vec<Demand>, Problem> {
        crate::demands(&sources)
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

impl crate::wit::Guest for Engine {
    fn parse_only(command: String) -> bool {
        crate::shell::parse(&command).is_ok()
    }
}
