//! The inbox: one page, and the ES modules that it loads from beside itself.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

pub(crate) struct Page {
    pub(crate) html: String,
    /// Lets nothing run but this server's own scripts, and no text become markup.
    pub(crate) security_policy: String,
}

pub(crate) static PAGE: LazyLock<Page> = LazyLock::new(assemble);

struct Script {
    name: &'static str,
    source: &'static str,
}

macro_rules! scripts {
    ($($name:literal,)*) => {
        &[$(Script { name: $name, source: include_str!(concat!("scripts/", $name)) },)*]
    };
}

/// `main.js` starts the page, and `router.js` has the table of its views.
const SCRIPTS: &[Script] = scripts![
    "api.js",
    "card.js",
    "clock.js",
    "confirm.js",
    "dom.js",
    "draft-page.js",
    "editor.js",
    "entry-list.js",
    "entry.js",
    "feed.js",
    "filters.js",
    "format.js",
    "grants.js",
    "inbox-page.js",
    "keys.js",
    "leases-page.js",
    "ledger-page.js",
    "links.js",
    "listing.js",
    "live.js",
    "main.js",
    "notices.js",
    "outcome.js",
    "patch.js",
    "pending.js",
    "policy-page.js",
    "preview.js",
    "request-page.js",
    "requests.js",
    "router.js",
    "runners-page.js",
    "session-page.js",
    "sessions-page.js",
    "sessions.js",
    "sign-in.js",
    "spend-page.js",
    "steady.js",
    "token.js",
    "tokens-page.js",
    "trial.js",
    "upload-page.js",
    "version-page.js",
    "versions.js",
    "widgets.js",
];

/// A later one wins over an earlier one.
const STYLES: [&str; 5] = [
    include_str!("styles/base.css"),
    include_str!("styles/frame.css"),
    include_str!("styles/widgets.css"),
    include_str!("styles/listing.css"),
    include_str!("styles/pages.css"),
];

/// What `GET /inbox/{name}` gives.
pub(crate) fn script(name: &str) -> Option<&'static str> {
    SCRIPTS.iter().find(|script| script.name == name).map(|script| script.source)
}

fn assemble() -> Page {
    // A browser drops carriage returns before it hashes.
    let style = STYLES.concat().replace('\r', "");
    let directives = [
        "default-src 'none'",
        "script-src 'self'",
        &format!("style-src 'sha256-{}'", STANDARD.encode(Sha256::digest(&style))),
        "connect-src 'self'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
    ];
    let html = include_str!("inbox.html").replace("/* style */", &style).replace("<!-- preloads -->", &preloads());
    Page { html, security_policy: directives.join("; ") }
}

/// Has the browser ask for all modules at once, and not one level of imports after another.
fn preloads() -> String {
    let link = |script: &Script| format!(r#"<link rel="modulepreload" href="inbox/{}">"#, script.name);
    SCRIPTS.iter().map(link).collect::<Vec<_>>().join("\n")
}
