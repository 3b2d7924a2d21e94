//! Rule modules and replacement engines: which are in force, and what they say.

mod change;
pub(crate) mod fuzz;
mod inspect;
mod installed;
pub(crate) mod registry;
pub(crate) mod signing;
mod trial;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use self::change::{Candidate, MEBIBYTES};
pub use self::change::{Module, Swap};
pub(crate) use self::installed::Installed;
pub(crate) use self::signing::Signature;
use crate::error::cause;
use crate::gate::Shared;
use crate::runtime::{Objection, Rule, Runtime, wit};
use crate::store::modules::{Index, Version};
use crate::{Decision, Error, Verdict, text};

/// Why a hook cannot use a module after an upgrade, or on another kind of machine.
pub(crate) const NOT_COMPILED: &str =
    "it must be compiled again for this callgate and CPU, which has begun. Try again shortly";
const REASON_BYTES: usize = 2_000;

/// Which world a module has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ModuleKind {
    /// It can add asks and denies.
    Rule,
    /// It takes the place of the built-in engine.
    Engine,
}

/// One immutable set of an engine and rule modules.
pub(crate) struct Modules {
    pub(crate) engine: Runtime,
    /// By name, each with its digest.
    pub(crate) rules: Vec<(String, String, Rule)>,
    pub(crate) reads_spend: bool,
    /// Covers all that a policy can demand of them.
    pub(crate) key: String,
    versions: Vec<(String, Version)>,
    /// One module is being added, and others that are required may follow.
    is_partial: bool,
}

fn in_force(index: &Index) -> Vec<(String, Version)> {
    index.iter().filter_map(|(name, versions)| Some((name.clone(), versions.last()?.clone()))).collect()
}

impl Modules {
    fn load(shared: &Shared, index: &Index, held: Option<&Arc<Self>>, is_partial: bool) -> Result<Arc<Self>, Error> {
        let (Shared { store, sandbox, modules: installed, .. }, versions) = (shared, in_force(index));
        let described = format!("{is_partial} {}", serde_json::json!(versions));
        if let Some(held) = held.filter(|held| held.key.ends_with(&described)) {
            return Ok(held.clone());
        }
        let (mut engine, mut rules) = (None, Vec::new());
        for (name, Version { digest, kind, .. }) in &versions {
            let failed = |error: wasmtime::Error| Error::module(name, cause(&error));
            let component = match store.within("modules", |folder| Ok(sandbox.compiled(folder, digest)))? {
                Some(component) => component,
                None if !installed.may_compile => {
                    return Err(store.module_bytes(digest).err().unwrap_or_else(|| Error::module(name, NOT_COMPILED)));
                }
                None => store.within("modules", |folder| {
                    // Many hooks can ask for this at once, and one compilation serves them all.
                    let _lock = crate::store::files::lock(folder, &format!("{digest}.lock"), Duration::from_secs(120));
                    let compile = || {
                        let component = sandbox.compile(&store.module_bytes(digest)?).map_err(failed)?;
                        let _ = sandbox.keep(folder, digest, &component);
                        Ok(component)
                    };
                    Ok(sandbox.compiled(folder, digest).map_or_else(compile, Ok::<_, Error>))
                })??,
            };
            match kind {
                ModuleKind::Engine => engine = Some(Runtime::new(&component, digest).map_err(failed)?),
                ModuleKind::Rule => rules.push((name.clone(), digest.clone(), Rule::new(&component).map_err(failed)?)),
            }
        }
        let engine = engine.map_or_else(|| sandbox.built_in(store), Ok)?;
        let (key, reads_spend) =
            (format!("{} {described}", engine.digest), versions.iter().any(|(_, version)| version.reads_spend));
        Ok(Arc::new(Self { engine, rules, reads_spend, key, versions, is_partial }))
    }

    pub(crate) fn digests(&self) -> BTreeMap<String, String> {
        self.rules.iter().map(|(name, digest, _)| (name.clone(), digest.clone())).collect()
    }

    /// Checks the modules against each policy's `[modules]`.
    pub(crate) fn meet(&self, demands: &[wit::Demand]) -> Result<(), Error> {
        for wit::Demand { source, trusted_keys, required } in demands {
            if let Some(name) =
                required.iter().find(|name| !self.is_partial && self.versions.iter().all(|(known, _)| known != *name))
            {
                return Err(Error::module(name, format!("{source} requires it. Add it with `callgate module add`")));
            }
            for (name, Version { digest, signature, .. }) in self.versions.iter().filter(|_| !trusted_keys.is_empty()) {
                if !signature
                    .as_ref()
                    .is_some_and(|signature| trusted_keys.contains(&signature.key) && signature.covers(digest))
                {
                    return Err(Error::module(name, format!("it is not signed by a key that {source} trusts")));
                }
            }
        }
        Ok(())
    }

    /// The strictest objection, and of equals the first by name. Its reason is the module's own text.
    pub(crate) fn judge(&self, call: &wit::Call, actions: &[wit::Action]) -> Result<Option<Decision>, Error> {
        let mut strictest = None::<Decision>;
        for (name, _, rule) in &self.rules {
            let (verdict, reason) = match rule.judge(call, actions) {
                Ok(None) => continue,
                Ok(Some(Objection::Ask(reason))) => (Verdict::Ask, reason),
                Ok(Some(Objection::Deny(reason))) => (Verdict::Deny, reason),
                Err(error) => {
                    return Err(Error::module(name, format!("it stopped: {}", text::start(&cause(&error), 500))));
                }
            };
            if reason.trim().is_empty() || reason.len() > REASON_BYTES {
                return Err(Error::module(name, "its reason is empty, or longer than 2,000 bytes"));
            }
            if strictest.as_ref().is_none_or(|held| verdict > held.verdict) {
                strictest = Some(Decision::new(verdict, format!("module:{name}"), reason));
            }
        }
        Ok(strictest)
    }
}
