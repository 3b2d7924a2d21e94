//! End-to-end tests of the built binary and of the library, with the real component.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

mod allow;
mod allow_files;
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
mod labelled;
mod layers;
mod ledger;
mod library;
mod limits;
mod links;
mod masking;
mod mcp;
mod modules;
mod policies;
mod previews;
mod readme;
mod reducers;
mod released;
mod remedies;
mod replay;
mod report;
mod rules;
mod run;
mod runner;
mod server;
mod settings;
mod state;
mod support;
mod terminal;
mod tools;
mod understood;
mod workspaces;
mod worktrees;
