//! A policy's `[modules]`.

use toml::de::DeTable;

use super::document;
use super::reading::{File, Read, Value};
use crate::json::without_bom;
use crate::template;
use crate::wit::{Demand, Minimum, Problem, Source};

/// One source's table.
pub(super) struct Modules {
    demand: Demand,
    minimums: Vec<Minimum>,
}

pub(super) fn read(file: &File, policy: &DeTable) -> Read<Option<Modules>> {
    let Some(value) = policy.get("modules") else { return Ok(None) };
    let table = file.table("modules", value)?;
    file.check_keys(table, &["trusted_keys", "required", "minimum"])?;
    let key = |text: &str| match text.strip_prefix("ed25519:").is_some_and(|key| key.len() == 44) {
        true => Ok(vec![text.to_owned()]),
        false => Err("a key is `ed25519:` and 44 characters, as `callgate module keygen` prints it".into()),
    };
    let trusted_keys = file.each(table, "trusted_keys", key)?;
    if let Some(value) = table.get("trusted_keys").filter(|_| trusted_keys.is_empty()) {
        return Err(file.problem(value, "`trusted_keys` is empty. Fill it in, or remove it"));
    }
    let minimums = match table.get("minimum") {
        Some(value) if trusted_keys.is_empty() => {
            return Err(file.problem(value, "`minimum` needs `trusted_keys` beside it, as anyone can sign a version"));
        }
        Some(value) => read_minimums(file, value)?,
        None => Vec::new(),
    };
    let mut required = file.each(table, "required", |name| Ok(vec![name.to_owned()]))?;
    // To do without a module is worse than to have an old one.
    required.extend(minimums.iter().map(|minimum| minimum.name.clone()));
    Ok(Some(Modules { demand: Demand { source: file.name.into(), trusted_keys, required }, minimums }))
}

fn read_minimums(file: &File, value: &Value) -> Read<Vec<Minimum>> {
    let mut minimums = Vec::new();
    for (name, value) in file.table("minimum", value)? {
        let name = name.get_ref();
        let Some(version) = version(value) else {
            let hint = if value.get_ref().is_table() { ". Put a name that has a dot in quotes" } else { "" };
            let name = template::quote(name);
            let message = format!("the minimum of `{name}` must be a whole number from 1 to {}{hint}", u32::MAX);
            return Err(file.problem(value, message));
        };
        minimums.push(Minimum { source: file.name.into(), name: name.to_string(), version });
    }
    Ok(minimums)
}

fn version(value: &Value) -> Option<u32> {
    let number = value.get_ref().as_integer()?;
    u32::from_str_radix(number.as_str(), number.radix()).ok().filter(|&version| version > 0)
}

fn tables(sources: &[Source]) -> Read<Vec<Modules>> {
    let mut found = Vec::new();
    for (source, text) in sources.iter().filter_map(|source| Some((source, without_bom(source.text.as_deref()?)))) {
        // A key can be spelled with escapes, and in no other way.
        if text.contains("modules") || text.contains('\\') {
            let file = File::new(&source.name, text);
            found.extend(read(&file, &document::parse(&file, text)?)?);
        }
    }
    Ok(found)
}

/// What each source demands of modules.
///
/// # Errors
/// When a source is not TOML, or its `[modules]` has a fault.
pub fn demands(sources: &[Source]) -> Result<Vec<Demand>, Problem> {
    Ok(tables(sources)?.into_iter().map(|table| table.demand).collect())
}

/// The oldest version of each module that each source takes.
///
/// # Errors
/// As for [`demands`].
pub fn minimums(sources: &[Source]) -> Result<Vec<Minimum>, Problem> {
    Ok(tables(sources)?.into_iter().flat_map(|table| table.minimums).collect())
}
