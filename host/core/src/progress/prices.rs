//! Finds the price tables that come before the built-in one, and keeps them compiled.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::cache::Cache;
use crate::error::Error;
use crate::files::{self, Stamp};
use crate::places::{PRICES_FILE, PUBLISHED_PRICES_FILE, Places};
use crate::sandbox::Engine;
use crate::text;

/// The largest table.
pub const PRICES_MEBIBYTES: usize = 32;

/// Where tables are looked for.
#[derive(Clone)]
pub(super) struct PriceSource {
    /// In place of a folder's own table. It must be there.
    named: Option<PathBuf>,
    /// The first folder that holds either table is the only one that counts. So no user undercuts an admin.
    usual: Vec<PathBuf>,
}

pub(super) struct PriceFile {
    pub(super) path: PathBuf,
    file: File,
    stamp: Stamp,
}

#[derive(Default)]
pub(super) struct PriceFiles {
    pub(super) own: Option<PriceFile>,
    pub(super) published: Option<PriceFile>,
}

impl PriceSource {
    pub(super) fn new(places: &Places, named: Option<PathBuf>) -> Self {
        Self { named, usual: places.admin_then_user(PRICES_FILE) }
    }

    pub(super) fn find(&self) -> Result<PriceFiles, Error> {
        let optional = |path: &Path| files::if_present(PriceFile::open(path)).map_err(Error::file(path));
        let mut found = PriceFiles::default();
        for path in &self.usual {
            found.own = optional(path)?;
            found.published = optional(&path.with_file_name(PUBLISHED_PRICES_FILE))?;
            if found.own.is_some() || found.published.is_some() {
                break;
            }
        }
        if let Some(path) = &self.named {
            found.own = Some(PriceFile::open(path).map_err(Error::file(path))?);
        }
        Ok(found)
    }
}

impl PriceFile {
    fn open(path: &Path) -> io::Result<Self> {
        let (file, stamp) = files::open_ambient(path)?;
        Ok(Self { path: path.into(), file, stamp })
    }

    pub(super) fn written(&self) -> Option<jiff::Timestamp> {
        self.file.metadata().ok()?.modified().ok()?.try_into().ok()
    }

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
        let bytes = files::read_up_to(&self.file, PRICES_MEBIBYTES).map_err(Error::file(&self.path))?;
        let table = engine.instance()?.compile_prices(text::utf8(&bytes).map_err(bad)?)?.map_err(bad)?;
        if has_settled {
            cache.put(&key, table.as_bytes());
        }
        Ok(table)
    }
}
