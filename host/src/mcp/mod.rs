//! A proxy that gates an MCP server's tool calls. It relays raw JSON, so fields that it does not know survive.

mod asking;
pub(crate) mod http;
pub(crate) mod message;
mod relay;
pub(crate) mod stdio;

pub(crate) use self::relay::Setup;

/// The most bytes in one message.
const MESSAGE_BYTES: usize = crate::gate::PAYLOAD_BYTES;
