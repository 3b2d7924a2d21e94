//! What callgate's Python and Node packages share.
//!
//! Calls and decisions cross as structs, since Python's JSON would cost as much as deciding does. All else crosses as
//! JSON, whose form is private: a package and this crate are built together. No function here panics, and none waits
//! for a person.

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

pub use self::call::SentCall;
pub use self::failure::Failure;
pub use self::forks::{after_fork_in_child, after_fork_in_parent, before_fork};
pub use self::gate::Gate;
pub use self::policy::Policy;
pub use self::reducer::Reducer;
pub use self::results::SentDecision;
