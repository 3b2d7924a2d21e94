//! Cargo keeps the host's crates in layers, and this keeps the modules of each crate so.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

fn code(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text =
        if path.extension().is_some_and(|end| end == "rs") { fs::read_to_string(path).unwrap() } else { "".into() };
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The names that follow `crate::`, alone or in braces.
fn imports(code: &str) -> BTreeSet<String> {
    let first_name = |text: &str| text.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(group) => names.extend(group.split('}').next().unwrap().split(',').map(first_name)),
            None => names.extend([first_name(path)]),
        }
    }
    names
}

/// The modules that are left once those that use no other have been taken away, again and again.
fn in_circles(source: &Path) -> Vec<String> {
    let mut uses = BTreeMap::new();
    for path in fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()) {
        uses.insert(path.file_stem().unwrap().to_str().unwrap().to_owned(), imports(&code(&path)));
    }
    let is_lowest = |uses: &BTreeMap<String, BTreeSet<String>>, module: &String| {
        uses[module].iter().all(|used| used == module || !uses.contains_key(used))
    };
    while let Some(lowest) = uses.keys().find(|module| is_lowest(&uses, module)).cloned() {
        uses.remove(&lowest);
    }
    uses.into_keys().collect()
}

#[test]
fn no_modules_of_the_host_import_each_other() {
    let host = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources: Vec<_> = fs::read_dir(host).unwrap().map(|entry| entry.unwrap().path().join("src")).collect();
    sources.push(host.join("src"));
    sources.retain(|source| source.is_dir());
    assert!(sources.len() >= 10, "{sources:?}");
    for source in sources {
        assert_eq!(in_circles(&source), [""; 0], "{}", source.display());
    }
}

#[test]
fn a_circle_is_noticed() {
    let source = tempfile::tempdir().unwrap();
    for (name, code) in [("a.rs", "use crate::b::B;"), ("b.rs", "use crate::{a, c};"), ("c.rs", "")] {
        fs::write(source.path().join(name), code).unwrap();
    }
    assert_eq!(in_circles(source.path()), ["a", "b"]);
}
