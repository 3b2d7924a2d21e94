//! One immutable version of a workspace's policy and the modules, with the instances that have it loaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::sources::{Found, Sources, Wanted};
use crate::cache::Compiled;
use crate::decision::{Decision, Verdict};
use crate::error::Error;
use crate::modules::ModuleSet;
use crate::sandbox::{Instance, Loaded, LoadedPolicy, Pool, Sandbox};
use crate::stage::{Stage, Stages};
use crate::text;
use crate::wit::{self, Call, Layer, Machine, Needs};
use crate::workspace::Workspace;
use crate::world::{self, AddedFolders, Observations, View};

/// How long a generation is used before its files are looked at again.
const FRESH: Duration = Duration::from_secs(1);

pub(crate) struct Ruled {
    pub(crate) decision: Decision,
    /// What the engine was told, if the view was noting it.
    pub(crate) seen: Observations,
}

/// A source that is a part of the policy.
struct Included {
    layer: Layer,
    name: String,
    digest: String,
}

impl Included {
    fn of(found: &Found) -> Self {
        Self { layer: found.source.layer, name: found.source.name.clone(), digest: found.digest.clone() }
    }
}

pub struct Generation {
    pub workspace: Workspace,
    /// The project policies that are not trusted.
    pub untrusted: Vec<String>,
    /// How much of a session's activity it looks at.
    pub needs: Needs,
    /// Of the sources' layers and contents, so it is the same on every machine.
    pub(crate) digest: String,
    /// What the engine was told about paths when it loaded the policy.
    pub(crate) seen: Observations,
    pub(crate) modules: Arc<ModuleSet>,
    sources: Vec<Included>,
    cache_key: String,
    compiled: Compiled,
    machine: Machine,
    added_folders: Option<AddedFolders>,
    stages: Stages,
    idle: Pool,
    made: Instant,
    /// When the files were last looked at, in milliseconds since `made`.
    checked: AtomicU64,
}

fn digest(found: &[Found]) -> String {
    let line = |found: &Found| format!("{} {} {}\n", found.source.layer as u8, found.source.supplement, found.digest);
    text::sha256(found.iter().map(line).collect::<String>())
}

fn cache_key(found: &[Found], modules: &ModuleSet) -> String {
    let names: Vec<&str> = found.iter().map(|found| found.source.name.as_str()).collect();
    let inputs = format!("{} {} {} {names:?}", modules.engine.digest, modules.description, digest(found));
    format!("policy-{}", &text::sha256(inputs)[..40])
}

/// The cache's key covers the modules and their signatures, so a cached policy has passed these checks.
fn compile(found: &[Found], modules: &ModuleSet, sandbox: &Sandbox, stages: Stages) -> Result<Vec<u8>, Error> {
    let sources: Vec<_> = found.iter().map(|found| found.source.clone()).collect();
    let mut built_in = sandbox.built_in()?.instance()?;
    stages.enter(Stage::CompilingPolicy);
    modules.meet_demands(&sources, &mut built_in)?;
    let Some(name) = &modules.engine_name else { return built_in.compile(&sources) };
    match modules.engine.instance()?.compile(&sources) {
        // An engine refuses a whole policy for one word that it does not know.
        Err(Error::Policy { file, line, message }) if built_in.compile(&sources).is_ok() => {
            let message = format!(
                "this needs what the engine `{name}` lacks and callgate's own engine has. Update or remove that \
                module. It says: {message}"
            );
            Err(Error::Policy { file, line, message })
        }
        compiled => compiled,
    }
}

impl Generation {
    /// The generation for the files as they are now, which is `held` if nothing has changed.
    pub(super) fn current(
        held: Option<Arc<Self>>,
        sources: &Sources,
        sandbox: &Sandbox,
        roots: &[String],
        modules: Arc<ModuleSet>,
    ) -> Result<Arc<Self>, Error> {
        sources.stages.enter(Stage::FindingWorkspace);
        let workspace = Workspace::find(roots, &sources.surroundings.home)?;
        sources.stages.enter(Stage::ReadingPolicy);
        let mut found = sources.gather(&workspace, Wanted::Digests)?;
        let mut key = cache_key(&found, &modules);
        let files: Vec<_> = found.iter().filter_map(|found| found.file.as_deref()).collect();
        let machine = sources.surroundings.machine(&workspace, &files);
        let is_same = |held: &Arc<Self>| {
            held.cache_key == key && held.workspace == workspace && held.machine.gate == machine.gate
        };
        if let Some(held) = held.filter(|held| is_same(held) && held.links_stand()) {
            held.checked.store(held.age(), Ordering::Relaxed);
            return Ok(held);
        }
        let compiled = match sources.cache.get(&key) {
            Some(compiled) => compiled,
            None => {
                found = sources.gather(&workspace, Wanted::Texts)?;
                key = cache_key(&found, &modules);
                let bytes = compile(&found, &modules, sandbox, sources.stages)?;
                sources.cache.put(&key, &bytes);
                Compiled::Fresh(bytes)
            }
        };
        let mut instance = modules.engine.instance()?;
        let Loaded { policy, mut seen } = instance.load(compiled.bytes(), &machine, View::noting())?;
        // Loading asks only about links.
        for answer in &mut seen.paths {
            answer.folder = false;
        }
        let needs = if modules.reads_spend { Needs::Everything } else { instance.needs(policy)? };
        let idle = Pool::holding(instance, policy);
        let untrusted = found.iter().filter(|found| found.source.layer == Layer::Project);
        Ok(Arc::new(Self {
            added_folders: sources.surroundings.added_folders(&workspace),
            workspace,
            untrusted: untrusted.map(|found| found.source.name.clone()).collect(),
            needs,
            digest: digest(&found),
            seen,
            modules,
            sources: found.iter().map(Included::of).collect(),
            cache_key: key,
            compiled,
            machine,
            stages: sources.stages,
            idle,
            made: Instant::now(),
            checked: AtomicU64::new(0),
        }))
    }

    /// Whether some source is in this layer. A floor stands apart from its layer, and does not count.
    pub fn has(&self, layer: Layer) -> Result<bool, Error> {
        let floors = self.with_instance(View::Live, |instance, policy| instance.floors(policy))?;
        Ok(self.sources.iter().any(|source| source.layer == layer && !floors.contains(&source.name)))
    }

    /// Whether a source with this digest is in the user's layer.
    pub fn trusts(&self, digest: &str) -> bool {
        self.sources.iter().any(|source| source.layer == Layer::User && source.digest == digest)
    }

    fn age(&self) -> u64 {
        self.made.elapsed().as_millis() as u64
    }

    pub(super) fn is_fresh(&self) -> bool {
        let unchecked = Duration::from_millis(self.age().saturating_sub(self.checked.load(Ordering::Relaxed)));
        // An agent makes a worktree and goes there at once.
        unchecked < FRESH && self.workspace.stands()
    }

    fn links_stand(&self) -> bool {
        self.seen.paths.iter().all(|answer| world::resolve(&answer.path).real == answer.real)
    }

    /// An instance that has this policy loaded.
    pub(super) fn take_instance(&self) -> Result<(Instance, LoadedPolicy), Error> {
        let (mut instance, policy) = match self.idle.take() {
            Some(spare) => spare,
            None => {
                let mut instance = self.modules.engine.instance()?;
                let policy = instance.load(self.compiled.bytes(), &self.machine, View::Live)?.policy;
                (instance, policy)
            }
        };
        instance.added_folders.clone_from(&self.added_folders);
        Ok((instance, policy))
    }

    /// Lends an instance that has this policy loaded. After an error it is discarded.
    fn lend<T>(
        &self,
        view: View,
        mut work: impl FnMut(&mut Instance, LoadedPolicy) -> Result<T, Error>,
    ) -> Result<(T, Observations), Error> {
        let (mut instance, policy) = self.take_instance()?;
        let result = instance.observing(view, |instance| work(instance, policy))?;
        self.idle.put(instance, policy);
        Ok(result)
    }

    pub(crate) fn with_instance<T>(
        &self,
        view: View,
        work: impl FnMut(&mut Instance, LoadedPolicy) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.lend(view, work).map(|(result, _)| result)
    }

    /// The stricter of the engine's decision and the modules'.
    pub(crate) fn decide(&self, call: &Call, view: View) -> Result<Ruled, Error> {
        self.stages.enter(Stage::Judging);
        let ((decision, actions), seen) = self.lend(view, |instance, policy| {
            let decision = Decision::of_engine(instance.decide(policy, call)?);
            let is_open = decision.verdict < Verdict::Deny && !self.modules.rules.is_empty();
            let actions = if is_open { Some(instance.actions(policy, call)?) } else { None };
            Ok((decision, actions))
        })?;
        let Some(actions) = actions else { return Ok(Ruled { decision, seen }) };
        self.stages.enter(Stage::RunningModules);
        let Some(objection) = self.modules.judge(call, &actions)? else { return Ok(Ruled { decision, seen }) };
        let mut reason = self.with_instance(View::Live, |instance, _| instance.sanitize(&objection.reason))?;
        if objection.verdict == decision.verdict {
            reason = format!("{reason} {}", decision.reason);
        }
        let observed = decision.observed.filter(|observed| observed.verdict > objection.verdict);
        Ok(Ruled { decision: Decision { reason, observed, ..objection }, seen })
    }

    /// Who may approve what the rule with this id asks about. Empty if anyone may.
    ///
    /// Where several rules have the id, only the names that all of them have count. It is an error if there is none.
    pub fn approvers_of(&self, rule_id: &str) -> Result<Vec<String>, Error> {
        let rules = self.with_instance(View::Live, |instance, policy| instance.approvers_of_rule(policy, rule_id))?;
        let Some(first) = rules.first() else { return Ok(Vec::new()) };
        let mut names = first.names.clone();
        names.retain(|name| rules.iter().all(|rule| rule.names.contains(name)));
        if names.is_empty() {
            let id = text::printable(rule_id);
            return Err(Error::Input(format!("the rules with the id `{id}` share no approver. Give each its own id")));
        }
        Ok(names)
    }

    /// Runs the examples in the rules.
    pub fn test(&self) -> Result<wit::TestReport, Error> {
        self.with_instance(View::Live, |instance, policy| instance.test(policy))
    }

    /// The rules and defaults that allow.
    pub fn allows(&self) -> Result<Vec<wit::Ruling>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.allows(policy))
    }

    /// The strictest budget that is reached, or cannot be measured.
    pub fn budget(&self, activity: &wit::Activity) -> Result<Option<wit::Ruling>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.budget(policy, activity))
    }

    /// Narrow allows for what was approved at least `times` times and never refused.
    pub fn suggest(&self, approved: &[Call], refused: &[Call], times: u32) -> Result<Vec<wit::Suggestion>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.suggest(policy, approved, refused, times))
    }
}
