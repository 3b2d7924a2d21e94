//! Where things are on this machine.

use std::env;
use std::path::{Path, PathBuf};

/// Holds the admin's policy, prices and server settings.
pub const ADMIN_FOLDER: &str = "/etc/callgate";
pub const POLICY_FILE: &str = "policy.toml";
pub const PRICES_FILE: &str = "prices.json";
/// What `prices update` has fetched.
pub const PUBLISHED_PRICES_FILE: &str = "prices-published.json";
pub const SERVER_FILE: &str = "server.json";
/// In the user's config folder.
pub(crate) const NOTIFIER_FILE: &str = "notify";
/// In a workspace.
pub const PROJECT_POLICY: &str = ".callgate/policy.toml";

pub struct Places {
    /// The user's home. Empty if there is none.
    pub home: String,
    pub config: Option<PathBuf>,
    pub state: Option<PathBuf>,
}

/// The path in an environment variable, if it is absolute.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

impl Places {
    pub fn find() -> Self {
        Self::with(None, None)
    }

    /// With these in place of `CALLGATE_HOME` and `HOME`.
    pub fn with(callgate_home: Option<PathBuf>, home: Option<PathBuf>) -> Self {
        let home = home.or_else(env::home_dir).filter(|home| home.is_absolute());
        let callgate_home = callgate_home
            .or_else(|| env::var_os("CALLGATE_HOME").map(PathBuf::from))
            .and_then(|path| std::path::absolute(path).ok());
        let usual = |variable, in_home| {
            let parent = path_in(variable).or_else(|| Some(home.as_ref()?.join(in_home)))?;
            Some(parent.join("callgate"))
        };
        Self {
            config: callgate_home.clone().or_else(|| usual("XDG_CONFIG_HOME", ".config")),
            state: callgate_home.or_else(|| usual("XDG_STATE_HOME", ".local/state")),
            home: home.map(|home| home.to_string_lossy().into()).unwrap_or_default(),
        }
    }

    /// With another state folder, if one is given.
    pub fn with_state(self, state: Option<PathBuf>) -> Self {
        Self { state: state.or(self.state), ..self }
    }

    /// The admin's file of this name, and then the user's.
    pub(crate) fn admin_then_user(&self, name: &str) -> Vec<PathBuf> {
        let mut files = vec![Path::new(ADMIN_FOLDER).join(name)];
        if let Some(config) = &self.config {
            files.push(config.join(name));
        }
        files
    }
}
