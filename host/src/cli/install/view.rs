//! What `callgate install` with no agent tells a person.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use callgate_agents::discovery::Discovery;
use callgate_agents::doctor::Check;
use callgate_agents::install::Kind;
use callgate_agents::{PromptAnswers, Standing};
use callgate_core::text::printable;
use callgate_core::wit::Ruling;

use super::found::{Hook, LeftOut, Planned, Setup};
use super::{INSTALLING, planned_text, print_allows};
use crate::cli::{Common, doctor, output};

pub(super) fn print_plan(setup: &Setup) -> io::Result<()> {
    let mut out = io::stdout();
    let scope = &setup.scope;
    let found = output::count(setup.agents.len() as u64, "agent", "agents");
    let workspace = printable(&scope.workspace);
    if scope.lacks_project {
        writeln!(
            out,
            "Found {found}. {workspace} is not a project, so the hook goes in your own settings, for every project:"
        )?;
    } else if scope.kind == Kind::User {
        writeln!(out, "Found {found}. The hook goes in your own settings, for every project:")?;
    } else {
        writeln!(out, "Found {found}. The hook goes in the settings of the project {workspace}:")?;
    }
    for planned in &setup.agents {
        let name = planned.agent.name();
        let hook = match &planned.hook {
            Ok(hook) => hook,
            Err(error) => {
                writeln!(out, "  {name:8}  no change: {}", printable(&error.to_string()))?;
                continue;
            }
        };
        writeln!(out, "  {name:8}  {} ({})", scope.short(&hook.installation.edit.file), change(hook))?;
        if planned.kind != scope.kind {
            writeln!(out, "  {:8}  It has no hooks for one project, so this one is for every project.", "")?;
        }
        if let Discovery::Folder(folder) = &planned.discovery {
            writeln!(out, "  {:8}  It is not on your PATH, and was found by {}.", "", scope.short(folder))?;
        }
    }
    if scope.kind == Kind::Project && !Path::new(&scope.workspace).join(".git").exists() {
        writeln!(
            out,
            "This folder is not a git repository. If you meant all your projects, run: callgate install --user"
        )?;
    }
    Ok(())
}

fn change(hook: &Hook) -> &'static str {
    let edit = &hook.installation.edit;
    if !edit.changes_anything() {
        "it is there already"
    } else if hook.has_earlier {
        "it replaces the earlier hook, and any --policy that it had"
    } else if edit.file.exists() {
        "the rest of the file is kept"
    } else {
        "a new file"
    }
}

/// `findings` are those of the check-up that are about no one agent.
pub(super) fn print_outcome(setup: &Setup, findings: &[&Check], allows: &[Ruling]) -> io::Result<()> {
    if setup.dry_run {
        return print_dry_run(setup, allows);
    }
    let mut out = io::stdout();
    writeln!(out, "\nDoctor:")?;
    for planned in &setup.agents {
        let Some(standing) = &planned.standing else { continue };
        writeln!(out, "  {:8}  {}", planned.agent.name(), headline(standing))?;
        for step in standing.steps() {
            writeln!(out, "  {:8}  {}", "", printable(step))?;
        }
    }
    for check in findings {
        writeln!(out, "  {}", doctor::line(check))?;
    }
    if let Some(names) = unprompted(setup) {
        writeln!(out, "What the policy allows now runs with no prompt in {names}. --dry-run lists those rules.")?;
    }
    Ok(())
}

fn headline(standing: &Standing) -> &'static str {
    match standing {
        Standing::Gated => "gated: its hook denied a sample call",
        Standing::Unsure(_) => "its hook denied a sample call, but check this:",
        Standing::Untrusted(_) => "not gated yet. Its hook works, and one step is left for you:",
        Standing::Broken(_) => "NOT GATED. Mend this, and install again:",
    }
}

fn print_dry_run(setup: &Setup, allows: &[Ruling]) -> io::Result<()> {
    for planned in &setup.agents {
        let Ok(hook) = &planned.hook else { continue };
        let edit = &hook.installation.edit;
        if edit.changes_anything() {
            writeln!(io::stdout())?;
            INSTALLING.print_planned(&edit.file, planned_text(edit).as_deref())?;
        }
    }
    match unprompted(setup) {
        Some(names) => print_allows(&format!("These would run with no prompt in {names}"), allows),
        None => print_allows("callgate would let these through, and the agents' own prompts still apply", allows),
    }
}

/// The agents in which an allow skips the prompt, if there are any.
fn unprompted(setup: &Setup) -> Option<String> {
    let skips = |planned: &&Planned| {
        planned.hook.is_ok() && (planned.agent.allow_skips_prompt() || planned.answers != PromptAnswers::Grants)
    };
    let names: Vec<_> = setup.agents.iter().filter(skips).map(|planned| planned.agent.name()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// Each warning once, with the agents that it is about.
pub(super) fn warn(setup: &Setup) {
    let mut agents_by_warning: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for planned in &setup.agents {
        for warning in planned.warnings() {
            agents_by_warning.entry(warning).or_default().push(planned.agent.name());
        }
    }
    for (warning, names) in agents_by_warning {
        output::note(&format!("warning for {}: {}", names.join(", "), printable(&warning)));
    }
    for LeftOut { agent, why } in &setup.left_out {
        let name = agent.name();
        let flag = if setup.scope.kind_for(*agent) == Kind::User { " --user" } else { "" };
        output::note(&format!("{name} is left out: {why}. If you use it, run: callgate install {name}{flag}"));
    }
}

pub(super) fn print_next(setup: &Setup, common: &Common) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if setup.dry_run {
        return writeln!(out, "\nNothing was changed. To install, run this again without --dry-run.");
    }
    if setup.agents.iter().all(|planned| planned.hook.is_err()) {
        return writeln!(out, "\nNo hook was installed.");
    }
    writeln!(out, "\nRestart the agents that are running. Then:")?;
    let uninstall = format!("callgate uninstall{}", setup.scope.flag());
    let mut commands = vec![("callgate ledger show", "what was decided, and why")];
    // A hook with --policy does not read the file that this edits.
    if common.policy.is_empty() {
        commands.push(("callgate allow --last", "stop the last prompt for good"));
    }
    commands.push(("callgate doctor", "check again, and see what each agent cannot enforce"));
    commands.push((&uninstall, "take the hooks out"));
    for (command, purpose) in commands {
        writeln!(out, "  {command:25}  {purpose}")?;
    }
    Ok(())
}
