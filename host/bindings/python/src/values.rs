//! A call from Python, and a decision for it.

use callgate_bridge::{SentCall, SentDecision};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

fn field<'py, T: FromPyObjectOwned<'py>>(fields: &Bound<'py, PyTuple>, index: usize, name: &str) -> PyResult<T> {
    let value = fields.get_borrowed_item(index)?.extract::<T>().map_err(Into::<PyErr>::into);
    value.map_err(|error| PyTypeError::new_err(format!("the call's `{name}` is malformed: {error}")))
}

/// Reads what `_bridge.lower` gives. A derived reader would make its keys at their first use, which `forks` rules out.
pub(crate) fn call(fields: &Bound<PyTuple>) -> PyResult<SentCall> {
    Ok(SentCall {
        tool: field(fields, 0, "tool")?,
        args: field(fields, 1, "args")?,
        workspace: field(fields, 2, "workspace")?,
        cwd: field(fields, 3, "cwd")?,
        agent: field(fields, 4, "agent")?,
        read_only: field(fields, 5, "read_only")?,
        server: field(fields, 6, "server")?,
        activity: field(fields, 7, "activity")?,
        session: field(fields, 8, "session")?,
        id: field(fields, 9, "id")?,
        transcript: field(fields, 10, "transcript")?,
    })
}

/// The fields of Python's `Decision`, in its order.
pub(crate) fn decision(python: Python, decided: SentDecision) -> PyResult<Bound<PyTuple>> {
    let SentDecision { verdict, rule, reason, observed, cause, request, unrecorded } = decided;
    let observed = observed.map(|observed| decision(python, *observed)).transpose()?;
    (verdict, rule, reason, observed, cause, request, unrecorded).into_pyobject(python)
}
