//! Tells a program that npm, pip or uv has unpacked from one that will stay where it is.

use std::path::Path;

/// One of these is at the top of a Python environment.
const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// The same for an environment that `uv tool` or pipx keeps for one command.
const TOOL_MARKS: [&str; 2] = ["uv-receipt.toml", "pipx_metadata.json"];

/// Whether this name for a program can go with a cache, a project's dependencies or a version of Node or Python.
/// An agent can also write to some of those.
pub(crate) fn is_fleeting(name: &Path) -> bool {
    let real = name.canonicalize().unwrap_or_else(|_| name.into());
    // `uv tool` and pipx keep their link, outside the environment, across upgrades.
    is_in_package(name) || (is_in_package(&real) && !has_mark(&real, &TOOL_MARKS))
}

fn is_in_package(program: &Path) -> bool {
    let is_from_npm = program.iter().any(|part| part == "node_modules");
    // uv can link an environment to the wheels in its cache, whose programs are in `NAME.data/scripts`.
    let is_in_wheel = top(program).and_then(Path::extension).is_some_and(|end| end == "data");
    is_from_npm || is_in_wheel || has_mark(program, &ENVIRONMENT_MARKS)
}

/// The folder above a program's `bin`.
fn top(program: &Path) -> Option<&Path> {
    program.parent()?.parent()
}

fn has_mark(program: &Path, marks: &[&str]) -> bool {
    top(program).is_some_and(|top| marks.iter().any(|mark| top.join(mark).exists()))
}
