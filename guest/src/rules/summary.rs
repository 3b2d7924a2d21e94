//! Says what a policy lets through.

use std::collections::BTreeSet;

use super::index::{Damaged, Index};
use super::model::Layer;
use crate::wit::{Ruling, Verdict};

pub(crate) fn allows(index: &Index) -> Result<Vec<Ruling>, Damaged> {
    let allow = |rule: &str, reason: String| Ruling { verdict: Verdict::Allow, rule: rule.into(), reason };
    let mut found = Vec::new();
    let enforced = &index.header.defaults.enforced;
    let defaults = [enforced.guard, enforced.admin, enforced.user].into_iter().flatten();
    if defaults.map(|default| default.verdict).max() == Some(Verdict::Allow) {
        found.push(allow("default", "Everything that no rule asks about or denies.".into()));
    }
    let mut rules = (0..index.header.rules).map(|at| index.rule(at)).collect::<Result<Vec<_>, _>>()?;
    // A reader may be shown only the first, and knows least of what a file has added.
    rules.sort_by_key(|rule| rule.preset);
    // Several packs share an id.
    let mut listed = BTreeSet::new();
    for rule in rules {
        let counts = rule.verdict == Verdict::Allow && !rule.observe && rule.layer != Layer::Project;
        if counts && (!rule.preset || listed.insert(&rule.id)) {
            let place = || format!("See {}:{}.", index.header.source_of(rule.origin), rule.origin.line);
            found.push(allow(&rule.id, if rule.reason.is_empty() { place() } else { rule.reason.clone() }));
        }
    }
    Ok(found)
}
