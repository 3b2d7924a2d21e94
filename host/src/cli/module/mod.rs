//! `callgate module`.

mod new;
mod test;

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_core::Gate;
use callgate_core::modules::Release;
use callgate_core::sandbox::ModuleKind;
use callgate_core::swap::Candidate;
use callgate_core::text::{self, printable};
use callgate_registry::{ModuleFile, Registry, Signed, Transport};
use serde_json::json;

use super::output::{self, conclude};
use super::{Common, replay, table};

#[derive(clap::Subcommand)]
pub(super) enum Module {
    /// Start a rule module: a folder with its source, the WIT, a build script and example cases
    New(new::New),
    /// Run a rule module on its cases. It exits with 1 if any fails, or if there are none
    Test(test::Test),
    /// Check and try a rule module or an engine, and then put it in force. FILE.sig is its signature
    Add {
        file: PathBuf,
        /// Adding under a name that is in use swaps that module [default: the file's name]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        how: Adding,
    },
    /// List the modules that are in force
    List,
    /// Put a module's previous version back in force
    Rollback { name: String },
    /// Stop using a module
    Remove { name: String },
    /// Write a new private key for signing, and print its public key
    Keygen { file: PathBuf },
    /// Write FILE.sig
    Sign {
        file: PathBuf,
        /// An Ed25519 private key in PEM
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// Sign a name and this version too, so that a policy can set a minimum. Raise it with each release
        #[arg(long, value_name = "NUMBER", value_parser = version)]
        version: Option<NonZeroU32>,
        /// The only name that it can then be added under [default: the file's name]
        #[arg(long, requires = "version")]
        name: Option<String>,
    },
    /// Send a module, with FILE.sig if there is one, to an OCI registry
    Push {
        file: PathBuf,
        #[command(flatten)]
        place: Place,
    },
    /// Fetch a module from an OCI registry, to add it or to save it
    Pull {
        #[command(flatten)]
        place: Place,
        /// Add it under this name
        #[arg(long, required_unless_present = "output")]
        name: Option<String>,
        /// Save it here, with its signature beside it
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        how: Adding,
    },
    /// Try a module on generated calls. It exits with 1 if the module fails on any
    Fuzz {
        file: PathBuf,
        #[arg(long, value_name = "COUNT", default_value_t = 5_000)]
        calls: u64,
        /// The same seed gives the same calls
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

#[derive(clap::Args)]
pub(super) struct Adding {
    /// Show what would change, and switch nothing
    #[arg(long)]
    dry_run: bool,
    /// Tell the module what each session has spent and has left to do, even with no budget
    #[arg(long)]
    with_spend: bool,
}

#[derive(clap::Args)]
pub(super) struct Place {
    /// HOST/NAME:TAG, or HOST/NAME@sha256:DIGEST. The login is Docker's, or CALLGATE_REGISTRY_USER and _PASSWORD
    reference: String,
    /// Do without TLS, as on loopback
    #[arg(long)]
    plain_http: bool,
}

impl Module {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let gate = common.gate()?;
        match self {
            Self::New(new) => new.run(common)?,
            Self::Test(test) => return test.run(&gate, common),
            Self::Add { file, name, how } => {
                let name = name.unwrap_or_else(|| name_of(&file));
                how.add(&gate, &name, ModuleFile::read(&file)?, common)?;
            }
            Self::List => list(&gate, common)?,
            Self::Rollback { name } => {
                let module = gate.swapper().rollback(&name)?;
                conclude(common, &module, &format!("Module {name} is back at {}.", short(&module.digest)))?;
                note_if_closed(&gate, common)?;
            }
            Self::Remove { name } => {
                let module = gate.swapper().remove(&name)?;
                conclude(common, &module, &format!("Module {name} is removed."))?;
                note_if_closed(&gate, common)?;
            }
            Self::Keygen { file } => {
                let key = callgate_registry::create_key(&file)?;
                conclude(common, &json!({"key": key}), &key)?;
            }
            Self::Sign { file, key, version, name } => {
                let name = name.unwrap_or_else(|| name_of(&file));
                sign(&file, &key, version.map(|version| Release { name, version }), common)?;
            }
            Self::Push { file, place } => {
                let reference = place.push(&gate, &file)?;
                conclude(common, &json!({"reference": reference}), &format!("Pushed {reference}"))?;
            }
            Self::Pull { place, name, output, how } => {
                let module = place.pull()?;
                if let Some(path) = &output {
                    module.write(path)?;
                }
                if let Some(name) = name {
                    how.add(&gate, &name, module, common)?;
                } else if let Some(path) = output {
                    conclude(common, &json!({"digest": module.digest()}), &format!("Saved {}.", path.display()))?;
                }
            }
            Self::Fuzz { file, calls, seed } => return fuzz(&gate, &file, calls, seed, common),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Adding {
    fn add(&self, gate: &Gate, name: &str, module: ModuleFile, common: &Common) -> Result<()> {
        let swap = gate.swapper().add(&Candidate {
            name,
            wasm: &module.wasm,
            signature: module.signature,
            reads_spend: self.with_spend,
            workspace: vec![common.workspace(None)?],
            is_dry_run: self.dry_run,
        })?;
        if !common.json {
            replay::write_comparison(&swap.trial, &mut io::stdout())?;
        }
        let state = if self.dry_run { "passes. Nothing was switched" } else { "is in force" };
        conclude(common, &swap, &format!("Module {name} ({}) {state}.", short(&swap.module.digest)))?;
        if self.dry_run { Ok(()) } else { note_if_closed(gate, common) }
    }
}

impl Place {
    fn registry(&self) -> Result<Registry> {
        let transport = if self.plain_http { Transport::PlainHttp } else { Transport::TlsUnlessLoopback };
        Ok(Registry::new(&self.reference, transport)?)
    }

    fn push(&self, gate: &Gate, file: &Path) -> Result<String> {
        let registry = self.registry()?;
        let module = ModuleFile::read(file)?;
        registry.push(module, gate.policies().sandbox()).with_context(|| format!("cannot push {}", file.display()))
    }

    fn pull(&self) -> Result<ModuleFile> {
        self.registry()?.pull().with_context(|| format!("cannot pull {}", self.reference))
    }
}

/// It can take several changes to meet a policy's demands, and no call is served before the last.
fn note_if_closed(gate: &Gate, common: &Common) -> Result<()> {
    if let Err(error) = gate.policies().current(&[common.workspace(None)?]) {
        output::note(&printable(&format!("every call here is denied until this is mended: {error}")));
    }
    Ok(())
}

fn version(text: &str) -> Result<NonZeroU32, String> {
    text.parse().map_err(|_| format!("a version is a whole number from 1 to {}", u32::MAX))
}

/// The name of a module, unless one is given.
fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn sign(file: &Path, key: &Path, release: Option<Release>, common: &Common) -> Result<()> {
    let Signed { signature, path } = callgate_registry::sign(file, key, release)?;
    let subject = match &signature.module {
        Some(Release { name, version }) => format!("for version {version} of {name}"),
        None => "for any name and with no version".into(),
    };
    Ok(conclude(common, &signature, &format!("Wrote {} {subject}, signed by {}", path.display(), signature.key))?)
}

fn short(digest: &str) -> &str {
    text::start(digest, 12)
}

fn list(gate: &Gate, common: &Common) -> Result<()> {
    let modules = gate.swapper().list()?;
    if common.json || modules.is_empty() {
        return Ok(conclude(common, &modules, "No module is in force.")?);
    }
    let mut rows = vec![table::cells(["Name", "World", "Digest", "Earlier", "Version", "Signed by"])];
    for module in &modules {
        let world = if module.kind == ModuleKind::Rule { "rule" } else { "engine" };
        let earlier = module.earlier.len().to_string();
        let version = module.version.map_or("-".into(), |version| version.to_string());
        let key = module.signed_by.as_deref().unwrap_or("-");
        rows.push(table::cells([&module.name, world, short(&module.digest), &earlier, &version, key]));
    }
    Ok(table::write(&mut io::stdout(), &rows, 3..5)?)
}

fn fuzz(gate: &Gate, file: &Path, calls: u64, seed: u64, common: &Common) -> Result<ExitCode> {
    let fuzzed = gate.swapper().fuzz(&callgate_registry::read_wasm(file)?, calls, seed)?;
    if !common.json {
        for finding in &fuzzed.findings {
            let line = serde_json::to_string(finding)?;
            writeln!(io::stdout(), "{}", printable(text::start(&line, 1_000)))?;
        }
    }
    let problems = output::count(fuzzed.findings.len() as u64, "problem", "problems");
    let summary = format!("{} calls: {problems}, and {} verdicts changed.", fuzzed.calls, fuzzed.changed);
    conclude(common, &fuzzed, &summary)?;
    Ok(if fuzzed.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
