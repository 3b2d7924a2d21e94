//! Paths as text. Nothing here follows a link.

use std::borrow::Cow;

use crate::wild::{self, DEEP};

/// A Windows path as WSL names it. Other paths are unchanged.
pub(crate) fn posix(path: &str) -> Cow<'_, str> {
    match path.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => {
            let drive = char::from(drive.to_ascii_lowercase());
            Cow::Owned(format!("/mnt/{drive}{}", wild::literal(&path[2..]).replace('\\', "/")))
        }
        _ => wild::literal(path),
    }
}

/// A path as seen from `cwd`.
pub(crate) fn join(cwd: &str, path: &str) -> String {
    if path.starts_with(['/', wild::ANY, wild::SPLIT]) { path.into() } else { [cwd, "/", path].concat() }
}

/// An absolute path with no `.`, `..` or doubled slash. Links are not followed.
pub(crate) fn normalize(path: &str) -> Cow<'_, str> {
    let is_odd = |segment: &str| matches!(segment, "" | "." | "..");
    if !path.starts_with('/') || path == "/" || !may_be_untidy(path) || !path[1..].split('/').any(is_odd) {
        return Cow::Borrowed(path);
    }
    let mut out = String::with_capacity(path.len());
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        if segment != ".." {
            out.extend(["/", segment]);
            continue;
        }
        // `**` can be no folder at all, and then `..` leaves the one before it.
        let deep = out.ends_with(DEEP);
        out.truncate(out.trim_end_matches(['/', DEEP]).rfind('/').unwrap_or(0));
        if deep {
            out.extend(['/', DEEP]);
        }
    }
    Cow::Owned(if out.is_empty() { "/".into() } else { out })
}

/// What follows `folder` in a path that is it or is in it.
pub(crate) fn beneath<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.strip_suffix('/').unwrap_or(folder))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The last name in a path.
pub(crate) fn file_name(path: &str) -> &str {
    let path = if path.ends_with('/') { path.trim_end_matches('/') } else { path };
    &path[last(path, b'/').map_or(0, |slash| slash + 1)..]
}

/// The names in a path, without empty ones. `str::split` sets up a search for every name, which costs more
/// than these short names do, and every decision splits several paths several times.
#[derive(Clone)]
pub(crate) struct Segments<'a>(&'a str);

pub(crate) fn segments(path: &str) -> Segments<'_> {
    Segments(path)
}

impl<'a> Iterator for Segments<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let start = self.0.bytes().position(|byte| byte != b'/')?;
        let rest = self.0.get(start..)?;
        let (name, rest) = rest.split_at(rest.bytes().position(|byte| byte == b'/').unwrap_or(rest.len()));
        self.0 = rest;
        Some(name)
    }
}

/// Where the last of an ASCII character is.
pub(crate) fn last(text: &str, wanted: u8) -> Option<usize> {
    text.bytes().rposition(|byte| byte == wanted)
}

/// Whether some slash is followed by a dot or a slash, or ends the path.
pub(crate) fn may_be_untidy(path: &str) -> bool {
    let bytes = path.as_bytes();
    path.ends_with('/') || memchr::memchr_iter(b'/', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'.' | b'/')))
}
