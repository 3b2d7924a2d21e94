//! The native part of callgate's Python package. `callgate/_native.pyi` has its types.
//!
//! It only passes values to the bridge, and releases the GIL meanwhile.

mod values;

use callgate_bridge as bridge;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use self::values::Call;

pyo3::create_exception!(_native, Failure, PyException, "Its argument is the error, as JSON.");

fn released<T: Send>(python: Python, work: impl FnOnce() -> Result<T, bridge::Failure> + Send) -> PyResult<T> {
    python.detach(work).map_err(|failure| Failure::new_err(failure.to_json()))
}

#[pyclass(frozen)]
struct Gate(bridge::Gate);

#[pymethods]
impl Gate {
    #[new]
    fn new(python: Python, options: &str) -> PyResult<Self> {
        released(python, || bridge::Gate::open(options)).map(Self)
    }

    fn decide<'py>(&self, python: Python<'py>, door: &str, call: Call) -> PyResult<Bound<'py, PyTuple>> {
        values::decision(python, released(python, || self.0.decide(door, call.into()))?)
    }

    fn explain(&self, python: Python, call: Call) -> PyResult<String> {
        released(python, || self.0.explain(call.into()))
    }

    fn run(&self, python: Python, operation: &str) -> PyResult<String> {
        released(python, || self.0.run(operation))
    }

    fn add_module(&self, python: Python, name: &str, wasm: &[u8], signature: Option<&[u8]>) -> PyResult<String> {
        released(python, || self.0.add_module(name, wasm, signature))
    }

    fn reducer(&self, python: Python, options: &str, snapshot: Option<&[u8]>) -> PyResult<Reducer> {
        released(python, || self.0.reducer(options, snapshot)).map(Reducer)
    }
}

#[pyclass(frozen)]
struct Policy(bridge::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(python: Python, options: &str) -> PyResult<Self> {
        released(python, || bridge::Policy::open(options)).map(Self)
    }

    fn decide<'py>(&self, python: Python<'py>, call: Call) -> PyResult<Bound<'py, PyTuple>> {
        values::decision(python, released(python, || self.0.decide(call.into()))?)
    }

    fn explain(&self, python: Python, call: Call) -> PyResult<String> {
        released(python, || self.0.explain(call.into()))
    }
}

#[pyclass(frozen)]
struct Reducer(bridge::Reducer);

#[pymethods]
impl Reducer {
    #[new]
    fn new(python: Python, options: &str, snapshot: Option<&[u8]>) -> PyResult<Self> {
        released(python, || bridge::Reducer::open(options, snapshot)).map(Self)
    }

    fn run(&self, python: Python, operation: &str) -> PyResult<String> {
        released(python, || self.0.run(operation))
    }

    fn feed(&self, python: Python, bytes: &[u8], now: u64) -> PyResult<()> {
        released(python, || self.0.feed(bytes, now))
    }

    fn snapshot(&self, python: Python) -> PyResult<Vec<u8>> {
        released(python, || self.0.snapshot())
    }
}

#[pyfunction]
fn before_fork(python: Python) {
    python.detach(bridge::before_fork);
}

#[pyfunction]
fn after_fork_in_parent() {
    bridge::after_fork_in_parent();
}

#[pyfunction]
fn after_fork_in_child() {
    bridge::after_fork_in_child();
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Failure, Gate, Policy, Reducer, after_fork_in_child, after_fork_in_parent, before_fork};
}
