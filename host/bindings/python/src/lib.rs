//! The native part of callgate's Python package. `callgate/_native.pyi` has its types.
//!
//! It only passes values to the bridge, and releases the GIL meanwhile.

mod forks;
mod values;

use callgate_bridge as bridge;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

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

    fn decide<'py>(&self, python: Python<'py>, door: &str, call: &Bound<PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        let call = values::call(call)?;
        values::decision(python, released(python, || self.0.decide(door, call))?)
    }

    fn explain(&self, python: Python, call: &Bound<PyTuple>) -> PyResult<String> {
        let call = values::call(call)?;
        released(python, || self.0.explain(call))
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

    fn decide<'py>(&self, python: Python<'py>, call: &Bound<PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        let call = values::call(call)?;
        values::decision(python, released(python, || self.0.decide(call))?)
    }

    fn explain(&self, python: Python, call: &Bound<PyTuple>) -> PyResult<String> {
        let call = values::call(call)?;
        released(python, || self.0.explain(call))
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

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::forks::{after_fork_in_child, after_fork_in_parent, before_fork};
    #[pymodule_export]
    use super::{Failure, Gate, Policy, Reducer};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) {
        super::forks::set_up_pyo3(module.py());
    }
}
