//! A proxy that gates an MCP server's tool calls. It relays raw JSON, so fields that it does not know survive.
//!
//! A transport, [`stdio`] or [`http`], gives each message of the client to `relay`. A tool call goes on from there
//! to `admission`, and through the gate.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod admission;
mod ambiguity;
mod elicitation;
mod folders;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod held;
pub mod http;
mod link;
mod lock;
mod message;
mod progress;
mod relay;
mod reply;
mod session;
mod setup;
pub mod stdio;
mod tasks;
mod tickets;
mod tool_call;
mod unrecorded;

pub use setup::{Run, Setup, Workspace};
