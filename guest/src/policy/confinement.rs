//! Allows that hold only when a program is confined, and what such a program may do: `wit/confinement.wit`.

use super::Policy;
use crate::action::{Purpose, Step};
use crate::call::CommandArgument;
use crate::json::Object;
use crate::rewrite::{Judged, Needs};
use crate::rules::{Bounds, Damaged, Hit, Judge, Loaded, confined_as};
use crate::wit::confinement::{Answer, FileUse, Operation, Rewritten};
use crate::wit::{Call, Level, Ruling, Verdict};
use crate::{Resolve, call, inquiry};

const INTERFACE: &str = "callgate:policy/confinement@0.1.0";

/// Loaders of variables take this for an empty file.
const IN_PLACE_OF_SECRETS: &str = "# callgate keeps this file's contents from a confined command.\n";

/// What becomes of a call's need for confinement.
#[derive(Clone, Copy)]
pub(super) enum Prospect {
    Confined(Level),
    HostCannot,
    CannotBeWrapped,
}

impl Prospect {
    /// Says so in an allow, or lowers it.
    pub(super) fn apply(self, ruling: Ruling) -> Ruling {
        let lowered = |why: &str| (Verdict::Pass, format!("This is allowed only when confined, and {why}"));
        let (verdict, reason) = match self {
            _ if ruling.verdict != Verdict::Allow => return ruling,
            Self::Confined(level) => (Verdict::Allow, ruling.reason + confined_as(level)),
            Self::HostCannot => lowered("this agent or machine cannot confine it. `callgate doctor` says why."),
            Self::CannotBeWrapped => lowered("it cannot be confined as it is written. Run the program by itself."),
        };
        Ruling { verdict, reason, ..ruling }
    }
}

pub(super) fn judged<'a>(step: &'a Step, hit: Option<Hit>) -> Judged<'a> {
    Judged { step, verdict: hit.map_or(Verdict::Allow, |hit| hit.verdict), confine: hit.and_then(|hit| hit.confine) }
}

pub(super) fn judge_all<'a>(judge: &Judge, steps: &'a [Step]) -> Result<Vec<Judged<'a>>, Damaged> {
    steps.iter().map(|step| Ok(judged(step, judge.step(step)?.enforced))).collect()
}

impl Policy {
    /// Absent if the call needs no confinement.
    pub(super) fn prospect(&self, call: &Call, steps: &[Judged], resolve: Resolve) -> Option<Prospect> {
        let needs = Needs::of(steps)?;
        if !inquiry::applies(INTERFACE) {
            return Some(Prospect::HostCannot);
        }
        let rewritten = self.meeting(&needs, call, &["callgate".into(), "exec".into()], resolve);
        Some(rewritten.map_or(Prospect::CannotBeWrapped, |rewritten| Prospect::Confined(rewritten.level)))
    }

    /// The call with `wrapper` before each program that is allowed only when confined.
    pub fn rewrite(&self, call: &Call, wrapper: &[String], resolve: Resolve) -> Option<Rewritten> {
        let rewritten = self.with_steps(call, resolve, |judge, steps| {
            let steps = judge_all(judge, steps)?;
            Ok(Needs::of(&steps).and_then(|needs| self.meeting(&needs, call, wrapper, resolve)))
        });
        rewritten.ok()?
    }

    fn meeting(&self, needs: &Needs, call: &Call, wrapper: &[String], resolve: Resolve) -> Option<Rewritten> {
        let text = call::object_text(&call.args);
        let args = Object::parse(&text).ok()?;
        let command = CommandArgument::of(call, &args)?;
        let proposals = needs.proposals(&command.text, wrapper);
        let mut calls = proposals.iter().map(|proposal| Call { args: command.with(proposal), ..call.clone() });
        let confined = calls.find(|proposed| self.is_confined(proposed, needs.verdict, wrapper, resolve))?;
        Some(Rewritten { args: confined.args, level: needs.level() })
    }

    /// Reads a rewritten call afresh, so that no slip in an edit can leave a program outside its wrapper.
    fn is_confined(&self, call: &Call, before: Verdict, wrapper: &[String], resolve: Resolve) -> bool {
        let is_confined = self.with_steps(call, resolve, |judge, steps| {
            let steps = judge_all(judge, steps)?;
            Ok(Needs::of(&steps).is_some_and(|needs| needs.verdict == before && needs.are_met_by(wrapper)))
        });
        is_confined.unwrap_or(false)
    }

    /// Those of these variables that a confined command does not get.
    pub fn withheld(&self, mut names: Vec<String>, resolve: Resolve) -> Vec<String> {
        names.retain(|name| self.loaded().withholds(name, resolve).unwrap_or(true));
        names
    }

    fn loaded(&self) -> Loaded<'_> {
        Loaded { index: &self.index, folders: &self.folders }
    }
}

/// What one confined command may do to files.
pub struct Plan {
    call: Call,
    bounds: Bounds,
}

impl Plan {
    /// For the shell command of a call.
    pub fn derive(policy: &Policy, call: Call, resolve: Resolve) -> Self {
        let bounds = Bounds::new(policy.loaded(), &policy.aliases, policy.workspace_of(&call), resolve);
        Self { call, bounds }
    }

    /// Whether the command may use a file so.
    pub fn judge(&self, policy: &Policy, file: &FileUse, resolve: Resolve) -> Answer {
        let refusal = |purpose| self.bounds.refusal(policy.loaded(), file, purpose, resolve);
        let may_be_loaded = || file.operation == Operation::Read && matches!(refusal(Purpose::Load), Ok(None));
        match refusal(Purpose::Confined) {
            Ok(None) => Answer::Permitted,
            Ok(Some(_)) if may_be_loaded() && self.is_routine(policy, resolve) => {
                Answer::Replaced(IN_PLACE_OF_SECRETS.into())
            }
            Ok(Some(rule)) => Answer::Refused(rule),
            Err(Damaged) => Answer::Refused("error".into()),
        }
    }

    /// Whether the policy knows the command as a build, a test or a search. Their frameworks load `.env` unasked,
    /// and many stop if they cannot. Any other program is better off with an error.
    fn is_routine(&self, policy: &Policy, resolve: Resolve) -> bool {
        let is_known = |judged: &Judged| judged.verdict == Verdict::Allow && judged.confine != Some(Level::Offline);
        let all_known = |judge: &Judge, steps: &[Step]| Ok(judge_all(judge, steps)?.iter().all(is_known));
        policy.with_steps(&self.call, resolve, all_known).unwrap_or(false)
    }
}
