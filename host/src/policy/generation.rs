//! One immutable version of a workspace's policy, with the instances that have it loaded.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::compiled::Compiled;
use super::sources::{Found, Sources};
use crate::runtime::wit::{Layer, Machine, Needs};
use crate::runtime::{self, Answers, Instance, Loaded, Runtime};
use crate::store::Store;
use crate::{Error, text};

/// How long a generation is used before its files are looked at again.
const FRESH: Duration = Duration::from_secs(1);

pub(crate) struct Generation {
    /// Of the sources' layers and contents, so it is the same on every machine.
    pub(crate) digest: String,
    /// What the engine was told about paths when it loaded the policy.
    pub(crate) answers: Answers,
    /// The project policies that are not trusted.
    pub(crate) untrusted: Vec<String>,
    /// How much of a session's activity it looks at.
    pub(crate) needs: Needs,
    key: String,
    compiled: Compiled,
    machine: Machine,
    idle: Mutex<Vec<(Instance, Loaded)>>,
    made: Instant,
    /// When the files were last looked at, in milliseconds since `made`.
    checked: AtomicU64,
}

/// The policy's digest, and the name of its compiled form.
fn identify(found: &[Found]) -> (String, String) {
    let layer = |found: &Found| format!("{} {} {}\n", found.source.layer as u8, found.source.supplement, found.digest);
    let digest = text::sha256(found.iter().map(layer).collect::<String>());
    let names: Vec<&str> = found.iter().map(|found| found.source.name.as_str()).collect();
    let key = format!("policy-{}", &text::sha256(format!("{} {digest} {names:?}", runtime::DIGEST))[..40]);
    (digest, key)
}

impl Generation {
    /// The generation for the files as they are now, which is `held` if nothing has changed.
    pub(crate) fn current(
        held: Option<Arc<Self>>,
        sources: &Sources,
        workspace: &[String],
        store: &Store,
        runtime: &Runtime,
    ) -> Result<Arc<Self>, Error> {
        let mut found = sources.gather(workspace, store, false)?;
        let (mut digest, mut key) = identify(&found);
        let links_stand =
            |held: &Self| held.answers.iter().all(|answer| runtime::resolve(&answer.path).real == answer.real);
        if let Some(held) = held.filter(|held| held.key == key && links_stand(held)) {
            held.checked.store(held.age(), Ordering::Relaxed);
            return Ok(held);
        }
        let compiled = match store.cache().and_then(|cache| Compiled::cached(cache, &key)) {
            Some(compiled) => compiled,
            None => {
                found = sources.gather(workspace, store, true)?;
                (digest, key) = identify(&found);
                let compiled =
                    runtime.instance()?.compile(&found.iter().map(|found| found.source.clone()).collect::<Vec<_>>())?;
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
        let needs = instance.needs(loaded)?;
        let idle = Mutex::new(vec![(instance, loaded)]);
        Ok(Arc::new(Self {
            digest,
            answers,
            untrusted,
            needs,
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

    /// Lends an instance that has this policy loaded. After an error it is discarded.
    pub(crate) fn with_instance<T>(
        &self,
        runtime: &Runtime,
        work: impl FnOnce(&mut Instance, Loaded) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let (mut instance, loaded) = match spare {
            Some(spare) => spare,
            None => {
                let mut instance = runtime.instance()?;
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
