//! Todos, usage and tool calls from the streams and transcripts of agents.

mod cursor;
#[cfg_attr(not(feature = "sqlite"), path = "no_database.rs")]
mod database;
mod days;
pub mod json;
pub mod layout;
mod packed;
mod pieces;
mod prices;
mod reader;
mod reducer;
mod reducers;
pub(crate) mod rewritten;
mod sum;
pub mod transcripts;

pub(crate) use self::cursor::{Cursor, check_encoding};
pub(crate) use self::days::{Days, utc_offset};
pub use self::days::{day_of, local_start};
pub(crate) use self::packed::{Unpacker, is_packed};
pub use self::prices::PRICES_MEBIBYTES;
pub use self::reader::Reader;
pub(crate) use self::reader::UNKNOWN_FORMAT;
pub(crate) use self::reducer::{CHUNK_BYTES, Setup, compile_prices};
pub use self::reducer::{Options, Reducer};
pub use self::reducers::Reducers;
pub use self::sum::sum;
pub use crate::wit::accounting::{Omission, Unread};
pub use crate::wit::progress::{
    CallStatus, Reading, Row, Session, SubAgent, Summary, Text, Todo, TodoStatus, ToolCall, Turn, Usage,
};

/// The statuses of a todo that is no longer open.
pub const CLOSED: [TodoStatus; 2] = [TodoStatus::Completed, TodoStatus::Cancelled];

pub fn is_open(todo: &Todo) -> bool {
    !CLOSED.contains(&todo.status)
}
