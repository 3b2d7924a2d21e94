//! How far a session's stream has been fed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::Error;

use super::parameter::parameters;
use super::record::Record;
use super::row::from_row;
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

#[derive(Default)]
struct FedRow {
    fed: u64,
    /// In base64.
    snapshot: String,
    carried_tokens: u64,
    carried_usd: f64,
}
from_row!(FedRow { fed, snapshot, carried_tokens, carried_usd });

impl Data {
    pub(crate) fn fed(&self, session: &str) -> Result<Fed, Error> {
        let sql = "SELECT fed, snapshot, carried_tokens, carried_usd FROM sessions WHERE id = $1";
        let row: FedRow = self.database.row(sql, &parameters![session])?.unwrap_or_default();
        Ok(Fed {
            bytes: row.fed,
            snapshot: STANDARD.decode(row.snapshot).unwrap_or_default(),
            carried: Counted { tokens: row.carried_tokens, usd: row.carried_usd },
        })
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
        let snapshot = STANDARD.encode(&to.snapshot);
        let parameters = parameters![session, from, to.bytes, snapshot, to.carried.tokens, to.carried.usd];
        self.database.transaction(|connection| {
            let is_next = connection.execute(sql, &parameters)? > 0;
            if is_next {
                ledger::append(connection, who, records)?;
            }
            Ok(is_next)
        })
    }
}
