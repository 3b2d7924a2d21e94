//! The approval protocol of the Stigmer runner, as docs/runner.md describes it.

mod build;
mod hook;
mod state;

pub(crate) use self::state::Grant;

pub use build::{build_state, merge_policies};
pub use hook::decide;
