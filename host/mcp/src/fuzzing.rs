//! The proxy's parser, for host/fuzz. It panics where a law is broken.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use serde_json::Value;

use crate::ambiguity;
use crate::message::{self, Message};

/// What the proxy forwards is one line, and means to the server what it meant to the gate.
pub fn framing(bytes: &[u8]) {
    let Ok(read) = Message::parse(bytes) else { return };
    if ambiguity::check(bytes).is_err() {
        return;
    }
    let line = message::one_line(bytes);
    let forwarded: Value = serde_json::from_slice(&line).unwrap();
    assert!(!line.contains(&b'\n') && !line.contains(&b'\r'));
    assert_eq!(forwarded, serde_json::from_slice::<Value>(bytes).unwrap());
    assert_eq!(forwarded["method"].as_str(), read.method.as_deref());
    assert_eq!(forwarded["id"], read.id);
}
