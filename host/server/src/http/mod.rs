//! From a connection to a route's handler.

mod auth;
mod dispatch;
mod events;
mod listener;
mod router;
mod tls;

pub use self::listener::Listener;
pub use self::tls::Tls;
