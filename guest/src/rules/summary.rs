//! Says what a policy lets through.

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
    for at in 0..index.header.rules {
        let rule = index.rule(at)?;
        if rule.verdict == Verdict::Allow && !rule.observe && rule.layer != Layer::Project {
            let place = || format!("See {}:{}.", index.header.source_of(rule.origin), rule.origin.line);
            found.push(allow(&rule.id, if rule.reason.is_empty() { place() } else { rule.reason.clone() }));
        }
    }
    Ok(found)
}
