//! Says what a policy lets through.

use super::index::{Damaged, Index};
use super::model::PROJECT;
use crate::wit::{Ruling, Verdict};

pub(crate) fn allows(index: &Index) -> Result<Vec<Ruling>, Damaged> {
    let allow = |rule: &str, reason: String| Ruling { verdict: Verdict::Allow, rule: rule.into(), reason };
    let mut found = Vec::new();
    let defaults = index.header.defaults[0][..PROJECT].iter().flatten();
    if defaults.map(|default| default.verdict).max() == Some(Verdict::Allow) {
        found.push(allow("default", "Everything that no rule asks about or denies.".into()));
    }
    for at in 0..index.header.rules {
        let rule = index.rule(at)?;
        if rule.verdict == Verdict::Allow && !rule.observe && rule.layer != PROJECT {
            let place = || {
                format!(
                    "See {}:{}.",
                    index.header.sources.get(rule.origin.source).map_or("", String::as_str),
                    rule.origin.line
                )
            };
            found.push(allow(&rule.id, if rule.reason.is_empty() { place() } else { rule.reason.clone() }));
        }
    }
    Ok(found)
}
