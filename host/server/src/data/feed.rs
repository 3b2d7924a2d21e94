//! How far a session's stream has been fed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::Error;
use serde_json::json;

use super::record::Record;
use super::{Data, ledger};
use crate::who::Who;

#[derive(Clone, Copy, Default)]
pub(crate) struct Counted {
    pub(crate) tokens: u64,
    pub(crate) usd: f64,
}

pub(crate) struct Fed {
    pub(crate) bytes: u64,
    /// Of the reducer after those bytes. Empty if there is none.
    pub(crate) snapshot: Vec<u8>,
    /// What the bytes had come to before that reducer began.
    pub(crate) carried: Counted,
}

impl Data {
    pub(crate) fn fed(&self, session: &str) -> Result<Fed, Error> {
        let sql = "SELECT fed, snapshot, carried_tokens, carried_usd FROM sessions WHERE id = $1";
        let row = self.database.row(sql, &[json!(session)])?.unwrap_or_default();
        let snapshot = STANDARD.decode(row["snapshot"].as_str().unwrap_or_default()).unwrap_or_default();
        let tokens = row["carried_tokens"].as_u64().unwrap_or(0);
        let usd = row["carried_usd"].as_f64().unwrap_or(0.0);
        Ok(Fed { bytes: row["fed"].as_u64().unwrap_or(0), snapshot, carried: Counted { tokens, usd } })
    }

    /// Keeps what the bytes from the offset `from` on have added. False if other bytes came first.
    pub(crate) fn advance_fed(
        &self,
        who: &Who,
        session: &str,
        from: u64,
        to: &Fed,
        records: &[Record],
    ) -> Result<bool, Error> {
        let sql = "UPDATE sessions SET fed = $3, snapshot = $4, carried_tokens = $5, carried_usd = $6
            WHERE id = $1 AND fed = $2 RETURNING id";
        let parameters = [
            json!(session),
            json!(from),
            json!(to.bytes),
            json!(STANDARD.encode(&to.snapshot)),
            json!(to.carried.tokens),
            json!(to.carried.usd),
        ];
        self.database.transaction(|connection| {
            let is_next = connection.row(sql, &parameters)?.is_some();
            if is_next {
                ledger::append(connection, who, records)?;
            }
            Ok(is_next)
        })
    }
}
