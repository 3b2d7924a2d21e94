//! A policy's `[modules]`.

use toml::de::DeTable;

use super::document;
use super::reading::{File, Read};
use crate::json::without_bom;
use crate::wit::{Demand, Problem, Source};

pub(super) fn read(file: &File, policy: &DeTable) -> Read<Option<Demand>> {
    let Some(value) = policy.get("modules") else { return Ok(None) };
    let table = file.table("modules", value)?;
    file.check_keys(table, &["trusted_keys", "required"])?;
    let key = |text: &str| match text.strip_prefix("ed25519:").is_some_and(|key| key.len() == 44) {
        true => Ok(vec![text.to_owned()]),
        false => Err("a key is `ed25519:` and 44 characters, as `callgate module keygen` prints it".into()),
    };
    let trusted_keys = file.each(table, "trusted_keys", key)?;
    if let Some(value) = table.get("trusted_keys").filter(|_| trusted_keys.is_empty()) {
        return Err(file.problem(value, "`trusted_keys` is empty. Fill it in, or remove it"));
    }
    let required = file.each(table, "required", |name| Ok(vec![name.to_owned()]))?;
    Ok(Some(Demand { source: file.name.into(), trusted_keys, required }))
}

/// What each source demands of modules.
///
/// # Errors
/// When a source is not TOML, or its `[modules]` has a fault.
pub fn demands(sources: &[Source]) -> Result<Vec<Demand>, Problem> {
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
