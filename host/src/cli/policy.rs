//! `callgate policy`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::output::{self, conclude};
use super::{Common, replay, suggest};
use crate::error::place;
use crate::policy::{PROJECT_FILE, read_policy};
use crate::runtime::wit::Problem;
use crate::store::{Places, Store, files};
use crate::text::{self, printable};
use crate::{Builder, Error, Gate};

const SCHEMA: &str = include_str!("../../policy.schema.json");
const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Subcommand)]
pub(super) enum Policy {
    /// Start a policy for this project, or for yourself
    Init {
        /// The preset to extend: balanced, read-only, unattended or runner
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

impl Policy {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        match self {
            Self::Init { preset, user } => init(&preset, user, common)?,
            Self::Test { files } => return test(&files, common),
            Self::Replay(replay) => replay.run(common)?,
            Self::Suggest(suggest) => suggest.run(common)?,
            Self::Import { file } => {
                import(&file, common).with_context(|| format!("cannot import {}", file.display()))?
            }
            Self::Trust { revoke } => trust(revoke, common)?,
            Self::Schema => io::stdout().write_all(SCHEMA.as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn init(preset: &str, user: bool, common: &Common) -> Result<()> {
    let text = STARTER.replace("\"balanced\"", &Value::from(preset).to_string());
    let gate = Gate::builder().policy_text("--preset", &text).build().map_err(|error| match error {
        Error::Policy { file, message, .. } if file == "--preset" => anyhow!(message),
        error => error.into(),
    })?;
    let (store, workspace) = (&gate.0.store, PathBuf::from(common.workspace(None)?));
    let path = match user {
        true => store
            .places
            .config
            .as_ref()
            .context("set HOME or CALLGATE_HOME to give your policy a place")?
            .join("policy.toml"),
        false => workspace.join(PROJECT_FILE),
    };
    let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
    if created.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists) {
        bail!("{} already exists, and is left as it is", path.display());
    }
    created.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::file(&path))?;
    let schema = path.with_file_name("policy.schema.json");
    files::replace_at(&schema, SCHEMA.as_bytes()).map_err(Error::file(&schema))?;
    if !user {
        store.set_trust(&workspace, Some(&text::sha256(&text)))?;
    }
    let next = if user { "`callgate policy test`" } else { "`callgate policy test` and `callgate policy trust`" };
    Ok(conclude(
        common,
        &json!({"file": path.to_string_lossy()}),
        &format!("Wrote {}. After you edit it, run {next}.", path.display()),
    )?)
}

fn test(files: &[PathBuf], common: &Common) -> Result<ExitCode> {
    let gate = files.iter().fold(common.builder(), Builder::policy).build_unchecked()?;
    let report =
        gate.generation(&[common.workspace(None)?])?.with_instance(|instance, policy| instance.test(policy))?;
    let listed = |problems: &[Problem]| {
        problems
            .iter()
            .map(|found| json!({"file": found.source, "line": found.line, "message": found.message}))
            .collect::<Value>()
    };
    for (kind, problems) in
        [("failed", &report.failures), ("warning", &report.warnings)].into_iter().filter(|_| !common.json)
    {
        for Problem { source, line, message } in problems {
            writeln!(io::stdout(), "{}: {kind}: {}", printable(&place(source, *line)), printable(message))?;
        }
    }
    let (failures, warnings) = (report.failures.len() as u64, report.warnings.len() as u64);
    let result = json!({"ok": failures == 0, "rules": report.rules, "examples": report.examples, "failures": listed(&report.failures), "warnings": listed(&report.warnings)});
    let (rules, examples) =
        (output::count(report.rules, "rule", "rules"), output::count(report.examples, "example", "examples"));
    conclude(
        common,
        &result,
        &format!("{rules}, {examples}: {failures} failed, {}.", output::count(warnings, "warning", "warnings")),
    )?;
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn import(file: &Path, common: &Common) -> Result<()> {
    let bytes = if file == Path::new("-") {
        files::read_up_to(io::stdin(), 4)
    } else {
        File::open(file).and_then(|file| files::read_up_to(file, 4))
    }?;
    let settings = text::utf8(&bytes).map_err(Error::Input)?;
    let imported = Gate::builder().build_unchecked()?.engine()?.instance()?.convert(settings)?;
    if common.json {
        return Ok(output::json(
            &mut io::stdout(),
            &json!({"policy": imported.policy, "left_out": imported.left_out}),
        )?);
    }
    io::stdout().write_all(imported.policy.as_bytes())?;
    imported.left_out.iter().for_each(|entry| output::note(&printable(entry)));
    Ok(())
}

fn trust(revoke: bool, common: &Common) -> Result<()> {
    let workspace = common.workspace(None)?;
    let (root, store) = (Path::new(&workspace), Store::open(Places::find()));
    let path = root.join(PROJECT_FILE);
    let mut digest = None;
    if !revoke {
        digest = Some(read_policy(&path, files::open_ambient(&path).map_err(Error::file(&path))?.0)?.1);
    }
    let gate = digest.is_some().then(|| Gate::builder().build_unchecked()).transpose()?;
    store.set_trust(root, digest.as_deref())?;
    // Only as a part of the user's layer does it show all its faults.
    if let Some(Err(error)) = gate.map(|gate| gate.generation(std::slice::from_ref(&workspace))) {
        store.set_trust(root, None)?;
        return Err(error.into());
    }
    let sentence = match revoke {
        true => format!("{} is not trusted now: only its asks and denies count.", path.display()),
        false => format!("Trusted {}, until it changes.", path.display()),
    };
    Ok(conclude(common, &json!({"file": path.to_string_lossy(), "trusted": !revoke, "sha256": digest}), &sentence)?)
}
