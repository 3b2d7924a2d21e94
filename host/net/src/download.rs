//! Fetches one public file.

use std::error::Error;
use std::io;
use std::time::Duration;

use reqwest::Url;

const SILENCE: Duration = Duration::from_secs(30);
const WHOLE: Duration = Duration::from_secs(300);

/// The library's own message names only the URL, and the last of its causes says what happened.
fn cause(error: reqwest::Error) -> io::Error {
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    io::Error::other(cause.to_string())
}

async fn fetch(url: Url, mebibytes: usize) -> io::Result<Vec<u8>> {
    let client = crate::client_for(&url).read_timeout(SILENCE).timeout(WHOLE).build().map_err(cause)?;
    let mut response = client.get(url).send().await.map_err(cause)?;
    if !response.status().is_success() {
        return Err(io::Error::other(format!("the server answered {}", response.status())));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        body.extend(chunk);
        if body.len() > mebibytes << 20 {
            return Err(io::Error::other(format!("it is larger than {mebibytes} MiB")));
        }
    }
    Ok(body)
}

/// Gives a file of at most `mebibytes`. Beyond this machine it needs TLS, and it follows no redirect.
pub fn download(url: &str, mebibytes: usize) -> io::Result<Vec<u8>> {
    let url = Url::parse(url).map_err(io::Error::other)?;
    if url.scheme() != "https" && !crate::is_loopback(&url) {
        return Err(io::Error::other("anyone on the way could change it. Use https"));
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(fetch(url, mebibytes))
}
