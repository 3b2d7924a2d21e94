//! What an admin does with a module before it is added: starts its project, tests it, signs it, and moves it as a
//! file or through an OCI registry.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod artifact;
pub mod cases;
mod error;
mod file;
mod keys;
mod login;
pub mod project;
mod reference;
mod registry;

pub use error::Error;
pub use file::{ModuleFile, read_wasm};
pub use keys::{Signed, create_key, sign};
pub use registry::{Registry, Transport};
