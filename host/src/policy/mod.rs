//! Finds the policy files that apply, and keeps them compiled and loaded.

mod compiled;
mod generation;
mod sources;

pub(crate) use self::generation::Generation;
pub(crate) use self::sources::{Choice, PROJECT_FILE, Sources, read_policy};
