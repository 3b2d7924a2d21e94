//! Finds a user's price table, and keeps it compiled.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::policy::{ADMIN_FILE, Compiled};
use crate::store::files;
use crate::{Error, Gate, text};

const NAME: &str = "prices.json";
const MEBIBYTES: usize = 32;

pub(super) struct PriceFile {
    path: PathBuf,
    file: File,
    /// Changes whenever the file does.
    pub(super) key: String,
    has_settled: bool,
}

impl Gate {
    /// The table that was named, else the admin's, else the user's.
    pub(super) fn price_file(&self) -> Result<Option<PriceFile>, Error> {
        let usual = [
            Some(Path::new(ADMIN_FILE).with_file_name(NAME)),
            self.0.store.places.config.as_ref().map(|folder| folder.join(NAME)),
        ];
        let named = self.0.sources.prices.clone();
        for path in named.iter().chain(usual.iter().flatten()) {
            let opened = if named.is_some() {
                files::open_ambient(path).map(Some)
            } else {
                files::if_present(files::open_ambient(path))
            };
            if let Some((file, stamp)) = opened.map_err(Error::file(path))? {
                let key = format!(
                    "prices-{}",
                    &text::sha256(format!("{} {stamp} {}", self.engine()?.digest, path.display()))[..40]
                );
                return Ok(Some(PriceFile { path: path.clone(), file, key, has_settled: stamp.has_settled() }));
            }
        }
        Ok(None)
    }
}

impl PriceFile {
    pub(super) fn compiled(self, gate: &Gate) -> Result<String, Error> {
        let cache = gate.0.store.cache().filter(|_| self.has_settled);
        if let Some(known) =
            cache.and_then(|cache| String::from_utf8(Compiled::cached(cache, &self.key)?.bytes().into()).ok())
        {
            return Ok(known);
        }
        let bad = |why: String| Error::file(&self.path)(io::Error::other(why));
        let bytes = files::read_up_to(&self.file, MEBIBYTES).map_err(Error::file(&self.path))?;
        let table = gate.engine()?.instance()?.compile_prices(text::utf8(&bytes).map_err(bad)?)?.map_err(bad)?;
        Compiled::keep(table.clone().into(), cache, &self.key);
        Ok(table)
    }
}
