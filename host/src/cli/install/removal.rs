//! `callgate uninstall` with no agent. It looks at every agent, since a hook can outlive the one that it was for.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use callgate_agents::Agent;
use callgate_agents::install::{Edit, Kind};
use callgate_core::Error;
use callgate_core::text::printable;
use serde_json::{Value, json};

use super::scope::Scope;
use super::{Change, REMOVING, planned_text};
use crate::cli::{Common, output};

struct Removal {
    agent: Agent,
    kind: Kind,
    outcome: Result<Edit, Error>,
}

pub(super) fn uninstall(change: &Change, common: &Common) -> Result<ExitCode> {
    let scope = Scope::new(change.kind(), common)?;
    let remove = |agent, kind| {
        let edit = scope.target(agent, kind)?.removal()?;
        if !change.dry_run {
            edit.apply()?;
        }
        Ok(edit)
    };
    let mut removals = Vec::new();
    for agent in Agent::all() {
        let kind = scope.kind_for(agent);
        let outcome = remove(agent, kind);
        if outcome.as_ref().map_or(true, Edit::changes_anything) {
            removals.push(Removal { agent, kind, outcome });
        }
    }
    let remaining = remaining(&scope);
    if common.json {
        print_json(&removals, &remaining, change)?;
    } else {
        print(&removals, &remaining, change, &scope)?;
    }
    Ok(if removals.iter().all(|removal| removal.outcome.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The agents that have the hook in the other scope: the user's for a project, and the reverse.
fn remaining(scope: &Scope) -> Vec<&'static str> {
    if scope.lacks_project {
        return Vec::new();
    }
    let other = if scope.kind == Kind::User { Kind::Project } else { Kind::User };
    let has_hook = |agent: &Agent| {
        let removal = scope.target(*agent, other).and_then(|target| target.removal());
        scope.kind_for(*agent) != other && removal.is_ok_and(|edit| edit.changes_anything())
    };
    Agent::all().filter(has_hook).map(Agent::name).collect()
}

fn print(removals: &[Removal], remaining: &[&str], change: &Change, scope: &Scope) -> io::Result<()> {
    let mut out = io::stdout();
    for Removal { agent, kind, outcome } in removals {
        match outcome {
            Ok(edit) => change.print_edit(edit, &REMOVING)?,
            Err(error) => output::note(&format!("{}: {}", agent.name(), printable(&error.to_string()))),
        }
        if outcome.is_ok() && *kind != scope.kind {
            writeln!(out, "That was for every project, since {} has no hooks for just one.", agent.name())?;
        }
    }
    let (here, there, command) = match scope.kind {
        Kind::User => ("your own settings", "this project", "callgate uninstall"),
        _ => ("this project", "your own settings", "callgate uninstall --user"),
    };
    if removals.is_empty() {
        writeln!(out, "No agent has the hook in {here}.")?;
    }
    if !remaining.is_empty() {
        writeln!(out, "The hook is still in {there}, for {}. To take it out, run: {command}", remaining.join(", "))?;
    }
    Ok(())
}

fn print_json(removals: &[Removal], remaining: &[&str], change: &Change) -> io::Result<()> {
    let agent = |Removal { agent, kind, outcome }: &Removal| {
        let edit = outcome.as_ref().ok();
        json!({
            "agent": agent.name(),
            "scope": kind.name(),
            "file": edit.map(|edit| edit.file.to_string_lossy()),
            "changed": edit.is_some(),
            "text": edit.filter(|_| change.dry_run).and_then(planned_text),
            "error": outcome.as_ref().err().map(ToString::to_string),
        })
    };
    let result = json!({
        "ok": removals.iter().all(|removal| removal.outcome.is_ok()),
        "changed": removals.iter().any(|removal| removal.outcome.is_ok()),
        "dry_run": change.dry_run,
        "agents": removals.iter().map(agent).collect::<Value>(),
        "remaining": remaining,
    });
    output::json(&mut io::stdout(), &result)
}
