//! A loaded policy, and the decisions that it gives.

use std::collections::BTreeSet;

use crate::action::{Action, Step, Weight};
use crate::json::Object;
use crate::path::{Folders, absolute_folders};
use crate::rules::{self, Aliases, Damaged, Hit, Index, Judge, Proposals};
use crate::shell::World;
use crate::wit::{
    self, Activity, Call, Decision, Facts, Finding, Machine, Needs, Problem, Ruling, Spend, Standing, Suggestion,
    TestReport, Verdict,
};
use crate::{Resolve, call, grants, template};

const DAMAGED: &str = "the compiled policy is damaged";

/// A compiled policy, on one machine.
pub struct Policy {
    index: Index,
    folders: Folders,
    aliases: Aliases,
}

fn activity(call: &Call) -> &Activity {
    const NOTHING: Spend = Spend { usd: 0.0, tokens: 0, calls: 0, unpriced: Vec::new() };
    static FRESH: Activity = Activity { session: NOTHING, day: NOTHING, open_todos: Some(0), unmeasured: None };
    call.activity.as_ref().unwrap_or(&FRESH)
}

/// The stricter of the two. Where both ask, the person should know of both.
fn within_budget(ruling: Ruling, budget: Option<Ruling>) -> Ruling {
    match budget {
        Some(budget) if budget.verdict > ruling.verdict => budget,
        Some(budget) if ruling.verdict == Verdict::Ask => {
            Ruling { reason: format!("{} {}", ruling.reason, budget.reason), ..ruling }
        }
        _ => ruling,
    }
}

fn failure(reason: String) -> Ruling {
    Ruling { verdict: Verdict::Deny, rule: "error".into(), reason }
}

impl From<Damaged> for String {
    fn from(Damaged: Damaged) -> Self {
        DAMAGED.into()
    }
}

impl Policy {
    /// Loads what [`crate::compile`] returned.
    ///
    /// # Errors
    /// When the bytes are not a compiled policy.
    pub fn load(compiled: Vec<u8>, machine: &Machine, resolve: Resolve) -> Result<Self, String> {
        let index = Index::load(compiled)?;
        let folders = Folders::of(machine);
        let aliases = Aliases::find(&index.header, &folders, resolve);
        Ok(Self { index, folders, aliases })
    }

    fn with_steps<T>(
        &self,
        call: &Call,
        resolve: Resolve,
        judge: impl FnOnce(&Judge, &[Step]) -> Result<T, Damaged>,
    ) -> Result<T, String> {
        if call.tool.is_empty() {
            return Err("the call names no tool".into());
        }
        let text = call::object_text(&call.args);
        let args = Object::parse(&text).map_err(|error| {
            format!("the tool's arguments are not a JSON object ({})", template::quote(&error.to_string()))
        })?;
        let world = World { folders: &self.folders, wrappers: &self.index.header.wrappers, resolve };
        let steps = call::actions(call, &args, &world);
        let workspace = absolute_folders(&call.workspace);
        let mut judging = Judge::new(&self.index, &self.aliases, &self.folders, &workspace, &args, resolve);
        (judging.read_only, judging.activity) = (call.read_only, Some(activity(call)));
        Ok(judge(&judging, &steps)?)
    }

    /// The verdict of the call's strictest action.
    pub fn decide(&self, call: &Call, resolve: Resolve) -> Decision {
        let decided = self.with_steps(call, resolve, |judge, steps| {
            let mut strictest: [Option<(Hit, &Step)>; 2] = [None; 2];
            for step in steps {
                for (held, hit) in strictest.iter_mut().zip(judge.step(step)?) {
                    if hit.map(|hit| hit.rank()) > held.map(|(hit, _)| hit.rank()) {
                        *held = hit.map(|hit| (hit, step));
                    }
                }
            }
            let [enforced, unobserved] = strictest;
            let ruling = enforced.map_or_else(|| judge.no_action(), |(hit, step)| judge.ruling(hit, step, &call.tool));
            let [budget, any_budget] = [false, true].map(|observed| self.reached(activity(call), observed));
            let ruling = within_budget(ruling, budget.map(|(ruling, ..)| ruling));
            let any_budget = any_budget.map(|(ruling, ..)| ruling);
            let would = unobserved.map(|(hit, _)| hit.verdict).max(any_budget.as_ref().map(|budget| budget.verdict));
            let observed = would.filter(|verdict| *verdict != ruling.verdict).map(|_| {
                let own =
                    unobserved.map_or_else(|| judge.no_action(), |(hit, step)| judge.ruling(hit, step, &call.tool));
                within_budget(own, any_budget)
            });
            Ok(Decision { ruling, observed })
        });
        decided.unwrap_or_else(|why| Decision { ruling: failure(why), observed: None })
    }

    /// The call's actions in order, without repeats, each with its own ruling.
    pub fn inspect(&self, call: &Call, resolve: Resolve) -> Vec<Finding> {
        let inspected = self.with_steps(call, resolve, |judge, steps| {
            let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
            for step in steps {
                let [Some(hit), _] = judge.step(step)? else { continue };
                let (source, line) = judge.origin(hit);
                let summary = step.action.summary() + if step.weight == Weight::Tentative { " (perhaps)" } else { "" };
                if seen.insert((summary.clone(), hit.verdict)) {
                    let ruling = judge.ruling(hit, step, &call.tool);
                    findings.push(Finding {
                        action: step.action.to_wit(),
                        summary,
                        ruling,
                        source: source.into(),
                        line,
                    });
                }
            }
            if let Some((ruling, source, line)) = self.reached(activity(call), false) {
                let (action, summary) = (wit::Action::Tool(call.tool.clone()), "spend more".into());
                findings.push(Finding { action, summary, ruling, source: source.into(), line });
            }
            Ok(findings)
        });
        inspected.unwrap_or_else(|why| {
            let summary = Action::Unknown(why.clone()).summary();
            vec![Finding {
                action: wit::Action::Unknown(why.clone()),
                summary,
                ruling: failure(why),
                source: String::new(),
                line: 0,
            }]
        })
    }

    /// Every action of the call, in order.
    pub fn actions(&self, call: &Call, resolve: Resolve) -> Vec<wit::Action> {
        let actions =
            self.with_steps(call, resolve, |_, steps| Ok(steps.iter().map(|step| step.action.to_wit()).collect()));
        actions.unwrap_or_else(|why| vec![wit::Action::Unknown(why)])
    }

    /// The examples of the rules, as calls.
    pub fn examples(&self) -> Vec<Call> {
        rules::examples(&self.index).unwrap_or_default()
    }

    /// Looks for a person's decision on a call.
    ///
    /// # Errors
    /// When the call's arguments cannot be read.
    pub fn settle(&self, call: &Call, facts: &Facts, resolve: Resolve) -> Result<Standing, String> {
        let (verdict, is_firm) = self.with_steps(call, resolve, |judge, steps| {
            steps.iter().try_fold((None, false), |(verdict, is_firm), step| {
                Ok((verdict.max(judge.step(step)?[0].map(|hit| hit.verdict)), is_firm || judge.is_firm(step)?))
            })
        })?;
        let budget =
            self.budget(activity(call)).map(|ruling| ruling.verdict).max(facts.objected.then_some(Verdict::Ask));
        let (verdict, is_firm) = (verdict.max(budget), is_firm || budget.is_some());
        let described = grants::describe(call, &self.folders.home)?;
        let lease = described.lease.filter(|_| !is_firm);
        let grant = grants::find(&described.identity, lease.as_ref(), facts).filter(|_| verdict == Some(Verdict::Ask));
        Ok(Standing {
            identity: described.identity,
            lease,
            grant,
            file: described.file,
            settings: self.index.header.approvals.settings(),
        })
    }

    fn reached(&self, activity: &Activity, observed: bool) -> Option<(Ruling, &str, u32)> {
        self.index.header.budget.reached(&self.index.header, activity, observed)
    }

    /// How much of a call's `activity` matters.
    pub fn needs(&self) -> Needs {
        self.index.header.budget.needs()
    }

    /// The strictest budget that is reached, or cannot be measured.
    pub fn budget(&self, activity: &Activity) -> Option<Ruling> {
        self.reached(activity, false).map(|(ruling, ..)| ruling)
    }

    /// Narrow allows for what was approved so many times, and never refused.
    pub fn suggest(&self, approved: &[Call], refused: &[Call], times: u32, resolve: Resolve) -> Vec<Suggestion> {
        let mut proposals = Proposals::default();
        for (calls, is_approved) in [(approved, true), (refused, false)] {
            for call in calls {
                // A call that cannot be read proposes nothing.
                let _ = self.with_steps(call, resolve, |judge, steps| proposals.add(judge, steps, is_approved));
            }
        }
        proposals.into_suggestions(times)
    }

    /// The rules and defaults that allow.
    pub fn allows(&self) -> Vec<Ruling> {
        rules::allows(&self.index).unwrap_or_else(|Damaged| vec![failure(DAMAGED.into())])
    }

    /// Runs every rule's examples.
    pub fn test(&self) -> TestReport {
        rules::test(&self.index).unwrap_or_else(|Damaged| {
            let failures = vec![Problem { source: String::new(), line: 0, message: DAMAGED.into() }];
            TestReport { rules: 0, examples: 0, failures, warnings: Vec::new() }
        })
    }
}
