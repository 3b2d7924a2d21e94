//! A call from Python, and a decision for it.

use std::path::PathBuf;

use callgate_bridge::{SentCall, SentDecision};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// What `_bridge.lower` gives.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Call {
    tool: String,
    args: String,
    workspace: Vec<PathBuf>,
    cwd: PathBuf,
    agent: String,
    read_only: bool,
    server: Option<String>,
    activity: Option<String>,
    session: Option<String>,
    id: Option<String>,
    transcript: Option<PathBuf>,
}

impl From<Call> for SentCall {
    fn from(call: Call) -> Self {
        let Call { tool, args, workspace, cwd, agent, read_only, server, activity, session, id, transcript } = call;
        Self { tool, args, workspace, cwd, agent, read_only, server, activity, session, id, transcript }
    }
}

/// The fields of Python's `Decision`, in its order.
pub(crate) fn decision(python: Python, decided: SentDecision) -> PyResult<Bound<PyTuple>> {
    let SentDecision { verdict, rule, reason, observed, cause, request, unrecorded } = decided;
    let observed = observed.map(|observed| decision(python, *observed)).transpose()?;
    (verdict, rule, reason, observed, cause, request, unrecorded).into_pyobject(python)
}
