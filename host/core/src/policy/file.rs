//! Reads a policy file, or only learns its digest.

use std::io;
use std::path::Path;

use crate::cache::Cache;
use crate::error::Error;
use crate::files::{self, Stamp};
use crate::text;

pub const POLICY_MEBIBYTES: usize = 16;
/// From this size on, hashing a file costs more than looking up its digest.
const LARGE_BYTES: u64 = 16 << 10;

pub struct PolicyText {
    pub text: String,
    /// Of the file's bytes.
    pub digest: String,
}

impl PolicyText {
    /// Reads a file that must be there.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (file, _) = files::open_ambient(path).map_err(Error::file(path))?;
        Self::of_open(path, file)
    }

    fn of_open(path: &Path, file: impl io::Read) -> Result<Self, Error> {
        let bytes = files::read_up_to(file, POLICY_MEBIBYTES).map_err(Error::file(path))?;
        let text = text::utf8(&bytes).map_err(|message| Error::Policy {
            file: path.display().to_string(),
            line: 0,
            message,
        })?;
        Ok(Self { text: text.into(), digest: text::sha256(&bytes) })
    }
}

/// A file that is there. A large one whose digest is known has not been read, and has no text.
pub(super) struct PolicyFile {
    pub(super) text: Option<String>,
    pub(super) digest: String,
}

/// With a cache, the digest of a large file is remembered. With none, every file is read.
pub(super) fn find(path: &Path, cache: Option<&Cache>) -> Result<Option<PolicyFile>, Error> {
    let Some((file, stamp)) = files::if_present(files::open_ambient(path)).map_err(Error::file(path))? else {
        // A link to a policy that has gone must not leave its rules silently out.
        if path.is_symlink() {
            return Err(Error::bad_file(path, "it is a link that leads nowhere"));
        }
        return Ok(None);
    };
    let cache = cache.filter(|_| stamp.size > LARGE_BYTES && stamp.has_settled());
    if let Some(known) = cache.and_then(|cache| cache.get(&digest_key(path, stamp))) {
        return Ok(Some(PolicyFile { text: None, digest: String::from_utf8_lossy(known.bytes()).into() }));
    }
    let PolicyText { text, digest } = PolicyText::of_open(path, file)?;
    if let Some(cache) = cache {
        cache.put(&digest_key(path, stamp), digest.as_bytes());
    }
    Ok(Some(PolicyFile { text: Some(text), digest }))
}

fn digest_key(path: &Path, stamp: Stamp) -> String {
    format!("digest-{}", &text::sha256(format!("{stamp} {}", path.display()))[..40])
}
