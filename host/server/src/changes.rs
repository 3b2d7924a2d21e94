//! Wakes whoever waits for the queue to change.

use tokio::sync::broadcast::{Receiver, Sender};

#[derive(Clone)]
pub(crate) enum Notice {
    /// The request with this id is new or has changed.
    Request(String),
    /// Any may have.
    Any,
}

pub(crate) struct Changes(Sender<Notice>);

impl Changes {
    pub(crate) fn new() -> Self {
        Self(Sender::new(1_024))
    }

    pub(crate) fn send(&self, notice: Notice) {
        // It fails only when nobody waits.
        let _ = self.0.send(notice);
    }

    pub(crate) fn subscribe(&self) -> Receiver<Notice> {
        self.0.subscribe()
    }
}

/// Ends once this request may have changed, as it may when notices were lost.
pub(crate) async fn wait_for(notices: &mut Receiver<Notice>, id: &str) {
    while let Ok(Notice::Request(changed)) = notices.recv().await {
        if changed == id {
            return;
        }
    }
}
