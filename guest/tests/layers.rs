//! The engine's modules import each other in one direction.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

use std::fs;
use std::path::Path;

/// Each may use only those before it.
const ORDER: &str =
    "limits listed inquiry json secrets template wild path patch invocation action shell call redact grants preview
    rules import rewrite policy runner models stream prices progress component";

fn source(path: &Path) -> String {
    if path.is_dir() {
        fs::read_dir(path).unwrap().map(|entry| source(&entry.unwrap().path())).collect()
    } else {
        let text = fs::read_to_string(path).unwrap();
        text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
    }
}

/// The names that follow `crate::`, alone or in braces.
fn imports(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(group) => names.extend(group.split('}').next().unwrap().split(',').map(str::trim)),
            None => names.extend(path.split(|c: char| !c.is_alphanumeric() && c != '_').next()),
        }
    }
    names
}

#[test]
fn no_module_imports_a_later_one() {
    let place = |name: &str| ORDER.split_whitespace().position(|known| known == name);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" {
            continue;
        }
        assert!(place(module).is_some(), "give `{module}` its place in ORDER");
        for import in imports(&source(&path)) {
            assert!(place(import) <= place(module), "`{module}` imports `{import}`, which comes after it");
        }
    }
}
