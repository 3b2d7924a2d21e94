//! One immutable version of a workspace's policy and the modules, with the instances that have it loaded.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::compiled::Compiled;
use super::sources::Found;
use crate::gate::Shared;
use crate::modules::Modules;
use crate::runtime::wit::{Call, Layer, Machine, Needs};
use crate::runtime::{self, Answers, Instance, Loaded};
use crate::{Decision, Error, Verdict, text};

/// How long a generation is used before its files are looked at again.
const FRESH: Duration = Duration::from_secs(1);

pub(crate) struct Ruled {
    pub(crate) decision: Decision,
    /// A rule module gave it.
    pub(crate) objected: bool,
    /// What the engine was told about paths, if that was to be kept.
    pub(crate) paths: Answers,
}

pub(crate) struct Generation {
    /// Of the sources' layers and contents, so it is the same on every machine.
    pub(crate) digest: String,
    /// What the engine was told about paths when it loaded the policy.
    pub(crate) answers: Answers,
    /// The project policies that are not trusted.
    pub(crate) untrusted: Vec<String>,
    /// How much of a session's activity it looks at.
    pub(crate) needs: Needs,
    pub(crate) modules: Arc<Modules>,
    key: String,
    compiled: Compiled,
    machine: Machine,
    idle: Mutex<Vec<(Instance, Loaded)>>,
    made: Instant,
    /// When the files were last looked at, in milliseconds since `made`.
    checked: AtomicU64,
}

/// The policy's digest, and the name of its compiled form.
fn identify(found: &[Found], modules: &Modules) -> (String, String) {
    let layer = |found: &Found| format!("{} {} {}\n", found.source.layer as u8, found.source.supplement, found.digest);
    let digest = text::sha256(found.iter().map(layer).collect::<String>());
    let names: Vec<&str> = found.iter().map(|found| found.source.name.as_str()).collect();
    let key = format!("policy-{}", &text::sha256(format!("{} {digest} {names:?}", modules.key))[..40]);
    (digest, key)
}

impl Generation {
    /// The generation for the files as they are now, which is `held` if nothing has changed.
    pub(crate) fn current(
        held: Option<Arc<Self>>,
        Shared { sources, store, sandbox, .. }: &Shared,
        workspace: &[String],
        modules: Arc<Modules>,
    ) -> Result<Arc<Self>, Error> {
        let runtime = &modules.engine;
        let mut found = sources.gather(workspace, store, false)?;
        let (mut digest, mut key) = identify(&found, &modules);
        let links_stand =
            |held: &Self| held.answers.iter().all(|answer| runtime::resolve(&answer.path).real == answer.real);
        if let Some(held) =
            held.filter(|held| held.key == key && Arc::ptr_eq(&held.modules, &modules) && links_stand(held))
        {
            held.checked.store(held.age(), Ordering::Relaxed);
            return Ok(held);
        }
        let compiled = match store.cache().and_then(|cache| Compiled::cached(cache, &key)) {
            Some(compiled) => compiled,
            None => {
                found = sources.gather(workspace, store, true)?;
                (digest, key) = identify(&found, &modules);
                let sources: Vec<_> = found.iter().map(|found| found.source.clone()).collect();
                // The key covers the modules and their signatures, so a cached policy has passed this.
                modules.meet(&sandbox.built_in(store)?.instance()?.demands(&sources)?)?;
                let compiled = runtime.instance()?.compile(&sources)?;
                Compiled::keep(compiled, store.cache(), &key)
            }
        };
        let machine = sources.machine(workspace, store);
        let mut instance = runtime.instance()?;
        instance.keep_answers();
        let loaded = instance.load(compiled.bytes(), &machine)?;
        let mut answers = instance.take_answers();
        // Loading asks only about links.
        answers.iter_mut().for_each(|answer| answer.folder = false);
        let untrusted = found
            .into_iter()
            .filter(|found| found.source.layer == Layer::Project)
            .map(|found| found.source.name)
            .collect();
        let needs = if modules.reads_spend { Needs::Everything } else { instance.needs(loaded)? };
        let idle = Mutex::new(vec![(instance, loaded)]);
        Ok(Arc::new(Self {
            digest,
            answers,
            untrusted,
            needs,
            modules,
            key,
            compiled,
            machine,
            idle,
            made: Instant::now(),
            checked: AtomicU64::new(0),
        }))
    }

    fn age(&self) -> u64 {
        self.made.elapsed().as_millis() as u64
    }

    pub(crate) fn is_fresh(&self) -> bool {
        Duration::from_millis(self.age().saturating_sub(self.checked.load(Ordering::Relaxed))) < FRESH
    }

    /// The stricter of the engine's decision and the modules'. `recorded` replaces today's links.
    pub(crate) fn decide(&self, call: &Call, recorded: Option<&Answers>, keeps_answers: bool) -> Result<Ruled, Error> {
        let (mut decision, actions, paths) = self.with_instance(|instance, policy| {
            instance.recall(recorded);
            if keeps_answers {
                instance.keep_answers();
            }
            let decision = Decision::published(instance.decide(policy, call)?);
            let is_open = decision.verdict < Verdict::Deny && !self.modules.rules.is_empty();
            let actions = is_open.then(|| instance.actions(policy, call)).transpose()?;
            instance.recall(None);
            Ok((decision, actions, instance.take_answers()))
        })?;
        let objection = actions.map(|actions| self.modules.judge(call, &actions)).transpose()?.flatten();
        let objected = objection.is_some();
        if let Some(objection) = objection {
            let mut reason = self.with_instance(|instance, _| instance.sanitize(&objection.reason))?;
            if objection.verdict == decision.verdict {
                reason = format!("{reason} {}", decision.reason);
            }
            let observed = decision.observed.filter(|observed| observed.verdict > objection.verdict);
            decision = Decision { reason, observed, ..objection };
        }
        Ok(Ruled { decision, objected, paths })
    }

    /// Lends an instance that has this policy loaded. After an error it is discarded.
    pub(crate) fn with_instance<T>(
        &self,
        work: impl FnOnce(&mut Instance, Loaded) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let (mut instance, loaded) = match spare {
            Some(spare) => spare,
            None => {
                let mut instance = self.modules.engine.instance()?;
                let loaded = instance.load(self.compiled.bytes(), &self.machine)?;
                (instance, loaded)
            }
        };
        let result = work(&mut instance, loaded)?;
        if instance.is_small() {
            idle().push((instance, loaded));
        }
        Ok(result)
    }
}
