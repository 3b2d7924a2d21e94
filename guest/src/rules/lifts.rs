//! `lifts`: a rule that takes the place of a preset's rule, wherever both match.

use toml::de::DeTable;

use super::document::Written;
use super::model::{Condition, Header, Rule};
use super::reading::{File, Read, suggest};
use crate::template;
use crate::wit::Problem;

pub(super) fn read(file: &File, table: &DeTable, rule: &Rule) -> Read<Vec<String>> {
    if let Some(value) = table.get("lifts").filter(|_| !rule.except.is_empty()) {
        return Err(file.problem(value, "a rule with `lifts` cannot have `except`. Narrow it with filters"));
    }
    file.each(table, "lifts", |id| Ok(vec![id.to_owned()]))
}

/// Makes each lifting rule an exception to the presets' rules that it names.
pub(super) fn apply(lifting: &[Written], presets: &mut [Written], header: &Header) -> Read<()> {
    for Written { rule, targets, lifts, .. } in lifting {
        for id in lifts {
            if presets.iter().all(|preset| preset.rule.id != *id) {
                let ids: Vec<&str> = presets.iter().map(|preset| preset.rule.id.as_str()).collect();
                let hint = suggest(id, &ids);
                let message =
                    format!("no preset that this policy extends has a rule `{}`. {hint}", template::quote(id));
                return Err(Problem { source: header.source_of(rule.origin).into(), line: rule.origin.line, message });
            }
            // A rule that is only observed changes nothing that is enforced.
            let is_lifted = |preset: &&mut Written| preset.rule.id == *id && (preset.rule.observe || !rule.observe);
            for preset in presets.iter_mut().filter(is_lifted) {
                preset.rule.except.push(Condition { targets: targets.clone(), filter: rule.filter.clone() });
                preset.examples.clear();
            }
        }
    }
    Ok(())
}
