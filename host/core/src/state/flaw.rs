//! Something in the state folder that is not as callgate left it.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// callgate works around it.
    None,
    /// It stops some calls or commands.
    Stops,
}

#[derive(Debug)]
pub struct Flaw {
    pub path: PathBuf,
    pub harm: Harm,
    /// What is wrong, what that stops, and how to mend it.
    pub detail: String,
}

impl fmt::Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.detail)
    }
}
