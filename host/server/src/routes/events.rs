//! The stream that tells a client to look at the queue again.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use aide::axum::routing::get_with;
use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_stream::wrappers::ReceiverStream;

use super::Routes;
use crate::app::Shared;
use crate::http::{Approvers, Caller, describe_media, identify};

/// Changes that come within this time make one event.
const GATHERING: Duration = Duration::from_millis(100);
/// Requests expire, and runners fall silent, with no notification.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

pub(super) fn routes() -> Routes {
    let summary = "An event whenever the requests may have changed";
    Routes::new()
        .api_route("/v1/events", get_with(stream, |doc| describe_media(doc, "text/event-stream").summary(summary)))
}

/// An event for each change of the queue, for as long as the token holds.
async fn stream(
    State(app): Shared,
    _: Caller<Approvers>,
    Extension(peer): Extension<IpAddr>,
    headers: HeaderMap,
) -> Response {
    let (sender, receiver) = mpsc::channel::<Result<Event, Infallible>>(1);
    let mut notices = app.changes.subscribe();
    tokio::spawn(async move {
        while sender.send(Ok(Event::default().data("changed"))).await.is_ok() {
            if identify(&app, &headers, peer).await.is_err() {
                return;
            }
            tokio::select! {
                _ = notices.recv() => sleep(GATHERING).await,
                () = sleep(LONGEST_SILENCE) => {}
                () = app.stop_signal() => return,
            }
            notices = notices.resubscribe();
        }
    });
    ([("x-accel-buffering", "no")], Sse::new(ReceiverStream::new(receiver))).into_response()
}
