//! What a gate is opened with.

use std::path::PathBuf;
use std::sync::Arc;

use crate::modules::MissingCode;
use crate::policy::{Choice, Guarded, Wrapper};
use crate::stage::Stages;

#[derive(Clone, Default)]
pub struct Options {
    /// With none, the user's and the project's policies apply.
    pub policies: Vec<Choice>,
    /// A policy that only describes an embedder's own tools. It joins the user's layer.
    pub tools: Option<String>,
    /// An absolute path, in place of the `prices.json` beside the admin's or the user's policy.
    pub prices: Option<PathBuf>,
    /// The `callgate` program, which no call may replace, and which is started to sync with a team server.
    pub program: Option<PathBuf>,
    /// The agents' files that no call may change.
    pub guarded: Guarded,
    /// With none, an allow that needs confinement is a pass.
    pub wrapper: Option<Arc<dyn Wrapper>>,
    pub role: Role,
    pub missing_code: MissingCode,
    pub stages: Stages,
}

/// Where a gate gets a team's policy from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// From the server that the machine is connected to, if any.
    #[default]
    Machine,
    /// It is the server's own gate.
    Server,
}

impl Options {
    /// The agents' files, and those that these options name.
    pub(super) fn all_guarded(&self) -> Guarded {
        let mut files = Vec::new();
        for choice in &self.policies {
            if let Choice::File(path) = choice {
                files.push(path.clone());
            }
        }
        files.extend(self.program.clone());
        files.extend(self.prices.clone());
        files.extend(self.guarded.files.iter().cloned());
        Guarded { files, ..self.guarded.clone() }
    }
}
