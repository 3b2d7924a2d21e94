//! `callgate doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Common, output};
use crate::install::check_up;
use crate::text::printable;

pub(super) fn run(common: &Common) -> Result<ExitCode> {
    let checks = check_up(common.builder(), &common.workspace(None)?);
    let (is_sound, mut out) = (checks.iter().all(|check| check.status != "problem"), io::stdout().lock());
    match common.json {
        true => output::json(&mut out, &json!({"ok": is_sound, "checks": checks}))?,
        false => checks.iter().try_for_each(|check| {
            writeln!(out, "{:7}  {:7}  {}", check.status, check.subject, printable(&check.detail))
        })?,
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
