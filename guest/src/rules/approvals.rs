//! A policy's `[approvals]` table.

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::reading::{self, File, Read, Value, suggest};
use crate::template;
use crate::wit::{Mode, Settings};

const MODES: [(&str, Mode); 4] =
    [("prompt", Mode::Prompt), ("queue", Mode::Queue), ("wait", Mode::Wait), ("deny", Mode::Deny)];
const LONGEST: u64 = 30 * 86_400;

/// What has been stated.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Approvals {
    mode: Option<Mode>,
    request_seconds: Option<u64>,
    grant_seconds: Option<u64>,
    wait_seconds: Option<u64>,
}

fn mode(file: &File, value: &Value) -> Read<Mode> {
    let name = file.text("mode", value)?;
    let found = MODES.iter().find(|(known, _)| *known == name);
    found.map(|(_, mode)| *mode).ok_or_else(|| {
        let hint = suggest(name, &MODES.map(|(name, _)| name));
        file.problem(value, format!("unknown mode `{}`. {hint}", template::quote(name)))
    })
}

fn seconds(file: &File, table: &DeTable, key: &str) -> Read<Option<u64>> {
    let Some(value) = table.get(key) else { return Ok(None) };
    match reading::json(value).as_u64() {
        Some(seconds @ 1..=LONGEST) => Ok(Some(seconds)),
        _ => Err(file.problem(value, format!("`{key}` must be a whole number from 1 to {LONGEST}"))),
    }
}

fn shorter(ours: Option<u64>, theirs: Option<u64>) -> Option<u64> {
    [ours, theirs].into_iter().flatten().min()
}

impl Approvals {
    pub(super) fn read(file: &File, value: Option<&Value>) -> Read<Self> {
        let Some(value) = value else { return Ok(Self::default()) };
        let table = file.table("approvals", value)?;
        file.check_keys(table, &["mode", "request_seconds", "grant_seconds", "wait_seconds"])?;
        Ok(Self {
            mode: table.get("mode").map(|value| mode(file, value)).transpose()?,
            request_seconds: seconds(file, table, "request_seconds")?,
            grant_seconds: seconds(file, table, "grant_seconds")?,
            wait_seconds: seconds(file, table, "wait_seconds")?,
        })
    }

    /// Joins two files of one layer.
    pub(super) fn stricter(self, other: Self) -> Self {
        Self {
            mode: self.mode.max(other.mode),
            request_seconds: shorter(self.request_seconds, other.request_seconds),
            grant_seconds: shorter(self.grant_seconds, other.grant_seconds),
            wait_seconds: shorter(self.wait_seconds, other.wait_seconds),
        }
    }

    /// A floor can tighten what would hold without it, the defaults included.
    pub(super) fn on_floor(self, floor: Self) -> Self {
        let Settings { mode, request_seconds, grant_seconds, wait_seconds } = self.settings();
        let without = Self {
            mode: Some(mode),
            request_seconds: Some(request_seconds),
            grant_seconds: Some(grant_seconds),
            wait_seconds: Some(wait_seconds),
        };
        without.stricter(floor)
    }

    /// Fills in from a lower layer.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            mode: self.mode.or(other.mode),
            request_seconds: self.request_seconds.or(other.request_seconds),
            grant_seconds: self.grant_seconds.or(other.grant_seconds),
            wait_seconds: self.wait_seconds.or(other.wait_seconds),
        }
    }

    pub(crate) fn settings(self) -> Settings {
        Settings {
            mode: self.mode.unwrap_or(Mode::Prompt),
            request_seconds: self.request_seconds.unwrap_or(86_400),
            grant_seconds: self.grant_seconds.unwrap_or(3_600),
            wait_seconds: self.wait_seconds.unwrap_or(280),
        }
    }
}
