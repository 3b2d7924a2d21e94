//! The team server: one approval inbox and one ledger for a fleet. `docs/server.md` describes it.
//!
//! This is an inner part of `callgate`, and changes with it. A request goes from `http` through `router` and `routes` to `data`.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod app;
mod changes;
mod data;
mod engines;
mod guard;
mod http;
mod inbox;
mod log;
mod metrics;
mod pem;
mod publisher;
mod readiness;
mod refusal;
mod rehearsal;
mod router;
mod routes;
mod server;
mod tasks;
mod webhook;
mod who;

pub use data::{Data, FIRST_TOKEN_NAME};
pub use http::{Listener, Tls};
pub use log::{LogFormat, start_log};
pub use reqwest::Url;
pub use server::{Server, Settings};
