//! Tokens and their roles.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Runner,
    Approver,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Runner => "runner",
            Self::Approver => "approver",
            Self::Admin => "admin",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Runner, Self::Approver, Self::Admin].into_iter().find(|role| role.name() == name)
    }
}

/// A field that is misspelt must not make a token that lasts for ever.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// A rule's `approvers` can name one, as `group:NAME`.
    #[serde(default)]
    pub groups: Vec<String>,
    /// In seconds. Without it, the token lasts until it is removed.
    pub expires_in: Option<i64>,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TokenInfo {
    pub name: String,
    /// It may be one of a later version.
    pub role: String,
    /// In seconds since 1970.
    pub created: i64,
    /// In seconds since 1970.
    pub expires: Option<i64>,
    pub groups: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MadeToken {
    #[serde(flatten)]
    pub info: TokenInfo,
    /// It is shown only now.
    pub token: String,
}
