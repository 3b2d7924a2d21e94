//! The condition on the branches that a push goes to.

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::model::Side;
use super::reading::{File, Read};
use crate::inquiry;
use crate::invocation::Destination;
use crate::wild::globs::{self, Subject};
use crate::wild::{self, Fit, WildStr, WildString};

/// The branches that fit one of `named`, if there is any, and none of `excluded`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Branches {
    named: Vec<WildString>,
    excluded: Vec<WildString>,
}

fn names(text: &str) -> Result<Vec<WildString>, String> {
    let name = text.strip_prefix("refs/heads/").unwrap_or(text);
    if name.is_empty() || name.contains([' ', ':']) {
        return Err("it must be the name of one branch, with `!` before it to leave it out".into());
    }
    globs::expand(name, Subject::Word)
}

impl Branches {
    pub(super) fn read(file: &File, table: &DeTable) -> Read<Self> {
        let named = |text: &str| if text.starts_with('!') { Ok(Vec::new()) } else { names(text) };
        let excluded = |text: &str| text.strip_prefix('!').map_or(Ok(Vec::new()), names);
        Ok(Self { named: file.each(table, "branch", named)?, excluded: file.each(table, "branch", excluded)? })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty() && self.excluded.is_empty()
    }

    /// One destination is enough for an ask or a deny, and an allow needs all.
    pub(super) fn fit(&self, destinations: &[Destination], side: Side) -> Fit {
        let fits = destinations.iter().map(|destination| match destination {
            Destination::Named(name) => self.name_fit(name),
            Destination::CheckedOutIn(folder) => match inquiry::branch(folder) {
                Some(name) => self.name_fit(&wild::literal(&name)),
                None => Fit::Maybe,
            },
            Destination::Unknown => Fit::Maybe,
        });
        match side {
            Side::Strict => Fit::any(fits),
            Side::Lenient => fits.min().unwrap_or(Fit::No),
        }
    }

    fn name_fit(&self, name: &WildStr) -> Fit {
        let among = |patterns: &[WildString]| Fit::any(patterns.iter().map(|pattern| wild::fit(pattern, name)));
        let is_named = if self.named.is_empty() { Fit::Yes } else { among(&self.named) };
        match among(&self.excluded) {
            Fit::Yes => Fit::No,
            Fit::Maybe => is_named.min(Fit::Maybe),
            Fit::No => is_named,
        }
    }
}
