//! The queue on disk against a plain model of its promise, over random orders of all that can happen to requests.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::request::ECHO_SECONDS;
use super::{Change, LocalQueue, Queue, Request, after};
use crate::answer::{Answer, Extent};
use crate::places::Places;
use crate::state::State;

const REQUEST_SECONDS: u64 = 100;
const GRANT_SECONDS: u64 = 40;

/// A step picks a request by how many were made after it.
#[derive(Clone, Debug)]
enum Step {
    Submit { call: u8 },
    Answer { back: usize, approves: bool },
    Claim { back: usize, door: u8, machine: u8 },
    Revoke { back: usize },
    Wait { seconds: u64 },
}

fn step() -> impl Strategy<Value = Step> {
    let back = || prop_oneof![4 => Just(0), 1 => 1..4_usize];
    let seconds = prop::sample::select(vec![1, ECHO_SECONDS - 1, ECHO_SECONDS, GRANT_SECONDS, REQUEST_SECONDS, 1_000]);
    prop_oneof![
        3 => (0..2_u8).prop_map(|call| Step::Submit { call }),
        4 => (back(), prop::bool::weighted(0.8)).prop_map(|(back, approves)| Step::Answer { back, approves }),
        8 => (back(), 0..3_u8, 0..2_u8).prop_map(|(back, door, machine)| Step::Claim { back, door, machine }),
        1 => back().prop_map(|back| Step::Revoke { back }),
        2 => seconds.prop_map(|seconds| Step::Wait { seconds }),
    ]
}

#[derive(Debug, PartialEq)]
enum Phase {
    Pending,
    Approved,
    Spent { machine: u8, doors: Vec<u8> },
    Denied,
}

struct Model {
    id: String,
    call: u8,
    phase: Phase,
    ends: Timestamp,
}

impl Model {
    /// An approval passes each door once, on one machine, and only for a moment after its first use.
    fn claim(&mut self, door: u8, machine: u8, now: Timestamp) -> bool {
        match &mut self.phase {
            _ if now >= self.ends => false,
            Phase::Approved => {
                self.phase = Phase::Spent { machine, doors: vec![door] };
                self.ends = after(now, ECHO_SECONDS);
                true
            }
            Phase::Spent { machine: first, doors } if *first == machine && !doors.contains(&door) => {
                doors.push(door);
                true
            }
            _ => false,
        }
    }

    fn offers_an_allow_at(&self, door: u8, now: Timestamp) -> bool {
        match &self.phase {
            Phase::Approved => now < self.ends,
            Phase::Spent { doors, .. } => now < self.ends && !doors.contains(&door),
            Phase::Pending | Phase::Denied => false,
        }
    }
}

struct Trial {
    queue: LocalQueue,
    now: Timestamp,
    models: Vec<Model>,
}

impl Trial {
    fn submit(&mut self, call: u8) {
        let id = format!("{:04x}", self.models.len());
        let ends = after(self.now, REQUEST_SECONDS);
        let request: Request = serde_json::from_value(json!({
            "version": 1, "id": id, "status": "pending", "created_at": self.now, "expires_at": ends, "agent": "",
            "tool": "Bash", "cwd": "", "preview": "", "rule": "", "reason": "", "message": "", "branch": "",
            "commit": "", "scope": "task", "key": call.to_string(), "grant_seconds": GRANT_SECONDS, "claims": [],
        }))
        .unwrap();
        let is_open = |model: &&Model| self.now < model.ends && !matches!(model.phase, Phase::Spent { .. });
        let expected = self.models.iter().filter(is_open).find(|model| model.call == call).map(|model| &model.id);
        assert_eq!(&self.queue.submit(request, self.now).unwrap().id, expected.unwrap_or(&id));
        if expected.is_none() {
            self.models.push(Model { id, call, phase: Phase::Pending, ends });
        }
    }

    /// Makes a change, which must succeed exactly when `foresee` says that it does in the model.
    fn change(&mut self, back: usize, change: &Change, foresee: impl FnOnce(&mut Model, Timestamp) -> bool) {
        let now = self.now;
        if let Some(model) = self.models.iter_mut().rev().nth(back) {
            let result = self.queue.apply(&model.id, change, || now);
            assert_eq!(result.is_ok(), foresee(model, now), "{change:?}: {result:?}");
        }
    }

    fn take(&mut self, number: usize, step: &Step) {
        match *step {
            Step::Submit { call } => self.submit(call),
            Step::Wait { seconds } => self.now = after(self.now, seconds),
            Step::Answer { back, approves } => {
                let answer = if approves { Answer::Approve(Extent::Once) } else { Answer::Deny };
                self.change(back, &Change::Answer { answer, by: "ann".into(), note: None }, |model, now| {
                    let is_open = model.phase == Phase::Pending && now < model.ends;
                    if is_open {
                        model.phase = if approves { Phase::Approved } else { Phase::Denied };
                        model.ends = after(now, GRANT_SECONDS);
                    }
                    is_open
                });
            }
            Step::Claim { back, door, machine } => {
                let claim = Change::Claim { door: door.to_string(), attempt: format!("{machine} {number}") };
                self.change(back, &claim, |model, now| model.claim(door, machine, now));
            }
            Step::Revoke { back } => self.change(back, &Change::Revoke { by: "ann".into() }, |model, now| {
                let is_live = now < model.ends;
                model.ends = model.ends.min(now);
                is_live
            }),
        }
    }

    fn check_what_is_offered(&self) {
        let listed = self.queue.requests(self.now, Some("task")).unwrap();
        let listed: BTreeMap<_, _> = listed.iter().map(|request| (&request.id, request)).collect();
        for model in &self.models {
            for door in 0..3_u8 {
                let grants = listed.get(&model.id).map(|request| request.grants(&door.to_string(), self.now));
                let is_offered = grants.is_some_and(|grants| grants.iter().any(|grant| !grant.refuses));
                assert_eq!(is_offered, model.offers_an_allow_at(door, self.now), "request {}", model.id);
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_approval_is_spent_once_in_any_order(steps in prop::collection::vec(step(), 1..40)) {
        let home = tempfile::tempdir().unwrap();
        let queue = LocalQueue::new(&State::new(Places::with(Some(home.path().into()), None)));
        let mut trial = Trial { queue, now: Timestamp::UNIX_EPOCH, models: Vec::new() };
        for (number, step) in steps.iter().enumerate() {
            trial.take(number, step);
            trial.check_what_is_offered();
        }
    }
}
