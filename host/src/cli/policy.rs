//! `callgate policy`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::slice;

use anyhow::{Context, Result, bail};
use callgate_core::error::place;
use callgate_core::gate::Options;
use callgate_core::places::PROJECT_POLICY;
use callgate_core::policy::{Choice, PolicyText};
use callgate_core::text::{self, printable};
use callgate_core::trust::Trust;
use callgate_core::wit::Problem;
use callgate_core::workspace::Workspace;
use callgate_core::{Error, Places, State, files};
use callgate_reports::authoring::{self, Starter};
use serde_json::{Value, json};

use super::output::{self, conclude};
use super::{Common, replay, suggest};

const SCHEMA: &str = include_str!("../../policy.schema.json");
const STARTER: &str = include_str!("starter.toml");
/// The name of a starter's text, until it is in a file.
const STARTER_NAME: &str = "--preset";
const SETTINGS_MEBIBYTES: usize = 4;

#[derive(clap::Subcommand)]
pub(super) enum Policy {
    /// Start a policy for this project, or for yourself
    Init {
        /// The preset to extend: balanced, confined, quiet, read-only, unattended or runner
        #[arg(long, default_value = "balanced")]
        preset: String,
        /// Write the user's policy, which applies in every project
        #[arg(long)]
        user: bool,
    },
    /// Run the examples in the rules, and warn of rules that can never matter
    Test {
        /// [default: the policies that apply here]
        #[arg(value_name = "FILE|PRESET")]
        files: Vec<PathBuf>,
    },
    /// Try a draft on past calls, and list every verdict that would change
    Replay(replay::Replay),
    /// Propose small rules from the calls that were approved again and again
    Suggest(suggest::Suggest),
    /// Print a policy made from Claude Code's `permissions` or botholomew's `allowed_tools`
    Import {
        /// The settings file, or `-` for stdin
        #[arg(default_value = ".claude/settings.json")]
        file: PathBuf,
    },
    /// Let this project's policy, exactly as it is now, allow things too
    Trust {
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
    },
    /// Print the JSON Schema of policy files, for editors
    Schema,
}

/// Whose policy is meant.
#[derive(Clone, Copy)]
enum Owner {
    User,
    Project,
}

impl Policy {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = &State::new(Places::find());
        match self {
            Self::Init { preset, user: true } => init(&preset, Owner::User, state, common)?,
            Self::Init { preset, user: false } => init(&preset, Owner::Project, state, common)?,
            Self::Test { files } => return test(&files, state, common),
            Self::Replay(replay) => replay.run(common)?,
            Self::Suggest(suggest) => suggest.run(common)?,
            Self::Import { file } => {
                import(&file, state, common).with_context(|| format!("cannot import {}", file.display()))?;
            }
            Self::Trust { revoke: false } => trust(state, common)?,
            Self::Trust { revoke: true } => revoke_trust(state, common)?,
            Self::Schema => io::stdout().write_all(SCHEMA.as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The folders whose policies bind this workspace.
struct Projects {
    own: PathBuf,
    /// Its main checkout and its superprojects, the nearest first.
    others: Vec<PathBuf>,
}

impl Projects {
    fn nearest_with_policy(&self) -> PathBuf {
        let mut all = std::iter::once(&self.own).chain(&self.others);
        all.find(|folder| folder.join(PROJECT_POLICY).exists()).unwrap_or(&self.own).clone()
    }
}

fn projects(state: &State, common: &Common) -> Result<Projects> {
    let root = common.workspace(None)?;
    let workspace = Workspace::find(slice::from_ref(&root), &state.places().home)?;
    let mut folders = workspace.projects.into_iter().map(|project| project.folder);
    let Some(own) = folders.next() else {
        bail!(
            "{root} is never a workspace, as it holds your home folder, so no project's policy applies there. Go to a \
            project's folder, or write your own policy with `callgate policy init --user`"
        );
    };
    Ok(Projects { own, others: folders.collect() })
}

/// A policy that extends the preset, if there is such a preset.
fn starter_text(preset: &str, state: &State) -> Result<String> {
    let text = STARTER.replace("\"balanced\"", &Value::from(preset).to_string());
    let choice = Choice::Text { name: STARTER_NAME.into(), text: text.clone() };
    let gate = crate::open::gate(state, Options { policies: vec![choice], ..Options::default() })?;
    match gate.policies().current(&[]) {
        Ok(_) => Ok(text),
        // The line would mean nothing to the user, who has not seen the text.
        Err(Error::Policy { file, message, .. }) if file == STARTER_NAME => bail!(message),
        Err(error) => Err(error.into()),
    }
}

fn init(preset: &str, owner: Owner, state: &State, common: &Common) -> Result<()> {
    let starter = Starter { policy: &starter_text(preset, state)?, schema: SCHEMA };
    let path = match owner {
        Owner::User => starter.write_for_user(state.places())?,
        Owner::Project => starter.write_for_project(&projects(state, common)?.own, &Trust::new(state))?,
    };
    let next = match owner {
        Owner::User => "`callgate policy test`",
        Owner::Project => "`callgate policy test` and `callgate policy trust`",
    };
    let sentence = format!("Wrote {}. After you edit it, run {next}.", path.display());
    Ok(conclude(common, &json!({"file": path.to_string_lossy()}), &sentence)?)
}

fn test(files: &[PathBuf], state: &State, common: &Common) -> Result<ExitCode> {
    let mut options = common.options();
    options.policies.extend(files.iter().map(Choice::named));
    let gate = crate::open::gate(state, options)?;
    let report = gate.policies().current(&[common.workspace(None)?])?.test()?;
    if !common.json {
        write_problems("failed", &report.failures)?;
        write_problems("warning", &report.warnings)?;
    }
    let result = json!({
        "ok": report.failures.is_empty(),
        "rules": report.rules,
        "examples": report.examples,
        "failures": problems_as_json(&report.failures),
        "warnings": problems_as_json(&report.warnings),
    });
    let rules = output::count(report.rules, "rule", "rules");
    let examples = output::count(report.examples, "example", "examples");
    let warnings = output::count(report.warnings.len() as u64, "warning", "warnings");
    conclude(common, &result, &format!("{rules}, {examples}: {} failed, {warnings}.", report.failures.len()))?;
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write_problems(kind: &str, problems: &[Problem]) -> io::Result<()> {
    for Problem { source, line, message } in problems {
        writeln!(io::stdout(), "{}: {kind}: {}", printable(&place(source, *line)), printable(message))?;
    }
    Ok(())
}

fn problems_as_json(problems: &[Problem]) -> Value {
    let as_json = |problem: &Problem| json!({"file": problem.source, "line": problem.line, "message": problem.message});
    problems.iter().map(as_json).collect()
}

fn import(file: &Path, state: &State, common: &Common) -> Result<()> {
    let bytes = if file == Path::new("-") {
        files::read_up_to(io::stdin(), SETTINGS_MEBIBYTES)?
    } else {
        files::read_up_to(File::open(file)?, SETTINGS_MEBIBYTES)?
    };
    let settings = text::utf8(&bytes).map_err(Error::Input)?;
    let gate = crate::open::gate(state, Options::default())?;
    let imported = gate.policies().engine()?.instance()?.convert(settings)?;
    if common.json {
        let result = json!({"policy": imported.policy, "left_out": imported.left_out});
        return Ok(output::json(&mut io::stdout(), &result)?);
    }
    io::stdout().write_all(imported.policy.as_bytes())?;
    for entry in &imported.left_out {
        output::note(&printable(entry));
    }
    Ok(())
}

fn trust(state: &State, common: &Common) -> Result<()> {
    let project = projects(state, common)?.nearest_with_policy();
    let gate = crate::open::gate(state, Options::default())?;
    let digest = authoring::trust_project(&project.to_string_lossy(), &Trust::new(state), gate.policies())?;
    let path = project.join(PROJECT_POLICY);
    let result = json!({"file": path.to_string_lossy(), "trusted": true, "sha256": digest});
    Ok(conclude(common, &result, &format!("Trusted {}, until it changes.", path.display()))?)
}

fn revoke_trust(state: &State, common: &Common) -> Result<()> {
    let projects = projects(state, common)?;
    let nearest = projects.nearest_with_policy();
    let path = nearest.join(PROJECT_POLICY);
    Trust::new(state).set(&nearest, None)?;
    // A policy is trusted while any copy of it is.
    let digest = |folder: &Path| PolicyText::read(&folder.join(PROJECT_POLICY)).ok().map(|policy| policy.digest);
    for copy in projects.others.iter().filter(|other| digest(other).is_some() && digest(other) == digest(&nearest)) {
        Trust::new(state).set(copy, None)?;
    }
    let result = json!({"file": path.to_string_lossy(), "trusted": false, "sha256": null});
    let sentence = format!("{} is not trusted now: only its asks and denies count.", path.display());
    Ok(conclude(common, &result, &sentence)?)
}
