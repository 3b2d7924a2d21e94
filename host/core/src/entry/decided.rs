//! The entry for a decision. The order of the fields is the order in which they are written.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::settlement::{Settlement, Signs};
use crate::attribution::Attribution;
use crate::call::Call;
use crate::decision::{Confinement, Decision, FAILURE_RULE, Verdict};
use crate::workspace::Workspace;
use crate::world::{Fact, Observations, PathAnswer};
use crate::{text, wit};

const NAME_BYTES: usize = 4_096;
const ROOTS: usize = 64;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Decided {
    #[serde(deserialize_with = "verdict_or_deny")]
    pub verdict: Verdict,
    pub rule: String,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Ruling>,
    /// Present if the agent was told to run the call's programs confined.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "confinement_if_known")]
    pub confined: Option<Confinement>,
    pub session: Option<String>,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The request that the call waits on, or that decided it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Who decided it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Absent if the payload could not be read.
    pub call: Option<Described>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<wit::Activity>,
    /// The digest of the policy, if it could be loaded.
    pub policy: Option<String>,
    /// The digest of the engine, likewise.
    #[serde(rename = "module")]
    pub engine: Option<String>,
    /// The digest of each rule module that was in force.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// A path that is left out was neither a link nor a folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<PathAnswer>,
    /// A fact that is left out was unknown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    facts: Vec<Fact>,
    /// See [`Self::settlement`].
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Settlement>,
}

/// What rules in observe mode would have decided.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub rule: String,
    pub reason: String,
}

/// A call as an entry holds it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Described {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// Absent if the engine could not redact them.
    pub args: Option<Box<RawValue>>,
    pub cwd: String,
    pub workspace: Vec<String>,
    /// The other worktrees and superprojects that the call may touch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

/// A verdict that cannot be read counts as a deny.
fn verdict_or_deny<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Verdict, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    Ok(Verdict::deserialize(value).unwrap_or(Verdict::Deny))
}

/// A later version may have other kinds.
fn confinement_if_known<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Confinement>, D::Error> {
    Ok(Confinement::deserialize(serde_json::Value::deserialize(deserializer)?).ok())
}

/// As much of an agent's text as an entry keeps of a name.
pub fn name(text: &str) -> String {
    text::start(text, NAME_BYTES).into()
}

impl Default for Decided {
    fn default() -> Self {
        Self {
            verdict: Verdict::Deny,
            rule: String::new(),
            reason: String::new(),
            observed: None,
            confined: None,
            session: None,
            agent: String::new(),
            person: None,
            repository: None,
            task: None,
            run: None,
            request: None,
            by: None,
            call: None,
            transcript: None,
            activity: None,
            policy: None,
            engine: None,
            modules: BTreeMap::new(),
            masked: false,
            paths: Vec::new(),
            facts: Vec::new(),
            cause: None,
        }
    }
}

impl Decided {
    /// An entry that says only whose call it is, so far.
    pub fn new(session: Option<&str>, agent: &str) -> Self {
        Self { session: session.map(name), agent: name(agent), ..Self::default() }
    }

    pub(crate) fn set_attribution(&mut self, attribution: Attribution) {
        self.person = attribution.person;
        self.repository = attribution.repository;
    }

    pub(crate) fn attribution(&self) -> Attribution {
        Attribution { person: self.person.clone(), repository: self.repository.clone() }
    }

    /// Adds the call. Its arguments are kept only as the engine has redacted them.
    pub(crate) fn set_call(&mut self, call: &Call, redacted: Option<wit::Redacted>) {
        self.masked = redacted.as_ref().is_none_or(|redacted| redacted.masked);
        self.activity.clone_from(&call.inner.activity);
        self.transcript = call.transcript.as_deref().map(|path| name(&path.to_string_lossy()));
        let on_one_line = redacted.filter(|redacted| !redacted.args.contains(['\n', '\r']));
        self.call = Some(Described {
            id: call.id.as_deref().map(name),
            tool: name(&call.inner.tool),
            server: call.inner.server.as_deref().map(name),
            args: on_one_line.and_then(|redacted| RawValue::from_string(redacted.args).ok()),
            cwd: name(&call.inner.cwd),
            workspace: call.inner.workspace.iter().take(ROOTS).map(|root| name(root)).collect(),
            related: Vec::new(),
            read_only: call.inner.read_only,
        });
    }

    /// Keeps the related roots apart from the session's own, and only those that a replay needs: there can be hundreds.
    pub(crate) fn set_roots(&mut self, workspace: &Workspace, touched: &[String]) {
        let Some(call) = &mut self.call else { return };
        call.workspace.truncate(workspace.roots.len());
        call.related = touched.iter().take(ROOTS).map(|root| name(root)).collect();
        let is_untouched = |path: &String| workspace.related.contains(path) && !touched.contains(path);
        self.paths.retain(|answer| !is_untouched(&answer.path));
    }

    /// Adds the decision. Whoever decided it must be in `by` already.
    pub fn set_decision(&mut self, decision: &Decision) {
        self.verdict = decision.verdict;
        self.rule.clone_from(&decision.rule);
        self.reason.clone_from(&decision.reason);
        self.confined = decision.rewritten.as_ref().map(|rewritten| rewritten.level);
        self.request.clone_from(&decision.request);
        self.observed = decision.observed.as_ref().map(|observed| Ruling {
            verdict: observed.verdict,
            rule: observed.rule.clone(),
            reason: observed.reason.clone(),
        });
        self.cause = Settlement::of(decision.cause).unless_implied(self.signs());
    }

    pub(crate) fn add_observations(&mut self, seen: &Observations) {
        let telling = seen.paths.iter().filter(|answer| answer.real.is_some() || answer.folder);
        self.paths.extend(telling.cloned());
        self.facts.extend(seen.facts.iter().cloned());
    }

    pub(crate) fn observations(&self) -> Observations {
        Observations { paths: self.paths.clone(), facts: self.facts.clone() }
    }

    /// Whether the verdict is the policy's own, or what became of its ask.
    pub fn settlement(&self) -> Settlement {
        self.cause.unwrap_or_else(|| Settlement::implied(self.signs()))
    }

    pub fn is_failure(&self) -> bool {
        self.rule == FAILURE_RULE
    }

    fn signs(&self) -> Signs<'_> {
        Signs { verdict: self.verdict, by_a_person: self.by.is_some(), reason: &self.reason }
    }
}
