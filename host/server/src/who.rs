//! Who makes a request.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Runner,
    Approver,
    Admin,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Runner => callgate_fleet::wire::RUNNER_ROLE,
            Self::Approver => "approver",
            Self::Admin => "admin",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Who {
    /// The name of the token.
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Which of the token's machines it says that it is.
    pub(crate) runner: String,
}

impl Who {
    /// The server's own machine. No token can have this name.
    pub(crate) fn local() -> Self {
        Self { name: "(local)".into(), role: Role::Runner, runner: "(local)".into() }
    }

    pub(crate) fn is(&self, owner: Option<&str>) -> bool {
        owner == Some(&self.name)
    }

    /// A client that does not say which machine it is goes by its token's name.
    pub(crate) fn names_its_runner(&self) -> bool {
        self.runner != self.name
    }

    /// A runner sees only what its own token has made.
    pub(crate) fn may_see(&self, owner: Option<&str>) -> bool {
        self.role != Role::Runner || self.is(owner)
    }
}
