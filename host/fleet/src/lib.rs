//! A machine's side of a team server.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]
