//! Finds the policy files that apply, and keeps them compiled and loaded.

mod compiled;
mod generation;
mod sources;

pub(crate) use self::compiled::Compiled;
pub(crate) use self::generation::Generation;
pub(crate) use self::sources::{ADMIN_FILE, Choice, PROJECT_FILE, Served, Sources, read_policy};
