//! End-to-end tests of the built binary and of the library, with the real component.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

mod approvals;
mod borrowers;
mod budgets;
mod cache;
mod causes;
mod check;
mod doctor;
mod engines;
mod folders;
mod formats;
mod hooks;
mod imports;
mod install;
mod layers;
mod ledger;
mod library;
mod limits;
mod links;
mod mcp;
mod modules;
mod policies;
mod readme;
mod reducers;
mod released;
mod replay;
mod report;
mod rules;
mod run;
mod runner;
mod server;
mod state;
mod support;
mod terminal;
mod tools;
mod worktrees;
