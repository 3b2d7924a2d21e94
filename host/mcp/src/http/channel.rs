//! Runs the relay, which blocks, on a thread of its own, and brings what it says back to the request's task.

use std::io;
use std::sync::Arc;

use axum::body::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::held::Order;
use crate::link::{Forward, Link};
use crate::relay;
use crate::reply::Reply;
use crate::session::Session;

pub(super) enum Output {
    ToClient(Reply),
    ToServer(Forward),
}

/// It ends when the relay is done with the message.
pub(super) type Outputs = mpsc::UnboundedReceiver<Output>;

struct Channel {
    sender: mpsc::UnboundedSender<Output>,
    worker: Option<OwnedSemaphorePermit>,
}

pub(super) async fn start_relay(session: Arc<Session>, message: Bytes, workers: Arc<Semaphore>) -> Outputs {
    let worker = workers.acquire_owned().await.ok();
    let (sender, outputs) = mpsc::unbounded_channel();
    tokio::task::spawn_blocking(move || relay::take(&session, &message, &mut Channel { sender, worker }));
    outputs
}

impl Link for Channel {
    fn to_client(&self, reply: Reply) {
        let _ = self.sender.send(Output::ToClient(reply));
    }

    fn to_server(&self, forward: Forward) {
        let _ = self.sender.send(Output::ToServer(forward));
    }

    fn order(&self) -> Order {
        Order::Any
    }

    /// Closing the response is how a client cancels.
    fn is_open(&self) -> bool {
        !self.sender.is_closed()
    }

    fn hand_over(&mut self) -> io::Result<()> {
        drop(self.worker.take());
        Ok(())
    }
}
