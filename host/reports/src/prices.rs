//! Keeps a copy of the published price table, beside the user's own.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use callgate_core::places::PUBLISHED_PRICES_FILE;
use callgate_core::progress::{PRICES_MEBIBYTES, Reducers};
use callgate_core::{Error, Places, files, text};
use serde::Serialize;
use serde_json::value::RawValue;

type Table = BTreeMap<String, Box<RawValue>>;

#[derive(Serialize)]
pub struct Updated {
    pub file: PathBuf,
    /// Entries of the new table.
    pub models: usize,
    /// Entries of the earlier copy that the new table has dropped, and that stay.
    pub retired: usize,
    /// False where an admin's prices replace the user's.
    pub in_force: bool,
}

fn parse(bytes: &[u8]) -> Result<Table, String> {
    let json = text::utf8(bytes)?;
    serde_json::from_str(json).map_err(|error| format!("it is not a JSON object of models: {error}"))
}

/// Replaces the copy by `bytes`, which came from `source`. After an error the earlier copy is as it was.
pub fn update(reducers: &Reducers, places: &Places, source: &str, bytes: &[u8]) -> Result<Updated, Error> {
    let bad = |why: String| Error::bad_file(source, why);
    let check = |table: &Table| {
        let json = serde_json::to_string(table).map_err(|error| bad(error.to_string()))?;
        reducers.check_prices(&json).map(|checked| checked.map(|()| json))
    };
    let new = parse(bytes).map_err(bad)?;
    let alone = check(&new)?.map_err(bad)?;
    let models = new.len();

    let folder = places.config.as_ref().ok_or_else(|| Error::Input("set HOME or CALLGATE_HOME".into()))?;
    let file = folder.join(PUBLISHED_PRICES_FILE);
    // An update is also how a damaged copy is mended.
    let earlier = files::read_ambient(&file, PRICES_MEBIBYTES).ok().flatten().unwrap_or_default();
    let mut merged = parse(&earlier).unwrap_or_default();
    merged.extend(new);
    let (json, retired) = match check(&merged)? {
        Ok(json) if json.len() <= PRICES_MEBIBYTES << 20 => (json, merged.len() - models),
        _ => (alone, 0),
    };

    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::file(folder))?;
    // An admin copies it to where every user must read it.
    files::replace_with_mode(&file, json.as_bytes(), 0o644).map_err(Error::file(&file))?;
    let in_force = reducers.published_prices()?.as_ref() == Some(&file);
    Ok(Updated { file, models, retired, in_force })
}
