//! The files that come with a module.

use callgate_core::modules::Signature;
use callgate_registry::cases;
use serde_json::json;

/// The signatures of `tests/fixtures` are of this module.
const DIGEST: &str = "846458ee2662d3f5881d11049ec134b5223bfdf79c50665ea2c9f27bfabf30d1";

/// A cases file gives a case or an error. A signature survives being stored, and no edit makes it say something else.
pub fn modules(bytes: &[u8]) {
    assert!(cases::parse(bytes).map_or_else(|why| !why.is_empty(), |cases| !cases.is_empty()));
    let Ok(signature) = Signature::parse(bytes) else { return };
    let stored = json!(signature);
    assert_eq!(json!(Signature::parse(stored.to_string().as_bytes()).unwrap()), stored);
    if signature.covers(DIGEST) {
        let signed = [json!(null), json!({"name": "guard", "version": 7}), json!({"name": "guard", "version": 8})];
        assert!(signed.contains(&stored["module"]), "{stored}");
    }
}
