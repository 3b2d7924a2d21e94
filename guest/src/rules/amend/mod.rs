//! Works out what the user's layer needs so that a call is allowed: `wit/amendments.wit`.

mod arguments;
mod command;
mod condition;
mod obstacles;
mod text;

use self::condition::Narrowest;
use self::obstacles::Obstacles;
use self::text::Texts;
use super::judge::Judge;
use super::model::Rule;
use super::places::Place;
use crate::action::{Action, Step};
use crate::wit::{Amendment, Call, Destination, OwnRule, Verdict};

/// Nobody reads more rules than this before they keep them.
const MOST_STEPS: usize = 50;

/// Why a call cannot be allowed, as a sentence.
type Refusal = String;

/// The narrowest amendments under which every step of a call is allowed.
pub(crate) fn allowing(judge: &Judge, call: &Call, steps: &[Step]) -> Result<Vec<Amendment>, Refusal> {
    if judge.index.header.enforces_nothing && judge.index.header.enforces_floor {
        return Err("your policy only observes, so it allows nothing. The floor still holds".into());
    }
    if judge.index.header.enforces_nothing {
        return Err("the policy only observes, so it allows nothing and asks about nothing".into());
    }
    let mut stopped = Vec::new();
    for step in steps {
        if let Some(hit) = judge.step(step)?.enforced.filter(|hit| hit.verdict > Verdict::Allow) {
            stopped.push((step, hit.verdict));
        }
    }
    if stopped.len() > MOST_STEPS {
        return Err(format!("more than {MOST_STEPS} of its actions are not allowed. Write a wider rule by hand"));
    }
    if let Some(named) = judge.approvers(stopped.iter().map(|(step, _)| *step))?.first() {
        return Err(format!("the rule `{}` names who may approve this, so it is only changed by hand", named.rule));
    }
    // A deny is the reason most worth giving, and then an unknown action.
    stopped.sort_by_key(|(step, verdict)| (*verdict != Verdict::Deny, !matches!(step.action, Action::Unknown(_))));
    let texts = Texts::of(call);
    let mut amendments = Vec::new();
    for (step, _) in stopped {
        let mut of_places = Vec::new();
        judge.places(&step.action, |place| {
            of_places.push(allowing_at(judge, step, place, &texts));
            Ok(())
        })?;
        for of_place in of_places {
            for amendment in of_place? {
                if !amendments.contains(&amendment) {
                    amendments.push(amendment);
                }
            }
        }
    }
    Ok(amendments)
}

fn allowing_at(judge: &Judge, step: &Step, place: Option<&Place>, texts: &Texts) -> Result<Vec<Amendment>, Refusal> {
    if matches!(step.action, Action::Unknown(_)) {
        return Err(format!("no rule can allow an action that callgate cannot read ({})", step.action.summary()));
    }
    let Obstacles { rules, needs_rule } = Obstacles::of(judge, step, place)?;
    if rules.is_empty() && !needs_rule {
        return Ok(Vec::new());
    }
    let narrowest = Narrowest::of(judge, &step.action, place, &rules, texts)
        .map_err(|why| format!("no narrow rule can {}, as {why}", step.action.summary()))?;
    let mut amendments = Vec::new();
    if needs_rule {
        amendments.push(Amendment { destination: Destination::NewRule, toml: narrowest.rule() });
    }
    for rule in rules {
        amendments.push(Amendment { destination: exceptions_of(judge, rule), toml: narrowest.exception() });
    }
    Ok(amendments)
}

/// Where an exception to a rule of the user's layer goes.
pub(super) fn exceptions_of(judge: &Judge, rule: &Rule) -> Destination {
    if rule.preset {
        return Destination::PresetRule(rule.id.clone());
    }
    let source = judge.index.header.source_of(rule.origin).into();
    Destination::OwnRule(OwnRule { source, line: rule.origin.line, id: rule.id.clone() })
}
