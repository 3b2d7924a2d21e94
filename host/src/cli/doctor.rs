//! `callgate doctor`.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use callgate_agents::doctor::{Check, Checkup};
use callgate_confine::Probed;
use callgate_core::gate::Options;
use callgate_core::text::printable;
use callgate_core::{Places, State};
use serde_json::{Value, json};

use super::{Common, output};
use crate::open;

pub(super) fn run(common: &Common) -> Result<ExitCode> {
    let state = State::new(Places::find());
    let workspace = common.workspace(None)?;
    let folder = env::current_dir().unwrap_or_else(|_| workspace.as_str().into());
    let checkup = check(&state, &workspace, &folder, common)?;

    let mut out = io::stdout().lock();
    if common.json {
        output::json(&mut out, &json(&checkup))?;
    } else {
        for check in checkup.checks() {
            writeln!(out, "{}", line(check))?;
        }
    }
    Ok(if checkup.is_sound() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// For agents that are started in `folder`.
pub(super) fn check<'a>(state: &'a State, workspace: &'a str, folder: &Path, common: &Common) -> Result<Checkup<'a>> {
    let mut checkup = Checkup::new(state, workspace);
    checkup.state();
    checkup.server(&open::gate(state, Options::default())?);
    checkup.policy(&common.gate_in(state, None)?);
    checkup.confinement(Probed::default().result());
    checkup.notifier();
    checkup.hooks(folder);
    Ok(checkup)
}

pub(super) fn json(checkup: &Checkup) -> Value {
    json!({"ok": checkup.is_sound(), "checks": checkup.checks()})
}

pub(super) fn line(check: &Check) -> String {
    format!("{:7}  {:8}  {}", check.status.name(), check.subject, printable(&check.detail))
}
