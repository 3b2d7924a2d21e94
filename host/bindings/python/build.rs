//! Leaves Python's own functions to be found when the module is loaded, also in a build that maturin does not start.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
