//! What callgate's Python and Node packages share.
//!
//! Each passes its operations here as JSON, and gets JSON back. That form is private: a package and this crate are
//! built together. No function here panics, and none waits for a person.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod call;
mod failure;
mod forks;
mod gate;
mod guard;
mod options;
mod policy;
mod reducer;
mod results;
mod settling;
mod signals;
#[cfg(test)]
mod tests;

pub use self::failure::Failure;
pub use self::forks::{after_fork_in_child, after_fork_in_parent, before_fork};
pub use self::gate::Gate;
pub use self::policy::Policy;
pub use self::reducer::Reducer;
