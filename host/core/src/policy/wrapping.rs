//! Decides a call for an agent that can run it with `callgate exec` before its programs.

use super::{Generation, Ruled};
use crate::decision::{Confinement, Rewritten, Verdict};
use crate::error::Error;
use crate::wit::Call;
use crate::world::View;

/// The `callgate exec` that a rewritten call starts.
pub trait Wrapper: Send + Sync {
    /// Its words for a call in a session with these roots. Absent if no plan would be enforced.
    fn words(&self, call: &Call, roots: &[String]) -> Option<Vec<String>>;
}

/// For a call that is only thought about.
pub struct Supposed;

impl Wrapper for Supposed {
    fn words(&self, _call: &Call, _roots: &[String]) -> Option<Vec<String>> {
        Some(vec!["callgate".into(), "exec".into()])
    }
}

impl Generation {
    /// Finding out what the machine can enforce takes a process, so it is left to the calls that it matters to.
    pub(crate) fn decide_wrapping(&self, call: &Call, wrapper: Option<&dyn Wrapper>) -> Result<Ruled, Error> {
        let unconfined = self.decide(call, View::noting())?;
        let is_wanted = unconfined.seen.asks_for_confinement() && unconfined.decision.verdict < Verdict::Deny;
        let Some(words) = wrapper.filter(|_| is_wanted).and_then(|wrapper| wrapper.words(call, &self.workspace.roots))
        else {
            return Ok(unconfined);
        };
        let mut ruled = self.decide(call, View::confining())?;
        // With the same answers, a link that has changed since cannot take a program out of the rewrite.
        let as_decided = View::Recorded(ruled.seen.clone());
        match self.with_instance(as_decided, |instance, policy| instance.rewrite(policy, call, &words))? {
            Some(rewritten) => {
                let level = Confinement::of_level(rewritten.level);
                ruled.decision.rewritten = Some(Rewritten { args: rewritten.args, level });
                Ok(ruled)
            }
            None if ruled.decision.verdict == Verdict::Allow => Ok(unconfined),
            None => Ok(ruled),
        }
    }
}
