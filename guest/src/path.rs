//! Paths as text. Nothing here follows a link.

use std::borrow::Cow;

use crate::wild::Wildcard::{Deep, Name, Star};
use crate::wild::{self, DEEP, SLASH, VISIBLE, WildStr, WildString};
use crate::wit::Machine;

/// The folders of a machine that commands and rules can name, in the spelling that paths are compared in.
pub(crate) struct Folders {
    /// Empty if it is not known.
    pub(crate) home: WildString,
    pub(crate) temp: Vec<WildString>,
    pub(crate) gate: Vec<WildString>,
}

impl Folders {
    pub(crate) fn of(machine: &Machine) -> Self {
        let mut temp = absolute_folders(&machine.temp);
        // `TMPDIR=/` would make every file a temporary one.
        temp.retain(|folder| folder != "/");
        Self { home: absolute_folder(&machine.home).unwrap_or_default(), temp, gate: absolute_folders(&machine.gate) }
    }
}

fn absolute_folder(path: &str) -> Option<WildString> {
    let path = posix(path);
    path.starts_with('/').then(|| normalize(&path).into_owned())
}

/// The absolute ones among some folders, in the spelling that paths are compared in.
pub(crate) fn absolute_folders(paths: &[String]) -> Vec<WildString> {
    paths.iter().filter_map(|path| absolute_folder(path)).collect()
}

/// A Windows path as WSL names it. Other paths are unchanged.
pub(crate) fn posix(path: &str) -> Cow<'_, WildStr> {
    match path.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => {
            let drive = char::from(drive.to_ascii_lowercase());
            Cow::Owned(wild::literal(&format!("/mnt/{drive}{}", path[2..].replace('\\', "/"))).into_owned())
        }
        _ => wild::literal(path),
    }
}

/// A path as seen from `cwd`.
pub(crate) fn join(cwd: &WildStr, path: &WildStr) -> WildString {
    if is_relative(path) { WildString::concat([cwd, SLASH, path]) } else { path.into() }
}

/// Whether the path surely starts from the current folder.
pub(crate) fn is_relative(path: &WildStr) -> bool {
    !path.starts_with('/') && !path.starts_unknown()
}

/// An absolute path with no `.`, `..` or doubled slash. Links are not followed.
pub(crate) fn normalize(path: &WildStr) -> Cow<'_, WildStr> {
    let is_odd = |segment: &WildStr| matches!(segment.as_str(), "" | "." | "..");
    if !path.starts_with('/') || path == "/" || !may_be_untidy(path) || !path[1..].split('/').any(is_odd) {
        return Cow::Borrowed(path);
    }
    let mut out = WildString::with_capacity(path.len());
    for segment in segments(path).filter(|segment| *segment != ".") {
        if segment != ".." {
            out.push('/');
            out.push_text(segment);
            continue;
        }
        // `**` can be no folder at all, and then `..` leaves the one before it.
        let is_deep = out.ends_with(|c| Deep.is(c));
        out.truncate(without_deep_end(&out).rfind('/').unwrap_or(0));
        if is_deep {
            out.push('/');
            out.push(Deep);
        }
    }
    Cow::Owned(if out.is_empty() { SLASH.into() } else { out })
}

/// The path without the slashes and `**` that it ends in.
pub(crate) fn without_deep_end(path: &WildStr) -> &WildStr {
    let mut rest = path.trim_end_matches('/');
    while let Some(start) = rest.strip_suffix(VISIBLE).or(rest.strip_suffix(DEEP)) {
        rest = start.trim_end_matches('/');
    }
    rest
}

/// Whether the path is whatever a search finds: its name is open at both ends, as `*` and `*test*` are.
pub(crate) fn is_any_found(path: &WildStr) -> bool {
    let is_open = |c: char| Name.is(c) || Star.is(c);
    let name = file_name(path);
    name.starts_with(is_open) && name.ends_with(is_open) && segments(path).any(is_deep)
}

/// Whether a name in a path stands for any number of folders.
pub(crate) fn is_deep(name: &WildStr) -> bool {
    name == DEEP || name == VISIBLE
}

/// What follows `folder` in a path that is it or is in it.
pub(crate) fn beneath<'a>(path: &'a WildStr, folder: &WildStr) -> Option<&'a WildStr> {
    path.strip_prefix(folder.strip_suffix("/").unwrap_or(folder))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The last name in a path.
pub(crate) fn file_name(path: &WildStr) -> &WildStr {
    let path = if path.ends_with('/') { path.trim_end_matches('/') } else { path };
    &path[last(path, b'/').map_or(0, |slash| slash + 1)..]
}

/// Whether the last name starts with a dot, and is neither `.` nor `..`.
pub(crate) fn is_hidden(path: &WildStr) -> bool {
    let name = file_name(path);
    name.starts_with('.') && !matches!(name.as_str(), "." | "..")
}

/// The names in a path, without empty ones. `str::split` sets up a search for every name, which costs more
/// than these short names do, and every decision splits several paths several times.
#[derive(Clone)]
pub(crate) struct Segments<'a>(&'a WildStr);

pub(crate) fn segments(path: &WildStr) -> Segments<'_> {
    Segments(path)
}

impl<'a> Iterator for Segments<'a> {
    type Item = &'a WildStr;

    fn next(&mut self) -> Option<&'a WildStr> {
        let start = self.0.bytes().position(|byte| byte != b'/')?;
        let rest = &self.0[start..];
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
fn may_be_untidy(path: &str) -> bool {
    let bytes = path.as_bytes();
    path.ends_with('/') || memchr::memchr_iter(b'/', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'.' | b'/')))
}
