//! The stream that tells an inbox to look at the queue again.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_stream::wrappers::ReceiverStream;

use super::auth;
use crate::app::App;

/// Changes that come within this time make one event.
const GATHERING: Duration = Duration::from_millis(100);
/// Requests expire, and runners fall silent, with no notification.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// An event for each change of the queue, for as long as the token holds.
pub(super) fn stream(app: Arc<App>, headers: HeaderMap, peer: IpAddr) -> Response {
    let (sender, receiver) = mpsc::channel::<Result<&str, Infallible>>(1);
    let mut notices = app.changes.subscribe();
    tokio::spawn(async move {
        while sender.send(Ok("data: changed\n\n")).await.is_ok() {
            if auth::identify(&app, &headers, peer).await.is_err() {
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
    let headers = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(ReceiverStream::new(receiver))).into_response()
}
