//! A module on disk. The signature of `FILE` is beside it, in `FILE.sig`.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::modules::Signature;
use callgate_core::sandbox::MODULE_MEBIBYTES;
use callgate_core::{Error, files, text};
use serde_json::json;

const SIGNATURE_MEBIBYTES: usize = 1;

/// A module, with its signature if it has one. Neither has been checked.
pub struct ModuleFile {
    pub wasm: Vec<u8>,
    pub signature: Option<Signature>,
}

impl ModuleFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self { wasm: read_wasm(path)?, signature: read_signature(path)? })
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        fs::write(path, &self.wasm).map_err(Error::file(path))?;
        if let Some(signature) = &self.signature {
            write_signature(path, signature)?;
        }
        Ok(())
    }

    pub fn digest(&self) -> String {
        text::sha256(&self.wasm)
    }
}

/// Reads a module alone, whatever is beside it.
pub fn read_wasm(path: &Path) -> Result<Vec<u8>, Error> {
    files::read_named(path, MODULE_MEBIBYTES)
}

fn signature_path(module: &Path) -> PathBuf {
    module.with_added_extension("sig")
}

fn read_signature(module: &Path) -> Result<Option<Signature>, Error> {
    let path = signature_path(module);
    let Some(bytes) = files::read_ambient(&path, SIGNATURE_MEBIBYTES).map_err(Error::file(&path))? else {
        return Ok(None);
    };
    Signature::parse(&bytes).map(Some).map_err(|why| Error::bad_file(&path, why))
}

/// Gives the file that it wrote.
pub(crate) fn write_signature(module: &Path, signature: &Signature) -> Result<PathBuf, Error> {
    let path = signature_path(module);
    fs::write(&path, format!("{}\n", json!(signature))).map_err(Error::file(&path))?;
    Ok(path)
}
