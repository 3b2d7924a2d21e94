//! Private keys on disk, and signing with them.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use callgate_core::modules::{Key, Release, Signature};
use callgate_core::sandbox::MODULE_MEBIBYTES;
use callgate_core::{Error, files, text};

use crate::file::{read_wasm, write_signature};

pub struct Signed {
    pub signature: Signature,
    /// The file that holds it.
    pub path: PathBuf,
}

/// Writes a new private key, and gives its public key. It never replaces a file.
pub fn create_key(path: &Path) -> Result<String, Error> {
    let pem = Key::generate().map_err(|error| Error::Input(error.to_string()))?;
    create_private(path, pem.as_bytes()).map_err(Error::file(path))?;
    let key = Key::parse(pem.as_bytes()).map_err(Error::Input)?;
    Ok(key.public())
}

fn create_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(bytes)
}

/// Writes the signature of a module beside it.
pub fn sign(module: &Path, key_file: &Path, release: Option<Release>) -> Result<Signed, Error> {
    if let Some(release) = release.as_ref().filter(|release| !text::is_name(&release.name)) {
        return Err(Error::module(text::start(&release.name, 64), text::NAME_RULE));
    }
    let pem = files::read_named(key_file, MODULE_MEBIBYTES)?;
    let key = Key::parse(&pem).map_err(|why| Error::bad_file(key_file, why))?;
    let signature = key.sign(&read_wasm(module)?, release);
    let path = write_signature(module, &signature)?;
    Ok(Signed { signature, path })
}
