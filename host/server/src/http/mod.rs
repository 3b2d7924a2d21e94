//! From a connection to a route's handler, and the extractors and replies that handlers are written with.

mod auth;
mod body;
mod caller;
mod layers;
mod listener;
mod openapi;
mod query;
mod reply;
mod tls;

pub(crate) use self::auth::identify;
pub(crate) use self::body::{JsonBody, Media, Upload};
pub(crate) use self::caller::{Admins, Anyone, Approvers, Caller, Runners};
pub(crate) use self::layers::{Unrouted, finish};
pub use self::listener::Listener;
pub(crate) use self::openapi::{Document, describe_api, describe_media, without_token};
pub(crate) use self::query::{Count, Day, Fraction, Given, LARGEST_NUMBER, Limit, Moment};
pub(crate) use self::reply::{Handled, Reply};
pub use self::tls::Tls;
