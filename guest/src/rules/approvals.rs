//! A policy's `[approvals]` table.

use serde::{Deserialize, Serialize};

use super::reading::{self, File, Read, Value, suggest};
use crate::template;
use crate::wit::{Mode, Settings};

const MODES: [(&str, Mode); 4] =
    [("prompt", Mode::Prompt), ("queue", Mode::Queue), ("wait", Mode::Wait), ("deny", Mode::Deny)];
const SPANS: [(&str, u64); 3] = [("request_seconds", 86_400), ("grant_seconds", 3_600), ("wait_seconds", 280)];
const LONGEST: u64 = 30 * 86_400;

/// What has been stated. The mode is an index into [`MODES`], and the spans follow [`SPANS`].
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Approvals {
    mode: Option<usize>,
    spans: [Option<u64>; 3],
}

impl Approvals {
    pub(super) fn read(file: &File, value: Option<&Value>) -> Read<Self> {
        let mut stated = Self::default();
        let Some(table) = value.map(|value| file.table("approvals", value)).transpose()? else { return Ok(stated) };
        file.check_keys(table, &[&["mode"], &SPANS.map(|(key, _)| key)[..]].concat())?;
        if let Some(value) = table.get("mode") {
            let (name, names) = (file.text("mode", value)?, MODES.map(|(name, _)| name));
            let unknown =
                || file.problem(value, format!("unknown mode `{}`. {}", template::quote(name), suggest(name, &names)));
            stated.mode = Some(names.iter().position(|known| *known == name).ok_or_else(unknown)?);
        }
        for (span, (key, _)) in stated.spans.iter_mut().zip(SPANS) {
            let Some(value) = table.get(key) else { continue };
            let seconds = reading::json(value).as_u64().filter(|seconds| (1..=LONGEST).contains(seconds));
            *span =
                Some(seconds.ok_or_else(|| {
                    file.problem(value, format!("`{key}` must be a whole number from 1 to {LONGEST}"))
                })?);
        }
        Ok(stated)
    }

    /// Joins two files of one layer.
    pub(super) fn stricter(self, other: Self) -> Self {
        let spans = std::array::from_fn(|at| self.spans[at].into_iter().chain(other.spans[at]).min());
        Self { mode: self.mode.max(other.mode), spans }
    }

    /// Fills in from a lower layer.
    pub(super) fn or(self, other: Self) -> Self {
        Self { mode: self.mode.or(other.mode), spans: std::array::from_fn(|at| self.spans[at].or(other.spans[at])) }
    }

    pub(crate) fn settings(self) -> Settings {
        let [request_seconds, grant_seconds, wait_seconds] =
            std::array::from_fn(|at| self.spans[at].unwrap_or(SPANS[at].1));
        let mode = MODES.get(self.mode.unwrap_or(0)).map_or(Mode::Deny, |(_, mode)| *mode);
        Settings { mode, request_seconds, grant_seconds, wait_seconds }
    }
}
