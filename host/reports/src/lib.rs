//! Reports on transcripts and the ledger, and the tools for writing a policy and trying it.
//!
//! This is an inner part of `callgate`, and changes with it. Nothing here prints: results are values, and what happens
//! on the way goes to a callback.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

pub mod allow;
pub mod authoring;
pub mod calls;
pub mod history;
pub mod listing;
mod met;
pub mod prices;
pub mod reading;
pub mod replay;
pub mod report;
pub mod sheet;
pub mod subject;
pub mod suggest;
pub mod time;
