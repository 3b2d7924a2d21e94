//! Opens a gate.

use std::path::PathBuf;

use callgate_core::gate::Options;
use callgate_core::policy::Choice;
use callgate_core::{Error, Places, State};

use crate::gate::Gate;
use crate::open;

/// Chooses a gate's folders and policies.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    home: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    tilde: Option<PathBuf>,
    policies: Vec<Choice>,
    prices: Option<PathBuf>,
    tools: Option<String>,
}

impl Gate {
    /// Starts from the user's own folders and policies, as the `callgate` command does.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Keeps the user's policy and all state in this folder, as `CALLGATE_HOME` does.
    #[must_use]
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Uses this folder as the user's home, in place of `HOME`.
    ///
    /// It is what `~` means in commands and rules. The user's policy and the state are looked for in it too, under
    /// `.config/callgate` and `.local/state/callgate`, unless [`Self::home`], `CALLGATE_HOME` or the XDG variables
    /// put them elsewhere. To change only what `~` means, use [`Self::tilde`].
    #[must_use]
    pub fn user_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.user_folder = Some(folder.into());
        self
    }

    /// Sets what `~` means in commands and rules, and moves no policy or state. It is for calls that will run as
    /// another user, or in a container.
    #[must_use]
    pub fn tilde(mut self, folder: impl Into<PathBuf>) -> Self {
        self.tilde = Some(folder.into());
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

    /// For callgate's own bindings: a policy with nothing but `[tools]`, which applies beside the others.
    #[doc(hidden)]
    #[must_use]
    pub fn tools(mut self, toml: String) -> Self {
        self.tools = Some(toml);
        self
    }

    /// Opens the gate. Without the feature `precompiled`, the first time on a machine takes seconds.
    ///
    /// # Errors
    /// When a policy is missing or has a fault, or the engine cannot be loaded.
    pub fn build(self) -> Result<Gate, Error> {
        let mut places = Places::with(self.home, self.user_folder);
        if let Some(tilde) = self.tilde {
            if !tilde.is_absolute() {
                return Err(Error::Input(format!("`~` must be an absolute path, and not {}", tilde.display())));
            }
            places.home = tilde.to_string_lossy().into();
        }
        let state = State::new(places);
        let options = Options { policies: self.policies, tools: self.tools, prices: self.prices, ..Options::default() };
        let core = open::gate(&state, options)?;
        core.policies().current(&[])?;
        Ok(Gate::new(core, state))
    }
}
