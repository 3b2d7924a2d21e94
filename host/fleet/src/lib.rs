//! A machine's side of a team server. Calls are still decided on the machine, and only an ask waits on the network.
//!
//! This is an inner part of `callgate`, and changes with it. The server shares the types of [`wire`], and takes on its
//! own policy and ships its own ledger as a runner does.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod adopt;
mod api;
mod claims;
mod client;
mod connect;
mod cursor;
mod heartbeat;
mod http;
mod operator;
mod progress;
mod queue;
mod retry;
mod shipping;
mod store;
mod watch;
pub mod wire;

pub use adopt::Adopter;
pub use client::Client;
pub use connect::{Backlog, ConnectError, Past};
pub use http::Http;
pub use operator::{Draft, Operator, Start, Wanted};
pub use progress::Turns;
pub use queue::RemoteQueue;
pub use retry::Fault;
pub use shipping::Shipper;
pub use watch::Until;
