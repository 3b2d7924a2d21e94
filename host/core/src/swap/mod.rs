//! Adds, rolls back and removes modules. Each change is tried before the one switch that makes it.

mod dice;
mod fuzz;
mod isolated;
mod module;
mod trial;

use jiff::Timestamp;

pub use self::fuzz::{FuzzFinding, Fuzzed};
pub use self::isolated::{Isolated, Judged};
pub use self::module::{Candidate, Module, Swap};
use self::trial::Trial;
use crate::answer::this_user;
use crate::entry::{Event, SwapStatus, Swapped};
use crate::error::Error;
use crate::ledger::Ledger;
use crate::modules::{Checked, Index, ModuleStore, Version, in_force};
use crate::policy::Policies;
use crate::sandbox::{self, ModuleKind};
use crate::state::State;
use crate::text;

const NAMES: usize = 32;
/// The versions that are kept under one name.
const HISTORY: usize = 10;

/// Changes the modules of every gate with this state folder.
#[derive(Clone)]
pub struct Swapper {
    policies: Policies,
    store: ModuleStore,
    ledger: Ledger,
}

fn check_name(name: &str) -> Result<(), Error> {
    if text::is_name(name) { Ok(()) } else { Err(Error::module(text::start(name, 64), text::NAME_RULE)) }
}

impl Swapper {
    pub(crate) fn new(state: &State, policies: Policies) -> Self {
        Self { policies, store: ModuleStore::new(state), ledger: Ledger::new(state) }
    }

    /// One that tries modules under `text` as the server's policy, which may trust new keys.
    pub fn serving(&self, text: &str) -> Self {
        Self { policies: self.policies.serving(text), ..self.clone() }
    }

    /// The modules that are in force.
    pub fn list(&self) -> Result<Vec<Module>, Error> {
        Ok(self.store.index()?.iter().filter_map(|(name, versions)| Module::of(name, versions)).collect())
    }

    pub fn add(&self, candidate: &Candidate) -> Result<Swap, Error> {
        check_name(candidate.name)?;
        let _lock = self.store.lock()?;
        let added = self.add_locked(candidate);
        let _ = self.store.sweep();
        added
    }

    fn add_locked(&self, candidate: &Candidate) -> Result<Swap, Error> {
        let mut index = self.store.index()?;
        let module = self.enter(&mut index, candidate)?;
        let next = self.policies.trying(&index, Checked::Only(candidate.name.into()))?;
        let trial = Trial { present: &self.policies, next: &next, candidate }.run(&self.ledger)?;
        if !candidate.is_dry_run {
            self.switch(&index, &[(module.clone(), SwapStatus::Added)])?;
        }
        Ok(Swap { module, trial })
    }

    /// The policies as they would be with a module added. Nothing is switched.
    pub fn trying(&self, candidate: &Candidate) -> Result<Policies, Error> {
        check_name(candidate.name)?;
        let _lock = self.store.lock()?;
        let mut index = self.store.index()?;
        let tried = self
            .enter(&mut index, candidate)
            .and_then(|_| self.policies.trying(&index, Checked::Only(candidate.name.into())));
        let _ = self.store.sweep();
        tried
    }

    /// Puts the version before back in force, and gives it.
    pub fn rollback(&self, name: &str) -> Result<Module, Error> {
        self.take_back(name, SwapStatus::RolledBack, |versions| {
            versions.pop();
            Module::of(name, versions).ok_or("it has no earlier version. To stop using it, remove it")
        })
    }

    /// Forgets every version under a name, and gives the one that was in force.
    pub fn remove(&self, name: &str) -> Result<Module, Error> {
        self.take_back(name, SwapStatus::Removed, |versions| {
            Module::of(name, &std::mem::take(versions)).ok_or("there is none")
        })
    }

    fn take_back(
        &self,
        name: &str,
        status: SwapStatus,
        change: impl FnOnce(&mut Vec<Version>) -> Result<Module, &'static str>,
    ) -> Result<Module, Error> {
        check_name(name)?;
        let _lock = self.store.lock()?;
        let mut index = self.store.index()?;
        let versions = index.get_mut(name).ok_or("there is none by that name. See: callgate module list");
        let module = versions.and_then(change).map_err(|why| Error::module(name, why))?;
        index.retain(|_, versions| !versions.is_empty());
        // A gate that is broken already must not keep anyone from mending it.
        if let Err(error) = self.policies.trying(&index, Checked::All).and_then(|next| next.current(&[]))
            && self.policies.current(&[]).is_ok()
        {
            return Err(error);
        }
        self.switch(&index, &[(module.clone(), status)])?;
        Ok(module)
    }

    /// Adds and removes several in one switch, if the policy loads with the result. `before` comes just before it.
    pub fn replace(
        &self,
        added: &[Candidate],
        removed: &[String],
        before: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _lock = self.store.lock()?;
        let mut index = self.store.index()?;
        let mut changes = Vec::new();
        for name in removed {
            if let Some(module) = index.remove(name).and_then(|versions| Module::of(name, &versions)) {
                changes.push((module, SwapStatus::Removed));
            }
        }
        for candidate in added {
            check_name(candidate.name)?;
            changes.push((self.enter(&mut index, candidate)?, SwapStatus::Added));
        }
        let next = self.policies.trying(&index, Checked::All)?;
        next.current(&[])?;
        if let Some(candidate) = added.first() {
            Trial { present: &self.policies, next: &next, candidate }.run(&self.ledger)?;
        }
        before()?;
        if changes.is_empty() { Ok(()) } else { self.switch(&index, &changes) }
    }

    /// Tries a module on generated calls, without putting it in force.
    pub fn fuzz(&self, wasm: &[u8], calls: u64, seed: u64) -> Result<Fuzzed, Error> {
        let tried = self.aside("fuzzed", wasm, |index| self.policies.trying(index, Checked::Nothing))?;
        let plain = self.policies.trying(&Index::new(), Checked::Nothing)?;
        fuzz::run(&tried, &plain, calls, seed)
    }

    /// Loads a rule module by itself, without putting it in force. `name` is for errors.
    pub fn isolate(&self, name: &str, wasm: &[u8]) -> Result<Isolated, Error> {
        let modules = self.aside(name, wasm, |index| self.policies.loader().load(index, Checked::Nothing))?;
        if modules.rules.is_empty() {
            return Err(Error::module(name, "it is an engine. Try it with `callgate module add --dry-run`"));
        }
        Isolated::new(modules)
    }

    /// Has `load` take an index with this module alone. Its code is kept, so that adding it compiles nothing.
    fn aside<T>(&self, name: &str, wasm: &[u8], load: impl FnOnce(&Index) -> Result<T, Error>) -> Result<T, Error> {
        let _lock = self.store.lock()?;
        let loaded = self.stage(&Candidate { name, wasm, ..Candidate::default() }).and_then(|version| {
            self.store.keep_tried(&version.digest)?;
            load(&Index::from([(name.into(), vec![version])]))
        });
        let _ = self.store.sweep();
        loaded
    }

    fn switch(&self, index: &Index, changes: &[(Module, SwapStatus)]) -> Result<(), Error> {
        self.store.switch(index)?;
        self.policies.forget_modules();
        for (Module { name, digest, .. }, status) in changes {
            let swapped = Swapped { name: name.clone(), status: *status, digest: digest.clone(), by: this_user() };
            // The change is made, and each decision names its modules in any case.
            let _ = self.ledger.append(&Event::Module(swapped));
        }
        let _ = self.store.sweep();
        Ok(())
    }

    /// Stages a module, and makes it the last version of its name in `index`.
    fn enter(&self, index: &mut Index, candidate: &Candidate) -> Result<Module, Error> {
        let name = candidate.name;
        let version = self.stage(candidate)?;
        for (other, known) in in_force(index) {
            if other == name && known.kind != version.kind {
                return Err(Error::module(name, "that name has a module of the other world. Remove it first"));
            }
            if other != name && known.kind == ModuleKind::Engine && version.kind == ModuleKind::Engine {
                let why = format!("`{other}` is the engine already. Add it under that name, or remove that one");
                return Err(Error::module(name, why));
            }
        }
        let versions = index.entry(name.into()).or_default();
        versions.retain(|known| known.digest != version.digest);
        versions.drain(..versions.len().saturating_sub(HISTORY - 1));
        versions.push(version);
        match Module::of(name, versions) {
            Some(module) if index.len() <= NAMES => Ok(module),
            _ => Err(Error::module(name, "32 modules are in force, and no more are taken")),
        }
    }

    /// Stores a module and its code, to be swept away unless the index comes to name it.
    fn stage(&self, candidate: &Candidate) -> Result<Version, Error> {
        let Candidate { name, wasm, signature, reads_spend, .. } = candidate;
        let digest = text::sha256(wasm);
        let refused = |why: String| Error::module(name, why);
        if let Some(signature) = signature {
            signature.check(name, &digest)?;
        }
        let sandbox = self.policies.sandbox();
        let kind = match self.store.code(sandbox, &digest)? {
            Some(component) if self.store.wasm(&digest).is_ok() => sandbox::kind_of(&component).map_err(refused)?,
            _ => {
                let inspected = sandbox.inspect(wasm).map_err(refused)?;
                self.store.put_wasm(&digest, wasm)?;
                self.store.put_code(sandbox, &digest, &inspected.component)?;
                inspected.kind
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
}
