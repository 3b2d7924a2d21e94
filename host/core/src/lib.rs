//! The gate, its sandbox and its stores.
//!
//! This is an inner part of `callgate`, and changes with it. Programs depend on that crate, which has the stable
//! interface. No two of these modules use each other, and `tests/imports.rs` keeps it so.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

pub mod alert;
pub mod answer;
pub mod attribution;
mod cache;
pub mod calendar;
mod call;
pub mod comparison;
pub mod connection;
mod decision;
pub mod entry;
pub mod error;
pub mod fields;
pub mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod gate;
mod git_files;
pub mod inspection;
pub mod ledger;
pub mod losses;
pub mod memory;
pub mod meter;
pub mod modules;
pub mod past;
pub mod places;
pub mod policy;
pub mod processes;
pub mod progress;
pub mod queue;
pub mod remedy;
pub mod runner;
pub mod sandbox;
mod sessions;
mod spend;
pub mod stage;
pub mod standalone;
pub mod state;
pub mod subject;
pub mod swap;
pub mod tally;
pub mod text;
pub mod trust;
pub mod wit;
pub mod workspace;
pub mod world;

pub use call::{Call, PAYLOAD_BYTES};
pub use decision::{Cause, Confinement, Decision, Finding, Verdict};
pub use error::{Error, ErrorKind, Refusal, ServerFailure};
pub use gate::Gate;
pub use places::Places;
pub use state::State;
