//! Usage that an embedder reports, for a session that has no transcript.

use serde::Deserialize;
use serde_json::json;

use crate::error::Error;
use crate::progress::{Days, Options, Reducers, Usage};

/// No model request is larger, and sums of such stay exact in every language.
const MOST_TOKENS: u64 = 1 << 40;

/// The tokens of one model request. The counts are disjoint, and `output` includes reasoning.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reported {
    session: String,
    model: String,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
}

impl Reported {
    pub(super) fn session(&self) -> Result<&str, Error> {
        if self.session.is_empty() {
            return Err(Error::Input("usage needs the id of its session".into()));
        }
        Ok(&self.session)
    }

    /// Prices are the engine's business, so it is given the request as a stream of one line.
    pub(super) fn priced(&self, reducers: &Reducers) -> Result<Usage, Error> {
        let Self { input, output, cache_read, cache_write, .. } = *self;
        if [input, output, cache_read, cache_write].iter().any(|&count| count > MOST_TOKENS) {
            return Err(Error::Input(format!("a count of tokens is at most {MOST_TOKENS}")));
        }
        let usage = json!({
            "inputTokens": input, "outputTokens": output, "cacheReadTokens": cache_read, "cacheWriteTokens": cache_write,
        });
        let options = Options { model: Some(self.model.clone()), ..Options::default() };
        let mut reducer = reducers.open(&reducers.complete(&options, Days::AroundToday)?, None)?;
        reducer.feed(format!("{}\n", json!({"type": "result", "usage": usage})).as_bytes())?;
        Ok(reducer.summary()?.usage)
    }
}
