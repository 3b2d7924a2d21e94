//! Opens a gate.

use std::path::PathBuf;
use std::sync::Arc;

use crate::modules::Installed;
use crate::policy::{Choice, Served, Sources};
use crate::runtime::Sandbox;
use crate::store::{Places, Store};
use crate::{Error, Gate};

/// Chooses a gate's folders and policies.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    home: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    policies: Vec<Choice>,
    prices: Option<PathBuf>,
    /// The program that agents run as their hook, which they may not replace.
    pub(crate) program: Option<PathBuf>,
    /// A state folder that replaces the usual one.
    pub(crate) state: Option<PathBuf>,
    /// There is no time to compile a module.
    pub(crate) is_hook: bool,
    pub(crate) served: Option<Served>,
}

impl Builder {
    /// Keeps the user's policy and all state in this folder, as `CALLGATE_HOME` does.
    #[must_use]
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Sets what `~` means in commands and rules. The default is this process's home folder.
    #[must_use]
    pub fn user_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.user_folder = Some(folder.into());
        self
    }

    /// Uses a preset, or a file if the name has a `/` or a `.`, in place of the user's and the
    /// project's policies. It can be given more than once.
    #[must_use]
    pub fn policy(mut self, file_or_preset: impl Into<PathBuf>) -> Self {
        self.policies.push(Choice::named(file_or_preset.into()));
        self
    }

    /// Like [`Self::policy`], with the TOML itself. Errors and explanations call it `name`.
    #[must_use]
    pub fn policy_text(mut self, name: impl Into<String>, toml: impl Into<String>) -> Self {
        self.policies.push(Choice::Text { name: name.into(), text: toml.into() });
        self
    }

    /// Prices models by this file, in place of the `prices.json` beside the admin's or the user's policy.
    #[must_use]
    pub fn prices(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.prices = Some(std::path::absolute(&file).unwrap_or(file));
        self
    }

    /// Opens the gate. The first time on a machine, this compiles the engine, which takes seconds.
    ///
    /// # Errors
    /// When a policy is missing or has a fault, or the engine cannot be loaded.
    pub fn build(self) -> Result<Gate, Error> {
        let gate = self.build_unchecked()?;
        gate.generation(&[])?;
        Ok(gate)
    }

    /// Opens the gate, and leaves faults in policies for its decisions to report.
    pub(crate) fn build_unchecked(self) -> Result<Gate, Error> {
        let store = Store::open(Places::with(self.home, self.user_folder).with_state(self.state));
        let served =
            self.served.unwrap_or_else(|| Served::Connected(store.server().is_ok_and(|server| server.is_some())));
        let sources = Sources { served, chosen: self.policies, program: self.program, prices: self.prices };
        Ok(Gate::new(Arc::new(store), Arc::new(Sandbox::new()?), sources, Installed::new(!self.is_hook)))
    }
}
