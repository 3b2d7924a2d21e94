//! `approvers`: a rule that says who may approve what it asks about.

use toml::de::DeTable;

use super::index::{Damaged, Index};
use super::judge::{Judge, heeds};
use super::model::Rule;
use super::reading::{File, Read};
use crate::action::Step;
use crate::wit::Verdict;
use crate::wit::approvers::Named;

const GROUP: &str = "group:";
const NAME_BYTES: usize = 64;
const MOST_NAMES: usize = 100;

fn is_name(name: &str) -> bool {
    name.len() <= NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub(super) fn read(file: &File, table: &DeTable, verdict: Verdict) -> Read<Vec<String>> {
    let Some(value) = table.get("approvers") else { return Ok(Vec::new()) };
    if verdict != Verdict::Ask {
        return Err(file.problem(value, "`approvers` is only for a rule with `verdict = \"ask\"`"));
    }
    let names = file.each(table, "approvers", |name| {
        if is_name(name.strip_prefix(GROUP).unwrap_or(name)) {
            return Ok(vec![name.to_owned()]);
        }
        Err(format!(
            "it is a token's name, or `{GROUP}` and a group's. A name is up to {NAME_BYTES} letters, digits, `-`, `_` \
            and `.`, and starts with a letter or digit"
        ))
    })?;
    if !(1..=MOST_NAMES).contains(&names.len()) {
        return Err(file.problem(value, format!("`approvers` takes 1 to {MOST_NAMES} names")));
    }
    Ok(names)
}

/// In the order of their ids, and without repeats.
fn named(mut rules: Vec<&Rule>) -> Vec<Named> {
    rules.sort_by_key(|rule| (&rule.id, &rule.approvers));
    rules.dedup_by_key(|rule| (&rule.id, &rule.approvers));
    rules.iter().map(|rule| Named { rule: rule.id.clone(), names: rule.approvers.clone() }).collect()
}

pub(crate) fn of_rule(index: &Index, id: &str) -> Result<Vec<Named>, Damaged> {
    let rules = index.header.with_approvers.iter().map(|&number| index.rule(number));
    let mut rules = rules.collect::<Result<Vec<_>, _>>()?;
    rules.retain(|rule| rule.id == id);
    Ok(named(rules))
}

impl<'a> Judge<'a> {
    /// What each rule demands that asks, or might ask, about any of these steps.
    pub(crate) fn approvers<'s>(&self, steps: impl IntoIterator<Item = &'s Step>) -> Result<Vec<Named>, Damaged> {
        if self.index.header.with_approvers.is_empty() {
            return Ok(Vec::new());
        }
        let mut asking: Vec<&'a Rule> = Vec::new();
        for step in steps {
            self.places(&step.action, |place| {
                asking.extend(self.asking_of_blind_change(step, place)?);
                self.matches(&step.action, place, |_, rule, fit| {
                    asking.extend(heeds(step, rule, fit).then_some(rule));
                })
            })?;
        }
        asking.retain(|rule| rule.names_approvers());
        Ok(named(asking))
    }
}
