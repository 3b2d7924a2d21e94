//! The server's log, on standard error.

use std::io;

use callgate_core::{Error, text};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy)]
pub enum LogFormat {
    Text,
    /// One object on each line.
    Json,
}

/// Starts the log of this process. With `every_request`, each request has a line, which never holds its query or body.
pub fn start_log(format: LogFormat, every_request: bool) {
    let level = if every_request { LevelFilter::DEBUG } else { LevelFilter::INFO };
    // A library's own lines could quote a URL or a statement.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    // Reporting that standard error is closed would panic.
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // A program that has a log already keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(only_ours).try_init();
}

/// For a failure that no request is told of.
pub(crate) fn failure(error: &Error) {
    tracing::warn!("{}", text::printable(&error.to_string()));
}
