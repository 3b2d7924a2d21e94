//! What the proxy needs of a transport.

use std::io;

use serde_json::Value;

use crate::held::Order;
use crate::reply::Reply;

/// Where the results of one client message go.
pub(crate) trait Link {
    fn to_client(&self, reply: Reply);

    fn to_server(&self, forward: Forward);

    /// The client has cancelled a request that may be on its way to the server.
    fn withdraw(&self, _id: &Value) {}

    fn order(&self) -> Order;

    /// Whether the client can still be answered.
    fn is_open(&self) -> bool;

    /// This thread is about to wait for a person. The client's other messages must not wait with it.
    fn hand_over(&mut self) -> io::Result<()>;
}

/// A message on its way to the server.
pub(crate) struct Forward {
    pub(crate) line: Vec<u8>,
    pub(crate) awaited: Awaited,
}

/// The response that a message calls for.
#[derive(Default)]
pub(crate) struct Awaited {
    /// Null unless the message is a request.
    pub(crate) id: Value,
    pub(crate) watch: Watch,
}

/// What to look for in the response to a request.
#[derive(Default)]
pub(crate) enum Watch {
    #[default]
    Nothing,
    Tools,
    /// The first page of the server's tasks.
    Tasks,
    /// A call that a person approved. The server may need further rounds to finish it.
    Approved {
        digest: String,
    },
}
