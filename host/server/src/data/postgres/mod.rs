//! Reaches PostgreSQL, directly or through a pooler.

mod client;
mod parameters;
mod target;
mod tls;
mod verifier;

use callgate_core::Error;

pub(super) use self::client::Client;
pub(super) use self::target::Target;

/// `why` must not quote the URL, which can hold a password.
fn bad_url(why: impl std::fmt::Display) -> Error {
    Error::Input(format!("the database's URL cannot be used: {why}"))
}
