//! `seeds TARGET FOLDER` writes a target's first corpus.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let (target, folder) = env::args().nth(1).zip(env::args().nth(2)).ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(&folder)?;
    guest_fuzz::seeds::of(&target)
        .iter()
        .enumerate()
        .try_for_each(|(at, seed)| fs::write(Path::new(&folder).join(at.to_string()), seed))
}
