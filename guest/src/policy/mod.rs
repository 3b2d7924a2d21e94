//! A loaded policy, and the decisions that it gives.

mod approvers;
mod confinement;

use std::collections::BTreeSet;

pub use self::confinement::Plan;
use self::confinement::judged;
use crate::action::{Action, Step, Weight};
use crate::json::Object;
use crate::path::{Folders, absolute_folders, beneath};
use crate::rules::{self, Aliases, Answer, Damaged, Hit, Index, Judge, Proposals, Reached, Request, View};
use crate::shell::Context;
use crate::wild::WildString;
use crate::wit::{
    self, Activity, Amendment, Call, Decision, Facts, Finding, Machine, Needs, Problem, Ruling, Spend, Standing,
    Suggestion, TestReport, Verdict,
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

/// The strictest of a call's steps so far. Of equal ones, the first is kept.
#[derive(Default)]
struct Strictest<'a>(Option<(Hit<'a>, &'a Step)>);

impl<'a> Strictest<'a> {
    fn add(&mut self, hit: Option<Hit<'a>>, step: &'a Step) {
        if let Some(hit) = hit
            && self.0.is_none_or(|(held, _)| hit.rank() > held.rank())
        {
            self.0 = Some((hit, step));
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        self.0.map(|(hit, _)| hit.verdict)
    }

    fn ruling(&self, judge: &Judge, tool: &str) -> Ruling {
        self.0.map_or_else(|| judge.no_action(), |(hit, step)| judge.ruling(hit, step, tool))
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

    fn workspace_of(&self, call: &Call) -> Vec<WildString> {
        let mut workspace = absolute_folders(&call.workspace);
        // Everything in a workspace may be edited, and not every host checks what it is given.
        workspace.retain(|root| *root != "/" && beneath(&self.folders.home, root).is_none());
        workspace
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
        let context = Context { folders: &self.folders, wrappers: &self.index.header.wrappers, resolve };
        let steps = call::actions(call, &args, &self.index.header.descriptions_of(call), &context);
        let workspace = self.workspace_of(call);
        let activity = Some(activity(call));
        let request =
            Request { workspace: &workspace, args: &args, read_only: call.read_only, activity, confined: None };
        let judging = Judge::new(&self.index, &self.aliases, &self.folders, request, resolve);
        Ok(judge(&judging, &steps)?)
    }

    /// The verdict of the call's strictest action.
    pub fn decide(&self, call: &Call, resolve: Resolve) -> Decision {
        let decided = self.with_steps(call, resolve, |judge, steps| {
            let mut enforced = Strictest::default();
            let mut observed = Strictest::default();
            let mut judged_steps = Vec::with_capacity(steps.len());
            for step in steps {
                let hits = judge.step(step)?;
                judged_steps.push(judged(step, hits.enforced));
                enforced.add(hits.enforced, step);
                observed.add(hits.observed, step);
            }
            let mut ruling = within_budget(enforced.ruling(judge, &call.tool), self.budget(activity(call)));
            let observed_budget = self.reached(activity(call), View::Observed).map(|reached| reached.ruling);
            let would_be = observed.verdict().max(observed_budget.as_ref().map(|budget| budget.verdict));
            let differs = would_be.is_some_and(|verdict| verdict != ruling.verdict);
            let observed = differs.then(|| within_budget(observed.ruling(judge, &call.tool), observed_budget));
            if let Some(prospect) = self.prospect(call, &judged_steps, resolve) {
                ruling = prospect.apply(ruling);
            }
            Ok(Decision { ruling: approvers::fail_closed(ruling, judge, steps)?, observed })
        });
        decided.unwrap_or_else(|why| Decision { ruling: failure(why), observed: None })
    }

    /// The call's actions in order, without repeats, each with its own ruling.
    pub fn inspect(&self, call: &Call, resolve: Resolve) -> Vec<Finding> {
        let inspected = self.with_steps(call, resolve, |judge, steps| {
            let mut findings = Vec::new();
            let mut seen = BTreeSet::new();
            let hits = steps.iter().map(|step| Ok(judge.step(step)?.enforced)).collect::<Result<Vec<_>, Damaged>>()?;
            let judged_steps: Vec<_> = steps.iter().zip(&hits).map(|(step, hit)| judged(step, *hit)).collect();
            let prospect = self.prospect(call, &judged_steps, resolve);
            for (step, hit) in steps.iter().zip(hits) {
                let Some(hit) = hit else { continue };
                let (source, line) = judge.origin(hit);
                let summary = step.summary();
                if seen.insert((summary.clone(), hit.verdict)) {
                    let mut ruling = approvers::fail_closed(judge.ruling(hit, step, &call.tool), judge, [step])?;
                    if let Some(prospect) = prospect.filter(|_| hit.confine.is_some()) {
                        ruling = prospect.apply(ruling);
                    }
                    findings.push(Finding {
                        action: step.action.to_wit(),
                        summary,
                        ruling,
                        source: source.into(),
                        line,
                    });
                }
            }
            if let Some(Reached { ruling, source, line }) = self.reached(activity(call), View::Enforced) {
                let action = wit::Action::Tool(call.tool.clone());
                let summary = "spend more".into();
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

    /// The call's actions in order, without those that are only guessed.
    pub fn actions(&self, call: &Call, resolve: Resolve) -> Vec<wit::Action> {
        let actions = self.with_steps(call, resolve, |_, steps| {
            // A module could not tell a guess from a fact.
            let sure = steps.iter().filter(|step| step.weight != Weight::Guessed);
            Ok(sure.map(|step| step.action.to_wit()).collect())
        });
        actions.unwrap_or_else(|why| vec![wit::Action::Unknown(why)])
    }

    /// The names of the sources that are floors.
    pub fn floors(&self) -> &[String] {
        &self.index.header.floors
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
        let mut verdict = None;
        let mut bars_lease = false;
        self.with_steps(call, resolve, |judge, steps| {
            for step in steps {
                verdict = verdict.max(judge.step(step)?.enforced.map(|hit| hit.verdict));
                bars_lease = bars_lease || judge.bars_lease(step)?;
            }
            Ok(())
        })?;
        if let Some(budget) = self.budget(activity(call)) {
            verdict = verdict.max(Some(budget.verdict));
            bars_lease = true;
        }
        if facts.objected {
            verdict = verdict.max(Some(Verdict::Ask));
            bars_lease = true;
        }
        // A described tool may do more than the built-in one of its name, and with other arguments.
        let kind = call::tools::kind_of(call).filter(|_| self.index.header.descriptions_of(call).is_empty());
        let described = grants::describe(call, kind, &self.folders.home)?;
        let lease = described.lease.filter(|_| !bars_lease);
        let grant = grants::find(&described.identity, lease.as_ref(), facts).filter(|_| verdict == Some(Verdict::Ask));
        Ok(Standing {
            identity: described.identity,
            lease,
            grant,
            file: described.file,
            settings: self.index.header.approvals.settings(),
        })
    }

    fn reached(&self, activity: &Activity, view: View) -> Option<Reached<'_>> {
        self.index.header.budget.reached(&self.index.header, activity, view)
    }

    /// How much of a call's `activity` matters.
    pub fn needs(&self) -> Needs {
        self.index.header.budget.needs()
    }

    /// The strictest budget that is reached, or cannot be measured.
    pub fn budget(&self, activity: &Activity) -> Option<Ruling> {
        self.reached(activity, View::Enforced).map(|reached| reached.ruling)
    }

    fn proposals(&self, approved: &[Call], refused: &[Call], resolve: Resolve) -> Proposals {
        let mut proposals = Proposals::default();
        for (calls, answer) in [(approved, Answer::Approved), (refused, Answer::Refused)] {
            for call in calls {
                // A call that cannot be read proposes nothing.
                let _ = self.with_steps(call, resolve, |judge, steps| proposals.add(judge, steps, answer));
            }
        }
        proposals
    }

    /// Narrow allows for what was approved so many times, and never refused.
    pub fn suggest(&self, approved: &[Call], refused: &[Call], times: u32, resolve: Resolve) -> Vec<Suggestion> {
        self.proposals(approved, refused, resolve).into_suggestions(times)
    }

    /// The same allows, with their exceptions, for a host to add to a policy.
    pub fn suggested(&self, approved: &[Call], refused: &[Call], times: u32, resolve: Resolve) -> Vec<Amendment> {
        self.proposals(approved, refused, resolve).into_amendments(times)
    }

    /// The narrowest amendments to the user's layer under which the call is allowed.
    ///
    /// # Errors
    /// When something stands in the way that is not the user's to lift, or no rule can name the call.
    pub fn allowing(&self, call: &Call, resolve: Resolve) -> Result<Vec<Amendment>, String> {
        if let Some(budget) = self.budget(activity(call)) {
            return Err(format!("no rule lifts a budget. {}", budget.reason.trim_end_matches('.')));
        }
        self.with_steps(call, resolve, |judge, steps| Ok(rules::allowing(judge, call, steps)))?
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
