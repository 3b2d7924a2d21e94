//! Moves and signs modules: as files, and in OCI registries.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod artifact;
mod error;
mod file;
mod keys;
mod login;
mod reference;
mod registry;

pub use error::Error;
pub use file::{ModuleFile, read_wasm};
pub use keys::{Signed, create_key, sign};
pub use registry::{Registry, Transport};
