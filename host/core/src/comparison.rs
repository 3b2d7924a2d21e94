//! How the verdicts on past calls change under another policy, or other modules.

use serde::Serialize;
use serde_json::Value;

use crate::decision::{Decision, Verdict};
use crate::past::{Past, Ruled};
use crate::tally::Tally;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub calls: u64,
    pub before: Counts,
    pub after: Counts,
    pub masked: u64,
    pub changes: Vec<ChangedVerdict>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    #[serde(flatten)]
    pub tally: Tally,
    pub prompt_rate: f64,
}

#[derive(Debug, Serialize)]
pub struct ChangedVerdict {
    pub seq: Option<u64>,
    pub time: String,
    pub session: Option<String>,
    pub agent: String,
    pub tool: String,
    pub server: Option<String>,
    pub args: Value,
    pub masked: bool,
    pub before: Ruled,
    pub after: Decision,
}

impl Counts {
    fn add(&mut self, verdict: Verdict) {
        self.tally.add(verdict);
        self.prompt_rate = self.tally.prompt_rate();
    }
}

impl Comparison {
    pub fn add(&mut self, past: &Past, before: Ruled, after: Decision) {
        self.calls += 1;
        self.masked += u64::from(past.is_masked);
        self.before.add(before.verdict);
        self.after.add(after.verdict);
        if before.verdict == after.verdict {
            return;
        }
        let call = &past.call.inner;
        self.changes.push(ChangedVerdict {
            seq: past.seq,
            time: past.time.clone(),
            session: past.call.session.clone(),
            agent: call.agent.clone(),
            tool: call.tool.clone(),
            server: call.server.clone(),
            args: serde_json::from_str(&call.args).unwrap_or_default(),
            masked: past.is_masked,
            before,
            after,
        });
    }
}
