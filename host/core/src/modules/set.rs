//! One immutable set of an engine and rule modules.

use std::collections::BTreeMap;
use std::sync::Arc;

use wasmtime::component::Component;

use super::demands::Checked;
use super::store::{Index, ModuleStore, Version, in_force};
use crate::decision::{Cause, Decision, Verdict};
use crate::error::Error;
use crate::sandbox::{Engine, ModuleKind, Objection, Rule, Sandbox, why_stopped};
use crate::{text, wit};

const REASON_BYTES: usize = 2_000;

/// What to do about a module that has no code for this callgate and CPU.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MissingCode {
    #[default]
    Compile,
    /// A hook has no time to compile.
    Fail,
}

pub(crate) struct RuleModule {
    name: String,
    digest: String,
    rule: Rule,
}

pub(crate) struct ModuleSet {
    pub(crate) engine: Engine,
    /// The name of the engine, unless it is the built-in one.
    pub(crate) engine_name: Option<String>,
    /// In the order of their names.
    pub(crate) rules: Vec<RuleModule>,
    pub(crate) reads_spend: bool,
    /// Covers all that a policy can demand of them.
    pub(crate) description: String,
    pub(super) versions: Vec<(String, Version)>,
    pub(super) checked: Checked,
}

#[derive(Clone)]
pub(crate) struct Loader {
    pub(crate) store: ModuleStore,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) missing_code: MissingCode,
}

fn describe(versions: &[(String, Version)], checked: &Checked) -> String {
    format!("{checked:?} {}", serde_json::json!(versions))
}

impl Loader {
    pub(crate) fn load(&self, index: &Index, checked: Checked) -> Result<ModuleSet, Error> {
        let versions = in_force(index);
        let mut engine = None;
        let mut engine_name = None;
        let mut rules = Vec::new();
        for (name, Version { digest, kind, .. }) in &versions {
            let component = self.component(name, digest)?;
            let unfit = |error| Error::module(name, why_stopped(&error));
            match kind {
                // Only an edited index has two. The second would displace one that a policy requires.
                ModuleKind::Engine if let Some(first) = &engine_name => {
                    return Err(Error::module(name, format!("`{first}` is the engine already. Remove one of them")));
                }
                ModuleKind::Engine => {
                    engine = Some(Engine::new(&component, digest).map_err(unfit)?);
                    engine_name = Some(name.clone());
                }
                ModuleKind::Rule => {
                    let rule = Rule::new(&component).map_err(unfit)?;
                    rules.push(RuleModule { name: name.clone(), digest: digest.clone(), rule });
                }
            }
        }
        let engine = match engine {
            Some(engine) => engine,
            None => self.sandbox.built_in()?,
        };
        let reads_spend = versions.iter().any(|(_, version)| version.reads_spend);
        let description = describe(&versions, &checked);
        Ok(ModuleSet { engine, engine_name, rules, reads_spend, description, versions, checked })
    }

    fn component(&self, name: &str, digest: &str) -> Result<Component, Error> {
        if let Some(component) = self.store.code(&self.sandbox, digest)? {
            return Ok(component);
        }
        let wasm = self.store.wasm(digest)?;
        if self.missing_code == MissingCode::Fail && !self.sandbox.compiles_in_a_hook(&wasm) {
            return Err(Error::NotCompiled { name: name.into() });
        }
        // Many hooks can ask for this at once, and one compilation serves them all.
        let _lock = self.store.lock_compiling(digest);
        if let Some(component) = self.store.code(&self.sandbox, digest)? {
            return Ok(component);
        }
        let component = self.sandbox.compile(&wasm).map_err(|error| Error::module(name, why_stopped(&error)))?;
        let _ = self.store.put_code(&self.sandbox, digest, &component);
        Ok(component)
    }
}

impl ModuleSet {
    /// Whether it is what this index puts in force.
    pub(super) fn is_of(&self, index: &Index) -> bool {
        self.description == describe(&in_force(index), &Checked::All)
    }

    pub(crate) fn rule_digests(&self) -> BTreeMap<String, String> {
        self.rules.iter().map(|module| (module.name.clone(), module.digest.clone())).collect()
    }

    /// The strictest objection, and of equals the first by name. Its reason is the module's own text.
    pub(crate) fn judge(&self, call: &wit::Call, actions: &[wit::Action]) -> Result<Option<Decision>, Error> {
        let mut strictest = None::<Decision>;
        for RuleModule { name, rule, .. } in &self.rules {
            let stopped =
                |error| Error::module(name, format!("it stopped: {}", text::start(&why_stopped(&error), 500)));
            let (verdict, reason) = match rule.judge(call, actions).map_err(stopped)? {
                None => continue,
                Some(Objection::Ask(reason)) => (Verdict::Ask, reason),
                Some(Objection::Deny(reason)) => (Verdict::Deny, reason),
            };
            if reason.trim().is_empty() || reason.len() > REASON_BYTES {
                return Err(Error::module(name, "its reason is empty, or longer than 2,000 bytes"));
            }
            if strictest.as_ref().is_none_or(|held| verdict > held.verdict) {
                strictest = Some(Decision::new(verdict, Cause::Module, format!("module:{name}"), reason));
            }
        }
        Ok(strictest)
    }
}
