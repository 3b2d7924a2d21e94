//! Codex. It takes an allow or an ask for a broken hook, and then runs the tool.

use super::{Dialect, Payload, claude};
use crate::{Call, Error};

pub(super) const DIALECT: Dialect =
    Dialect { agent: "codex", takes_allow: false, enforces_ask: false, write: claude::write };

pub(super) fn call(payload: &Payload) -> Result<Call, Error> {
    let mut call = payload.call("tool_name", "tool_input")?;
    // `cwd` is where the model wants the command to run, and this is where the session began.
    if let Some(start) = payload.text("workspace_cwd")? {
        call.inner.workspace.extend(crate::workspace::around(&start, &crate::store::Places::find().home));
    }
    Ok(call)
}
