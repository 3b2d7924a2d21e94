//! End-to-end tests of the built binary and of the library, with the real component.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

mod cache;
mod check;
mod hooks;
mod layers;
mod ledger;
mod library;
mod limits;
mod links;
mod policies;
mod rules;
mod runner;
mod support;
