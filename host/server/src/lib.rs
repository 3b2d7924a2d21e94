//! The team server and its inbox.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]
