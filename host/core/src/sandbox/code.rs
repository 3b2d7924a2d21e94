//! Compiled code on disk.
//!
//! These entries run natively, so they are trusted like the binary: only the owner can write them, and
//! each has a seal with its checksum. The seal also holds the file's stamp, which any write changes,
//! so that an untouched entry is mapped without being read.

#![allow(unsafe_code, reason = "loading compiled code is unsafe, and is checked here")]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};

use cap_std::fs::Dir;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::files::{self, Stamp};

pub(super) fn name(engine: &Engine, digest: &str) -> String {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    format!("engine-{digest}-{:016x}", settings.finish())
}

fn seal_name(name: &str) -> String {
    name.replacen("engine", "seal", 1)
}

fn seal(cache: &Dir, name: &str, stamp: Stamp, checksum: u32) -> io::Result<()> {
    files::replace(cache, &seal_name(name), format!("{checksum} {stamp}").as_bytes())
}

pub(super) fn save(cache: &Dir, name: &str, code: &[u8]) -> io::Result<()> {
    files::replace_durably(cache, name, code)?;
    seal(cache, name, Stamp::of(&cache.open(name)?.into_std().metadata()?), crc32fast::hash(code))
}

pub(super) fn load(engine: &Engine, cache: &Dir, name: &str) -> Option<Component> {
    let mut file = files::open_private(cache, name).ok()?;
    let stamp = Stamp::of(&file.metadata().ok()?);
    let sealed = String::from_utf8(files::read_private(cache, &seal_name(name)).ok()?).ok()?;
    let (checksum, sealed_stamp) = sealed.split_once(' ')?;
    if sealed_stamp != stamp.to_string() {
        // It may only have been copied, as into a container's image.
        let mut code = Vec::new();
        file.read_to_end(&mut code).ok()?;
        let checksum = checksum.parse().ok().filter(|&checksum| checksum == crc32fast::hash(&code))?;
        let _ = seal(cache, name, stamp, checksum);
    }
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    // SAFETY: only its owner can write the file, and the seal shows that it holds what `serialize`
    // gave. Entries are replaced by renaming, so a mapped one never changes.
    unsafe { Component::deserialize_file(engine, path) }.ok().or_else(|| {
        let code =
            files::read_private(cache, name).ok().filter(|code| checksum.parse() == Ok(crc32fast::hash(code)))?;
        // SAFETY: as above. This serves where `/dev/fd` is missing, or the folder forbids mapping code.
        unsafe { Component::deserialize(engine, code) }.ok()
    })
}
