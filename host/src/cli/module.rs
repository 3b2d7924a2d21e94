//! `callgate module`.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::output::{self, conclude};
use super::{Common, table};
use crate::modules::registry::Registry;
use crate::modules::signing::Key;
use crate::modules::{Candidate, MEBIBYTES, ModuleKind, Signature};
use crate::store::files;
use crate::text::{self, printable};
use crate::{Error, Gate};

#[derive(clap::Subcommand)]
pub(super) enum Module {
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
    /// HOST/NAME:TAG, or HOST/NAME@sha256:DIGEST. CALLGATE_REGISTRY_USER and _PASSWORD give a login
    reference: String,
    /// Do without TLS, as on loopback
    #[arg(long)]
    plain_http: bool,
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    files::read_named(path, MEBIBYTES)
}

fn signature_of(module: &Path) -> Result<Option<Signature>> {
    let path = module.with_added_extension("sig");
    let bytes = files::read_ambient(&path, 1).map_err(Error::file(&path))?;
    bytes.map(|bytes| Signature::parse(&bytes)).transpose().map_err(|why| anyhow!("{}: {why}", path.display()))
}

fn save_signature(module: &Path, signature: &Signature) -> Result<PathBuf, Error> {
    let path = module.with_added_extension("sig");
    std::fs::write(&path, format!("{}\n", json!(signature))).map_err(Error::file(&path)).map(|()| path)
}

fn short(digest: &str) -> &str {
    text::start(digest, 12)
}

impl Adding {
    fn add(&self, gate: &Gate, name: &str, wasm: &[u8], signature: Option<Signature>, common: &Common) -> Result<()> {
        let workspace = vec![common.workspace(None)?];
        let swap = gate.add(Candidate {
            name,
            wasm,
            signature,
            reads_spend: self.with_spend,
            workspace,
            is_dry_run: self.dry_run,
        })?;
        if !common.json {
            swap.trial.write(&mut io::stdout())?;
        }
        let state = if self.dry_run { "passes. Nothing was switched" } else { "is in force" };
        Ok(conclude(common, &swap, &format!("Module {name} ({}) {state}.", short(&swap.module.digest)))?)
    }
}

impl Module {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let gate = common.builder().build_unchecked()?;
        match self {
            Self::Add { file, name, how } => {
                let name = name.unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into());
                how.add(&gate, &name, &read(&file)?, signature_of(&file)?, common)?;
            }
            Self::List => list(&gate, common)?,
            Self::Rollback { name } => {
                let module = gate.rollback_module(&name)?;
                conclude(common, &module, &format!("Module {name} is back at {}.", short(&module.digest)))?;
            }
            Self::Remove { name } => {
                conclude(common, &gate.remove_module(&name)?, &format!("Module {name} is removed."))?
            }
            Self::Keygen { file } => {
                let pem = Key::generate().map_err(|error| anyhow!("{error}"))?;
                let created = File::options().write(true).create_new(true).mode(0o600).open(&file);
                created.and_then(|mut out| out.write_all(pem.as_bytes())).map_err(Error::file(&file))?;
                let key = Key::parse(pem.as_bytes()).map_err(|why| anyhow!(why))?.public();
                conclude(common, &json!({"key": key}), &key)?;
            }
            Self::Sign { file, key } => {
                let signature =
                    Key::parse(&read(&key)?).map_err(|why| anyhow!("{}: {why}", key.display()))?.sign(&read(&file)?);
                let path = save_signature(&file, &signature)?;
                conclude(common, &signature, &format!("Wrote {}, signed by {}", path.display(), signature.key))?;
            }
            Self::Push { file, place } => {
                let pushed = Registry::new(&place.reference, place.plain_http)?.push(
                    &gate,
                    read(&file)?,
                    signature_of(&file)?.as_ref(),
                );
                let reference = pushed.with_context(|| format!("cannot push {}", file.display()))?;
                conclude(common, &json!({"reference": reference}), &format!("Pushed {reference}"))?;
            }
            Self::Pull { place, name, output, how } => {
                let pulled = Registry::new(&place.reference, place.plain_http)?.pull();
                let (wasm, signature) = pulled.with_context(|| format!("cannot pull {}", place.reference))?;
                if let Some(path) = &output {
                    std::fs::write(path, &wasm).map_err(Error::file(path))?;
                    signature.as_ref().map(|signature| save_signature(path, signature)).transpose()?;
                }
                match name {
                    Some(name) => how.add(&gate, &name, &wasm, signature, common)?,
                    None => conclude(
                        common,
                        &json!({"digest": text::sha256(&wasm)}),
                        &format!("Saved {}.", output.unwrap_or_default().display()),
                    )?,
                }
            }
            Self::Fuzz { file, calls, seed } => return fuzz(&gate, &file, calls, seed, common),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(gate: &Gate, common: &Common) -> Result<()> {
    let modules = gate.modules()?;
    if common.json || modules.is_empty() {
        return Ok(conclude(common, &modules, "No module is in force.")?);
    }
    let row = |module: &crate::Module| {
        let (kind, key) = (
            if module.kind == ModuleKind::Rule { "rule" } else { "engine" },
            module.signed_by.as_deref().unwrap_or("-"),
        );
        [&module.name, kind, short(&module.digest), &module.earlier.len().to_string(), key]
            .map(|cell| printable(cell).into())
            .into()
    };
    let heading = ["Name", "World", "Digest", "Earlier", "Signed by"].map(String::from).into();
    Ok(table::write(
        &mut io::stdout(),
        &std::iter::once(heading).chain(modules.iter().map(row)).collect::<Vec<_>>(),
        3..4,
    )?)
}

fn fuzz(gate: &Gate, file: &Path, calls: u64, seed: u64, common: &Common) -> Result<ExitCode> {
    let fuzzed = gate.fuzz(&read(file)?, calls, seed)?;
    for finding in fuzzed.findings.iter().filter(|_| !common.json) {
        writeln!(io::stdout(), "{}", printable(text::start(&finding.to_string(), 1_000)))?;
    }
    let problems = output::count(fuzzed.findings.len() as u64, "problem", "problems");
    conclude(
        common,
        &fuzzed,
        &format!("{} calls: {problems}, and {} verdicts changed.", fuzzed.calls, fuzzed.changed),
    )?;
    Ok(if fuzzed.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
