//! Todos, usage and tool calls from the streams and transcripts of agents. `docs/reports.md` lists the formats.
//!
//! The results are the records of `wit/progress.wit`. Like that contract, they never gain or lose a field.
//!
//! ```
//! use callgate::{Gate, progress::Options};
//!
//! # let state = tempfile::tempdir()?;
//! # let gate = Gate::builder().home(state.path()).build()?;
//! let mut reducer = gate.reducer(&Options::default())?;
//! reducer.feed(br#"{"type":"turn.completed","usage":{"input_tokens":900,"#)?;
//! reducer.feed(br#""cached_input_tokens":600,"output_tokens":50}}"#)?;
//! reducer.flush()?;
//! let usage = reducer.summary()?.usage;
//! assert_eq!((usage.input, usage.cache_read, usage.total), (300, 600, 950));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use callgate_core::progress::{
    CallStatus, Options, Reading, Reducer, Row, Session, SubAgent, Summary, Text, Todo, TodoStatus, ToolCall, Turn,
    Usage,
};
