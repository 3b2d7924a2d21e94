//! Whether an agent is gated, in one word: what a check-up comes to for it.

use std::path::Path;

use crate::agent::Agent;
use crate::doctor::{Check, Status};
use crate::loading::Obstacle;
use crate::survey::Survey;

/// Each sentence says what to do.
pub enum Standing {
    /// Its hook has denied a sample call, and nothing is known to stop it.
    Gated,
    /// The hook works, and the agent's files do not show whether the agent will run it.
    Unsure(Vec<String>),
    /// The hook works, and the agent skips it until the user trusts it.
    Untrusted(Vec<String>),
    Broken(Vec<String>),
}

impl Standing {
    /// `checks` are those of a check-up at the workspace's root.
    pub fn of(agent: Agent, checks: &[Check], workspace: &Path, home: &str) -> Self {
        let mut steps = Vec::new();
        let mut doubts = Vec::new();
        for obstacle in Survey::new(agent, workspace, workspace, home).obstacles() {
            match obstacle {
                Obstacle::Untrusted(step) => steps.push(step),
                Obstacle::Possible(doubt) => doubts.push(doubt),
                Obstacle::Certain(_) => {}
            }
        }
        let own: Vec<&Check> = checks.iter().filter(|check| check.subject == agent.name()).collect();
        let is_fault = |check: &&&Check| check.status == Status::Problem && !steps.contains(&check.detail);
        let faults: Vec<String> = own.iter().filter(is_fault).map(|check| check.detail.clone()).collect();
        if !faults.is_empty() {
            Self::Broken([faults, steps].concat())
        } else if own.iter().all(|check| check.status != Status::Ok) {
            Self::Broken(vec!["no hook of its own has denied a sample call. See: callgate doctor".into()])
        } else if !steps.is_empty() {
            Self::Untrusted([steps, doubts].concat())
        } else if !doubts.is_empty() {
            Self::Unsure(doubts)
        } else {
            Self::Gated
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Gated => "gated",
            Self::Unsure(_) => "unsure",
            Self::Untrusted(_) => "untrusted",
            Self::Broken(_) => "broken",
        }
    }

    pub fn steps(&self) -> &[String] {
        match self {
            Self::Gated => &[],
            Self::Unsure(steps) | Self::Untrusted(steps) | Self::Broken(steps) => steps,
        }
    }
}
