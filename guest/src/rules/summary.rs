//! Says what a policy lets through.

use std::collections::BTreeSet;

use super::index::{Damaged, Index};
use crate::wit::{Level, Ruling, Verdict};

/// What is added to the reason of an allow that holds only so.
pub(crate) fn confined_as(level: Level) -> &'static str {
    match level {
        Level::Files => " It runs confined.",
        Level::Offline => " It runs confined, offline.",
    }
}

pub(crate) fn allows(index: &Index) -> Result<Vec<Ruling>, Damaged> {
    let allow = |rule: &str, reason: String| Ruling { verdict: Verdict::Allow, rule: rule.into(), reason };
    let mut found = Vec::new();
    let enforced = &index.header.defaults.enforced;
    let defaults =
        [enforced.guard, enforced.floor, enforced.admin, enforced.own_floor, enforced.user].into_iter().flatten();
    if defaults.map(|default| default.verdict).max() == Some(Verdict::Allow) {
        found.push(allow("default", "Everything that no rule asks about or denies.".into()));
    }
    let mut rules = (0..index.header.rules).map(|at| index.rule(at)).collect::<Result<Vec<_>, _>>()?;
    // A reader may be shown only the first, and knows least of what a file has added.
    rules.sort_by_key(|rule| rule.preset);
    // Several packs share an id.
    let mut listed = BTreeSet::new();
    for rule in rules {
        let counts =
            rule.verdict == Verdict::Allow && !rule.observe && rule.layer.may_give(rule.verdict) && !rule.is_opening();
        if counts && (!rule.preset || listed.insert(&rule.id)) {
            let place = || format!("See {}:{}.", index.header.source_of(rule.origin), rule.origin.line);
            let reason = if rule.reason.is_empty() { place() } else { rule.reason.clone() };
            found.push(allow(&rule.id, reason + rule.confine.map_or("", confined_as)));
        }
    }
    Ok(found)
}
