//! Keeps a forked child from waiting on a lock that another thread held.

use std::path::PathBuf;

use callgate_bridge as bridge;
use pyo3::prelude::*;

use crate::Gate;

#[pyfunction]
pub(crate) fn before_fork(python: Python) {
    python.detach(bridge::before_fork);
}

#[pyfunction]
pub(crate) fn after_fork_in_parent() {
    bridge::after_fork_in_parent();
}

#[pyfunction]
pub(crate) fn after_fork_in_child() {
    bridge::after_fork_in_child();
}

/// Has PyO3 make the values that it would otherwise make at their first use.
///
/// It holds a lock for that and lets go of the GIL. That is outside the bridge's operations, so another thread could
/// fork just then. Only arguments of the wrong type need such values, so this passes one of each kind.
pub(crate) fn set_up_pyo3(python: Python) {
    let none = python.None().into_bound(python);
    let _ = none.extract::<bool>();
    let _ = none.extract::<PathBuf>();
    let _ = none.extract::<Vec<PathBuf>>();
    let _ = python.get_type::<Gate>().call1((none,));
}
