//! What a hook needs to know of the run that it is part of.

use std::path::PathBuf;

use callgate_core::gate::Options;
use callgate_core::policy::Choice;
use callgate_core::wit::Mode;
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;

/// What a run does with an ask.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Approvals {
    Prompt,
    Queue,
    Wait,
    Deny,
}

impl Approvals {
    pub const ALL: [Self; 4] = [Self::Prompt, Self::Queue, Self::Wait, Self::Deny];

    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Queue => "queue",
            Self::Wait => "wait",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Pointer {
    pub(super) version: u32,
    pub id: String,
    /// The process of `callgate run`, whose descendants belong to the run.
    pub(super) pid: u32,
    pub task: String,
    pub workspace: PathBuf,
    pub(super) policies: Vec<PathBuf>,
    pub(super) prices: Option<PathBuf>,
    pub(super) approvals: Option<Approvals>,
    /// No terminal is there for the agent to prompt on.
    pub unattended: bool,
    /// The agents' settings that hold its hook.
    pub(super) files: Vec<PathBuf>,
}

impl Pointer {
    pub fn mode(&self) -> Option<Mode> {
        self.approvals.map(|approvals| match approvals {
            Approvals::Prompt => Mode::Prompt,
            Approvals::Queue => Mode::Queue,
            Approvals::Wait => Mode::Wait,
            Approvals::Deny => Mode::Deny,
        })
    }

    /// Within a run, its policies and prices apply unless others are named.
    pub fn fill_in(&self, options: &mut Options) {
        if options.policies.is_empty() {
            options.policies = self.policies.iter().map(Choice::named).collect();
        }
        if options.prices.is_none() {
            options.prices.clone_from(&self.prices);
        }
    }
}
