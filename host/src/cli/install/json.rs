//! What `callgate install --json` prints where no agent is named.

use std::io;

use callgate_agents::Standing;
use callgate_agents::discovery::Discovery;
use callgate_agents::doctor::Checkup;
use callgate_core::wit::Ruling;
use callgate_reports::history::History;
use serde_json::{Value, json};

use super::found::{LeftOut, Planned, Setup};
use super::{allows_json, planned_text};
use crate::cli::{doctor, output};

pub(super) struct Outcome<'a> {
    pub(super) setup: &'a Setup,
    pub(super) allows: &'a [Ruling],
    /// Absent in a dry run.
    pub(super) checkup: Option<&'a Checkup<'a>>,
    pub(super) replayed: History,
    pub(super) is_sound: bool,
}

pub(super) fn print(outcome: &Outcome) -> io::Result<()> {
    let setup = outcome.setup;
    let changes = |planned: &Planned| planned.hook.as_ref().is_ok_and(|hook| hook.installation.edit.changes_anything());
    let left_out = |LeftOut { agent, why }: &LeftOut| json!({"agent": agent.name(), "why": why});
    let result = json!({
        "ok": outcome.is_sound,
        "changed": setup.agents.iter().any(changes),
        "dry_run": setup.dry_run,
        "agents": setup.agents.iter().map(|planned| agent(planned, setup)).collect::<Value>(),
        "left_out": setup.left_out.iter().map(left_out).collect::<Value>(),
        "allows": allows_json(outcome.allows),
        "doctor": outcome.checkup.map(doctor::json),
        "replay": outcome.replayed,
    });
    output::json(&mut io::stdout(), &result)
}

fn agent(planned: &Planned, setup: &Setup) -> Value {
    let installation = planned.hook.as_ref().ok().map(|hook| &hook.installation);
    let edit = installation.map(|installation| &installation.edit);
    let found_by = match &planned.discovery {
        Discovery::Program(path) | Discovery::Folder(path) => Some(path.to_string_lossy()),
        _ => None,
    };
    json!({
        "agent": planned.agent.name(),
        "found_by": found_by,
        "scope": planned.kind.name(),
        "file": edit.map(|edit| edit.file.to_string_lossy()),
        "changed": edit.is_some_and(|edit| edit.changes_anything()),
        "text": edit.filter(|_| setup.dry_run).and_then(planned_text),
        "command": installation.map(|installation| &installation.command),
        "error": planned.hook.as_ref().err().map(ToString::to_string),
        "standing": planned.standing.as_ref().map(Standing::name),
        "steps": planned.standing.as_ref().map(Standing::steps).unwrap_or_default(),
        "warnings": planned.warnings(),
    })
}
