//! `callgate doctor`.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use callgate_agents::doctor::Checkup;
use callgate_confine::Probed;
use callgate_core::gate::Options;
use callgate_core::text::printable;
use callgate_core::{Places, State};
use serde_json::json;

use super::{Common, output};
use crate::open;

pub(super) fn run(common: &Common) -> Result<ExitCode> {
    let state = State::new(Places::find());
    let workspace = common.workspace(None)?;
    let mut checkup = Checkup::new(&state, &workspace);
    checkup.state();
    checkup.server(&open::gate(&state, Options::default())?);
    checkup.policy(&common.gate_in(&state, None)?);
    checkup.confinement(Probed::default().result());
    checkup.notifier();
    checkup.hooks(&env::current_dir().unwrap_or_else(|_| workspace.as_str().into()));

    let mut out = io::stdout().lock();
    if common.json {
        output::json(&mut out, &json!({"ok": checkup.is_sound(), "checks": checkup.checks()}))?;
    } else {
        for check in checkup.checks() {
            writeln!(out, "{:7}  {:7}  {}", check.status.name(), check.subject, printable(&check.detail))?;
        }
    }
    Ok(if checkup.is_sound() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
