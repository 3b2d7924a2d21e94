//! Turns the files of `programs/` into one static table, so that a hook process parses nothing to use it.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::{env, fs, io, path::Path};

use serde::Deserialize;

const ROLES: &[&str] = &[
    "plain",
    "read",
    "write",
    "empties",
    "place",
    "fetch",
    "alters",
    "loads",
    "variables",
    "script",
    "chdir",
    "recursive",
    "pattern",
    "pattern_file",
    "target",
    "filter",
    "list",
    "in_place",
    "shows",
    "inert",
];
/// A program's subcommands have these if it does.
const INHERITED: &[&str] = &["single_dash", "whole_names", "changes_here"];
const TRAITS: &[&str] = &[
    "wraps_after_dashes",
    "judged",
    "assigns",
    "joins",
    "ordered",
    "single_dash",
    "whole_names",
    "plus_options",
    "here",
    "counts",
    "checked",
    "names_only",
    "changes_here",
    "launches",
    "runs_operands",
    "key_ends_options",
    "interleaved",
    "always_recursive",
];

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    operands: String,
    #[serde(default)]
    traits: String,
    handler: Option<String>,
    wraps: Option<usize>,
    keeps_lines: Option<String>,
    #[serde(flatten)]
    roles: BTreeMap<String, String>,
}

fn variant(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn options(name: &str, entry: &Entry) -> Result<String, Box<dyn Error>> {
    let mut rows = BTreeMap::new();
    for (role, list) in &entry.roles {
        if !ROLES.contains(&role.as_str()) {
            return Err(format!("{name}: unknown key {role}").into());
        }
        for option in list.split_whitespace() {
            let takes = match option.chars().last() {
                Some('=') => "Value",
                Some('?') => "Attached",
                _ => "Nothing",
            };
            let names: Vec<&str> = option.trim_end_matches(['=', '?']).split('|').collect();
            for spelling in &names {
                let row = format!(
                    "({spelling:?}, &Opt {{ names: &{names:?}, takes: Takes::{takes}, role: Role::{} }}),",
                    variant(role)
                );
                if rows.insert((spelling.len(), *spelling), row).is_some() {
                    return Err(format!("{name}: {spelling} is listed twice").into());
                }
            }
        }
    }
    Ok(rows.into_values().collect())
}

/// Each heading of every file, with what stands under it.
fn entries() -> Result<Vec<(String, Entry)>, Box<dyn Error>> {
    let mut paths = fs::read_dir("programs")?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let mut entries = Vec::new();
    for path in paths {
        let file: BTreeMap<String, Entry> =
            toml::from_str(&fs::read_to_string(&path)?).map_err(|error| format!("{}: {error}", path.display()))?;
        entries.extend(file);
    }
    Ok(entries)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=programs");
    let table = entries()?;
    let mut rows = BTreeMap::new();
    for (names, entry) in &table {
        for name in names.split(',').map(str::trim) {
            if rows.insert(name, (rows.len(), entry)).is_some() {
                return Err(format!("{name} is listed twice").into());
            }
        }
    }
    let (mut code, mut arms) = (String::new(), String::new());
    for (name, (index, entry)) in &rows {
        let root = name.split(' ').next().and_then(|root| rows.get(root)).ok_or(format!("{name} has no parent"))?.1;
        let children = rows.iter().filter_map(|(other, (index, _))| {
            let word = other.strip_prefix(name)?.strip_prefix(' ').filter(|word| !word.contains(' '))?;
            Some(format!("({word:?}, &PROGRAM_{index}),"))
        });
        if let Some(unknown) = entry.traits.split_whitespace().find(|word| !TRAITS.contains(word)) {
            return Err(format!("{name}: unknown trait {unknown}").into());
        }
        let has = |entry: &Entry, name: &str| entry.traits.split_whitespace().any(|word| word == name);
        let traits = TRAITS
            .iter()
            .map(|name| format!("{name}: {},", has(entry, name) || INHERITED.contains(name) && has(root, name)));
        let keeps_lines =
            entry.keeps_lines.as_ref().map(|list| format!("Some(&{:?})", list.split_whitespace().collect::<Vec<_>>()));
        writeln!(
            code,
            "static PROGRAM_{index}: Program = Program {{ name: {name:?}, options: &[{}], subcommands: &[{}], operands: &[{}], \
             handler: Handler::{}, wraps: {:?}, keeps_lines: {}, {} }};",
            options(name, entry)?,
            children.collect::<String>(),
            entry.operands.split_whitespace().map(|usage| format!("Use::{},", variant(usage))).collect::<String>(),
            variant(entry.handler.as_ref().or(root.handler.as_ref()).map_or("none", String::as_str)),
            entry.wraps,
            keeps_lines.as_deref().unwrap_or("None"),
            traits.collect::<String>(),
        )?;
        if !name.contains(' ') {
            writeln!(arms, "{name:?} => Some(&PROGRAM_{index}),")?;
        }
    }
    writeln!(code, "fn listed(name: &str) -> Option<&'static Program> {{ match name {{ {arms} _ => None }} }}")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("programs.rs"), code)?)
}
