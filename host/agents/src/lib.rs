//! The agents: what each sends and obeys, and how callgate's hook gets into its settings.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]
