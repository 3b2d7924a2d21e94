//! Reports on transcripts and the ledger.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]
