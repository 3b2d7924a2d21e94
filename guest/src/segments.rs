//! Splitting paths at slashes. `str::split` sets up a search for every name, which costs more than
//! these short names do, and every decision splits several paths several times.

/// The names in a path, without empty ones.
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
