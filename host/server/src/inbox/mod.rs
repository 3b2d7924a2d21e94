//! The inbox as one page.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

pub(crate) struct Page {
    pub(crate) html: String,
    /// Lets nothing run but the page's own script.
    pub(crate) security_policy: String,
}

pub(crate) static PAGE: LazyLock<Page> = LazyLock::new(assemble);

fn assemble() -> Page {
    // A browser drops carriage returns before it hashes.
    let script = include_str!("inbox.js").replace('\r', "");
    let style = include_str!("inbox.css").replace('\r', "");
    let directives = [
        "default-src 'none'",
        &format!("script-src 'sha256-{}'", digest(&script)),
        &format!("style-src 'sha256-{}'", digest(&style)),
        "connect-src 'self'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
    ];
    let html = include_str!("inbox.html").replace("/* style */", &style).replace("/* script */", &script);
    Page { html, security_policy: directives.join("; ") }
}

fn digest(text: &str) -> String {
    STANDARD.encode(Sha256::digest(text))
}

pub(crate) fn script(_name: &str) -> Option<&'static str> {
    None
}
