//! A runner that gets a new token is still the same runner, and what it has sent before still counts once.

use std::collections::BTreeSet;

use callgate_core::Error;

use super::connection::Connection;
use super::parameter::parameters;
use crate::who::Who;

/// Notes this token as one of the runner's, and gives the names of its others.
pub(super) fn other_tokens(connection: &mut Connection, who: &Who) -> Result<BTreeSet<String>, Error> {
    if !who.names_its_runner() {
        return Ok(BTreeSet::new());
    }
    let rows: Vec<String> =
        connection.rows("SELECT owner FROM senders WHERE runner = $1", &parameters![&who.runner])?;
    let mut names = BTreeSet::from_iter(rows);
    if !names.remove(&who.name) {
        let sql = "INSERT INTO senders VALUES ($1, $2) ON CONFLICT DO NOTHING";
        connection.execute(sql, &parameters![&who.runner, &who.name])?;
    }
    Ok(names)
}
