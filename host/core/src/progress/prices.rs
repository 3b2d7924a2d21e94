//! Finds a user's price table, and keeps it compiled.

use std::fs::File;
use std::path::PathBuf;

use crate::cache::Cache;
use crate::error::Error;
use crate::files::{self, Stamp};
use crate::places::{PRICES_FILE, Places};
use crate::sandbox::Engine;
use crate::text;

const MEBIBYTES: usize = 32;

/// Where a table is looked for.
#[derive(Clone)]
pub(super) enum PriceSource {
    /// This file, which must be there.
    Named(PathBuf),
    /// The first of these that is there.
    Usual(Vec<PathBuf>),
}

pub(super) struct PriceFile {
    path: PathBuf,
    file: File,
    stamp: Stamp,
}

impl PriceSource {
    pub(super) fn new(places: &Places, named: Option<PathBuf>) -> Self {
        named.map_or_else(|| Self::Usual(places.admin_then_user(PRICES_FILE)), Self::Named)
    }

    pub(super) fn find(&self) -> Result<Option<PriceFile>, Error> {
        match self {
            Self::Named(path) => {
                let (file, stamp) = files::open_ambient(path).map_err(Error::file(path))?;
                Ok(Some(PriceFile { path: path.clone(), file, stamp }))
            }
            Self::Usual(paths) => {
                for path in paths {
                    let opened = files::if_present(files::open_ambient(path)).map_err(Error::file(path))?;
                    if let Some((file, stamp)) = opened {
                        return Ok(Some(PriceFile { path: path.clone(), file, stamp }));
                    }
                }
                Ok(None)
            }
        }
    }
}

impl PriceFile {
    /// Changes whenever the file or the engine does.
    pub(super) fn key(&self, engine: &Engine) -> String {
        let inputs = format!("{} {} {}", engine.digest, self.stamp, self.path.display());
        format!("prices-{}", &text::sha256(inputs)[..40])
    }

    pub(super) fn compiled(self, engine: &Engine, cache: &Cache) -> Result<String, Error> {
        let key = self.key(engine);
        let has_settled = self.stamp.has_settled();
        if has_settled
            && let Some(known) = cache.get(&key)
            && let Ok(table) = str::from_utf8(known.bytes())
        {
            return Ok(table.into());
        }
        let bad = |why: String| Error::bad_file(&self.path, why);
        let bytes = files::read_up_to(&self.file, MEBIBYTES).map_err(Error::file(&self.path))?;
        let table = engine.instance()?.compile_prices(text::utf8(&bytes).map_err(bad)?)?.map_err(bad)?;
        if has_settled {
            cache.put(&key, table.as_bytes());
        }
        Ok(table)
    }
}
