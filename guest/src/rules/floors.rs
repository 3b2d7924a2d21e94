//! `floor = true`: a source that stands apart from its layer, and only adds asks and denies.

use toml::de::DeTable;

use super::document;
use super::reading::{File, Read};
use crate::json::without_bom;
use crate::wit::Source;

/// Whether a policy is a floor. It is an error for one to have wrappers.
pub(super) fn read(file: &File, policy: &DeTable) -> Read<bool> {
    let is_floor = file.switch(policy, "floor")?.unwrap_or(false);
    match policy.get("wrappers").filter(|_| is_floor) {
        Some(value) => {
            Err(file.problem(value, "a floor cannot have `wrappers`, as a wrapper needs no allow. Remove them"))
        }
        None => Ok(is_floor),
    }
}

fn is_floor(source: &Source) -> Read<bool> {
    // A key can be spelled with escapes, and in no other way.
    let may_be = |text: &&str| text.contains("floor") || text.contains('\\');
    let Some(text) = source.text.as_deref().map(without_bom).filter(may_be) else { return Ok(false) };
    let file = File::new(&source.name, text);
    read(&file, &document::parse(&file, text)?)
}

/// The sources of one layer.
#[derive(Default)]
pub(super) struct Sorted<'a> {
    pub(super) floors: Vec<&'a Source>,
    pub(super) others: Vec<&'a Source>,
}

impl<'a> Sorted<'a> {
    pub(super) fn of(sources: Vec<&'a Source>) -> Read<Self> {
        let mut sorted = Self::default();
        for source in sources {
            if is_floor(source)? {
                sorted.floors.push(source);
            } else {
                sorted.others.push(source);
            }
        }
        Ok(sorted)
    }
}
