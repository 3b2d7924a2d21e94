//! Who makes a request.

use callgate_core::queue::Approvers;
use callgate_fleet::wire::Role;

#[derive(Clone)]
pub(crate) struct Who {
    /// The name of the token.
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Which of the token's machines it says that it is.
    pub(crate) runner: String,
    pub(crate) groups: Vec<String>,
    /// The second at which the token ends.
    pub(crate) expires: Option<i64>,
}

impl Who {
    /// The name of the server's own machine. No token can have it.
    pub(crate) const LOCAL: &str = "(local)";

    pub(crate) fn local() -> Self {
        let name = String::from(Self::LOCAL);
        Self { runner: name.clone(), name, role: Role::Runner, groups: Vec::new(), expires: None }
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

    /// Whether its entries are believed on who has answered a request. An agent can read a runner's token.
    pub(crate) fn vouches_for_answers(&self) -> bool {
        self.role != Role::Runner || self.name == Self::LOCAL
    }

    /// An admin is no exception.
    pub(crate) fn is_among(&self, approvers: &Approvers) -> bool {
        approvers.names.iter().any(|name| match name.strip_prefix("group:") {
            Some(group) => self.groups.iter().any(|own| own == group),
            None => *name == self.name,
        })
    }
}
