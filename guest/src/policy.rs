//! A loaded policy, and the decisions that it gives.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::action::{Action, Step, Weight};
use crate::json::Object;
use crate::rules::{self, Aliases, Damaged, Hit, Index, Judge};
use crate::shell::World;
use crate::wit::{self, Call, Decision, Facts, Finding, Machine, Problem, Ruling, Standing, TestReport, Verdict};
use crate::{Resolve, call, grants, segments, template, wild};

const DAMAGED: &str = "the compiled policy is damaged";

/// A compiled policy, on one machine.
pub struct Policy {
    index: Index,
    machine: Machine,
    aliases: Aliases,
}

/// The absolute ones among some folders, in the spelling that paths are compared in.
fn folders(paths: &[String]) -> Vec<String> {
    let posix = paths.iter().map(|path| call::posix(path)).filter(|path| path.starts_with('/'));
    posix.map(|path| rules::normalize(&path).into_owned()).collect()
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
        let home = folders(std::slice::from_ref(&machine.home)).concat();
        let machine = Machine { home, temp: folders(&machine.temp), gate: folders(&machine.gate) };
        let aliases = Aliases::find(&index.header, &machine, resolve);
        Ok(Self { index, machine, aliases })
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
        let world = World { machine: &self.machine, wrappers: &self.index.header.wrappers, resolve };
        let steps = call::actions(call, &args, &world);
        let is_tidy = |root: &String| root.starts_with('/') && wild::is_exact(root) && !segments::may_be_untidy(root);
        let workspace: Cow<[String]> = if call.workspace.iter().all(is_tidy) {
            Cow::Borrowed(&call.workspace)
        } else {
            folders(&call.workspace).into()
        };
        let mut judging = Judge::new(&self.index, &self.aliases, &self.machine, &workspace, &args, resolve);
        judging.read_only = call.read_only;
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
            let observed = unobserved
                .filter(|(hit, _)| hit.verdict != ruling.verdict)
                .map(|(hit, step)| judge.ruling(hit, step, &call.tool));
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
        let described = grants::describe(call, &self.machine.home)?;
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
