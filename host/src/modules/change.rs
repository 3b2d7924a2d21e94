//! Adds, rolls back and removes modules. Each change is tried before the one switch that makes it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{ModuleKind, Signature, inspect};
use crate::replay::Comparison;
use crate::store::files;
use crate::store::modules::{Index, Version};
use crate::{Error, Gate, approvals, text};

pub(crate) const MEBIBYTES: usize = 64;
const NAMES: usize = 32;
/// The versions that are kept under one name.
const HISTORY: usize = 10;

/// A module that is in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Module {
    /// The name that it was added under.
    pub name: String,
    /// Its world.
    pub kind: ModuleKind,
    /// The SHA-256 of its file.
    pub digest: String,
    /// The key that signed it.
    pub signed_by: Option<String>,
    /// The digests that it can be rolled back to, the latest first.
    pub earlier: Vec<String>,
}

/// A module that was added. As JSON it also has `trial`, with each verdict that changes.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Swap {
    /// What is now in force.
    #[serde(flatten)]
    pub module: Module,
    pub(crate) trial: Comparison,
}

/// A module that is to be added.
#[derive(Default)]
pub(crate) struct Candidate<'a> {
    pub(crate) name: &'a str,
    pub(crate) wasm: &'a [u8],
    pub(crate) signature: Option<Signature>,
    pub(crate) reads_spend: bool,
    /// Whose project policy's examples it is tried on.
    pub(crate) workspace: Vec<String>,
    pub(crate) is_dry_run: bool,
}

fn describe(name: &str, versions: &[Version]) -> Option<Module> {
    let (last, earlier) = versions.split_last()?;
    Some(Module {
        name: name.into(),
        kind: last.kind,
        digest: last.digest.clone(),
        signed_by: last.signature.as_ref().map(|signature| signature.key.clone()),
        earlier: earlier.iter().rev().map(|version| version.digest.clone()).collect(),
    })
}

fn check_name(name: &str) -> Result<(), Error> {
    if text::is_name(name) { Ok(()) } else { Err(Error::module(text::start(name, 64), text::NAME_RULE)) }
}

impl Gate {
    /// The modules that are in force.
    ///
    /// # Errors
    /// When their index cannot be read.
    pub fn modules(&self) -> Result<Vec<Module>, Error> {
        Ok(self.0.store.module_index()?.iter().filter_map(|(name, versions)| describe(name, versions)).collect())
    }

    /// Checks, compiles and tries a rule module or an engine, and then puts it in force under `name`, for
    /// every gate with this state folder. `signature` is the file that `callgate module sign` wrote.
    ///
    /// # Errors
    /// When the module is refused. What was in force then stays so.
    pub fn add_module(&self, name: &str, wasm: &[u8], signature: Option<&[u8]>) -> Result<Swap, Error> {
        let signature = signature.map(Signature::parse).transpose().map_err(|why| Error::module(name, why))?;
        self.add(Candidate { name, wasm, signature, ..Candidate::default() })
    }

    /// Puts the version before back in force, and gives it.
    ///
    /// # Errors
    /// When there is none, or the policy does not trust it.
    pub fn rollback_module(&self, name: &str) -> Result<Module, Error> {
        let earlier = |versions: &mut Vec<Version>| versions.pop().and_then(|_| describe(name, versions));
        self.take_back(name, "rolled back", |versions| {
            earlier(versions).ok_or("it has no earlier version. To stop using it, remove it")
        })
    }

    /// Stops using a module, forgets its earlier versions, and gives what was in force.
    ///
    /// # Errors
    /// When there is no such module, or the policy requires it.
    pub fn remove_module(&self, name: &str) -> Result<Module, Error> {
        self.take_back(name, "removed", |versions| describe(name, &std::mem::take(versions)).ok_or("there is none"))
    }

    fn take_back(
        &self,
        name: &str,
        status: &str,
        change: impl FnOnce(&mut Vec<Version>) -> Result<Module, &'static str>,
    ) -> Result<Module, Error> {
        check_name(name)?;
        let _lock = self.0.store.lock_modules()?;
        let mut index = self.0.store.module_index()?;
        let versions = index.get_mut(name).ok_or("there is none by that name. See: callgate module list");
        let module = versions.and_then(change).map_err(|why| Error::module(name, why))?;
        index.retain(|_, versions| !versions.is_empty());
        // A gate that is broken already must not keep anyone from mending it.
        if let Err(error) = self.trying(&index, false).and_then(|gate| gate.generation(&[]))
            && self.generation(&[]).is_ok()
        {
            return Err(error);
        }
        self.switch(&index, &[(&module, status)]).map(|()| module)
    }

    fn switch(&self, index: &Index, changes: &[(&Module, &str)]) -> Result<(), Error> {
        self.0.store.switch_modules(index)?;
        self.0.modules.expire();
        // The change is made, and each decision names its modules in any case.
        for (Module { name, digest, .. }, status) in changes {
            let _ = self.0.store.append(
                "module",
                &json!({"name": name, "status": status, "digest": digest, "by": approvals::this_user()}),
            );
        }
        let _ = self.0.store.sweep_modules();
        Ok(())
    }

    /// Adds and removes several in one switch, if the policy loads with the result. `before` comes just before it.
    pub(crate) fn replace_modules(
        &self,
        added: &[Candidate],
        removed: &[String],
        before: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _lock = self.0.store.lock_modules()?;
        let mut index = self.0.store.module_index()?;
        let mut changes: Vec<_> =
            removed.iter().filter_map(|name| Some((describe(name, &index.remove(name)?)?, "removed"))).collect();
        for candidate in added {
            check_name(candidate.name)?;
            changes.push((self.enter(&mut index, candidate)?, "added"));
        }
        let next = self.trying(&index, false)?;
        next.generation(&[])?;
        added.first().map(|candidate| self.compare(&next, candidate)).transpose()?;
        before()?;
        if changes.is_empty() {
            Ok(())
        } else {
            self.switch(&index, &changes.iter().map(|(module, status)| (module, *status)).collect::<Vec<_>>())
        }
    }

    /// Stores a module and its code, to be swept away unless the index comes to name it.
    pub(super) fn stage(&self, candidate: &Candidate) -> Result<Version, Error> {
        let (Candidate { name, wasm, signature, reads_spend, .. }, store) = (candidate, &self.0.store);
        let (digest, refused) = (text::sha256(wasm), |why| Error::module(name, why));
        if signature.as_ref().is_some_and(|signature| !signature.covers(&digest)) {
            return Err(refused("its signature is not of this file".into()));
        }
        let known = store.within("modules", |folder| Ok(self.0.sandbox.compiled(folder, &digest)))?;
        let kind = match known.filter(|_| store.module_bytes(&digest).is_ok()) {
            Some(component) => inspect::kind(&component).map_err(refused)?,
            None => {
                let (component, kind) = inspect::compile(&self.0.sandbox, wasm).map_err(refused)?;
                store.within("modules", |folder| {
                    files::replace_durably(folder, &format!("{digest}.wasm"), wasm)?;
                    self.0.sandbox.keep(folder, &digest, &component)
                })?;
                kind
            }
        };
        Ok(Version {
            digest,
            kind,
            added_at: Timestamp::now(),
            signature: signature.clone(),
            reads_spend: *reads_spend,
        })
    }

    pub(crate) fn add(&self, candidate: Candidate) -> Result<Swap, Error> {
        check_name(candidate.name)?;
        let _lock = self.0.store.lock_modules()?;
        let added = self.add_locked(&candidate);
        let _ = self.0.store.sweep_modules();
        added
    }

    /// Stages a module, and makes it the last version of its name in `index`.
    fn enter(&self, index: &mut Index, candidate: &Candidate) -> Result<Module, Error> {
        let (name, version) = (candidate.name, self.stage(candidate)?);
        for (other, known) in super::in_force(index) {
            if other == name && known.kind != version.kind {
                return Err(Error::module(name, "that name has a module of the other world. Remove it first"));
            } else if other != name && (known.kind, version.kind) == (ModuleKind::Engine, ModuleKind::Engine) {
                return Err(Error::module(
                    name,
                    format!("`{other}` is the engine already. Add it under that name, or remove that one"),
                ));
            }
        }
        let versions = index.entry(name.into()).or_default();
        versions.retain(|known| known.digest != version.digest);
        versions.drain(..versions.len().saturating_sub(HISTORY - 1));
        versions.push(version);
        let module = describe(name, versions);
        module
            .filter(|_| index.len() <= NAMES)
            .ok_or_else(|| Error::module(name, "32 modules are in force, and no more are taken"))
    }

    fn add_locked(&self, candidate: &Candidate) -> Result<Swap, Error> {
        let mut index = self.0.store.module_index()?;
        let module = self.enter(&mut index, candidate)?;
        let trial = self.compare(&self.trying(&index, true)?, candidate)?;
        if !candidate.is_dry_run {
            self.switch(&index, &[(&module, "added")])?;
        }
        Ok(Swap { module, trial })
    }
}
