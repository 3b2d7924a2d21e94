//! Reads a line of JSON in one pass, into a flat list of spans.
//!
//! Every line must be checked, so that broken ones are counted, and few values are then used.
//! serde_json would scan a nested value once for each level, or build a tree that is thrown away. It
//! also refuses the half characters that agents leave when they cut a text.

use std::borrow::Cow;

use wide::u8x16;

use crate::limits;

/// A string is searched so many bytes at a time.
const BLOCK: usize = 16;

/// A key or a value.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    /// The index of the first span after all that this one holds.
    next: u32,
}

/// Buffers that are kept from line to line.
#[derive(Default)]
pub(crate) struct Tape {
    spans: Vec<Span>,
    /// The containers that have not ended: each one's span, and its closing byte.
    open: Vec<(usize, u8)>,
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\r' | b'\n')) {
        at += 1;
    }
    at
}

/// A bit for each byte that is a quote, a backslash or a control character.
#[inline(always)]
fn special_in(block: [u8; BLOCK]) -> u32 {
    let block = u8x16::from_array(block);
    let is = |byte| block.simd_eq(u8x16::splat(byte));
    let is_control = block.min(u8x16::splat(0x1f)).simd_eq(block);
    (is(b'"') | is(b'\\') | is_control).to_bitmask()
}

/// The end of the string whose opening quote is at `at`.
#[inline(always)]
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    at += 1;
    loop {
        if let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let special = special_in(*block);
            if special == 0 {
                at += BLOCK;
                continue;
            }
            at += special.trailing_zeros() as usize;
        }
        at += match *bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => match bytes.get(at + 1)? {
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 2,
                b'u' if bytes.get(at + 2..at + 6)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            },
            ..b' ' => return None,
            _ => 1,
        };
    }
}

fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let digits = |from: usize| {
        Some(from + bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&end| end > from)
    };
    at += usize::from(bytes.get(at) == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

impl Tape {
    #[inline(always)]
    fn push(&mut self, start: usize, end: usize) {
        self.spans.push(Span { start: start as u32, end: end as u32, next: self.spans.len() as u32 + 1 });
    }

    /// The value that is all of `bytes`, if they are JSON within the limits.
    pub(crate) fn parse<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        self.spans.clear();
        self.open.clear();
        let mut at = skip_space(bytes, 0);
        let mut closer = 0;
        while bytes.len() <= limits::LINE_BYTES && self.spans.len() < limits::LINE_VALUES {
            if closer == b'}' {
                let end = string_end(bytes, Some(at).filter(|&at| bytes.get(at) == Some(&b'"'))?)?;
                self.push(at, end);
                at = skip_space(bytes, end);
                at = skip_space(bytes, Some(at + 1).filter(|_| bytes.get(at) == Some(&b':'))?);
            }
            let word = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
            let end = match *bytes.get(at)? {
                b'"' => string_end(bytes, at)?,
                opener @ (b'{' | b'[') => {
                    let inside = skip_space(bytes, at + 1);
                    if bytes.get(inside) != Some(&(opener + 2)) {
                        self.open.push((self.spans.len(), closer));
                        self.push(at, at);
                        if self.open.len() > limits::LINE_NESTING {
                            return None;
                        }
                        at = inside;
                        closer = opener + 2;
                        continue;
                    }
                    inside + 1
                }
                b't' => word(b"true")?,
                b'f' => word(b"false")?,
                b'n' => word(b"null")?,
                _ => number_end(bytes, at)?,
            };
            self.push(at, end);
            at = skip_space(bytes, end);
            while closer == 0 || bytes.get(at) != Some(&b',') {
                let Some((index, outer)) = self.open.pop() else {
                    return (at == bytes.len()).then_some(Json { bytes, spans: &self.spans, index: 0 });
                };
                let next = Some(self.spans.len() as u32).filter(|_| bytes.get(at) == Some(&closer))?;
                let span = self.spans.get_mut(index)?;
                span.end = at as u32 + 1;
                span.next = next;
                at = skip_space(bytes, at + 1);
                closer = outer;
            }
            at = skip_space(bytes, at + 1);
        }
        None
    }
}

/// A value, or the lack of one. Asking it for something that it is not gives nothing, and no error.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    bytes: &'a [u8],
    spans: &'a [Span],
    index: usize,
}

impl<'a> Json<'a> {
    pub(crate) const NONE: Self = Self { bytes: &[], spans: &[], index: 0 };

    /// Its text as written. Empty if it is absent.
    #[inline]
    pub(crate) fn raw(self) -> &'a [u8] {
        self.spans
            .get(self.index)
            .and_then(|span| self.bytes.get(span.start as usize..span.end as usize))
            .unwrap_or(&[])
    }

    pub(crate) fn json(self) -> String {
        String::from_utf8_lossy(self.raw()).into_owned()
    }

    /// Whether it is there, and is not null.
    pub(crate) fn exists(self) -> bool {
        !matches!(self.raw().first(), None | Some(b'n'))
    }

    pub(crate) fn is_object(self) -> bool {
        self.raw().starts_with(b"{")
    }

    pub(crate) fn is_array(self) -> bool {
        self.raw().starts_with(b"[")
    }

    pub(crate) fn is_true(self) -> bool {
        self.raw() == b"true"
    }

    pub(crate) fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.exists() { self } else { other() }
    }

    /// The first span and the end of what it holds, if it starts so.
    #[inline]
    fn inside(self, opener: u8) -> (usize, usize) {
        let span = self.spans.get(self.index).filter(|span| self.bytes.get(span.start as usize) == Some(&opener));
        (self.index + 1, span.map_or(0, |span| span.next as usize))
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let (first, end) = self.inside(b'[');
        std::iter::successors(Some(first), move |&at| Some(self.spans.get(at)?.next as usize))
            .take_while(move |&at| at < end)
            .map(move |index| Self { index, ..self })
    }

    /// Each key and value of an object.
    #[inline]
    pub(crate) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let (mut at, end) = self.inside(b'{');
        std::iter::from_fn(move || {
            let key = Some(at).filter(|&at| at < end)?;
            at = self.spans.get(key + 1)?.next as usize;
            Some((Self { index: key, ..self }, Self { index: key + 1, ..self }))
        })
    }

    pub(crate) fn get(self, name: &str) -> Self {
        let (mut at, end) = self.inside(b'{');
        while let Some([key, value]) = self.spans.get(at..end).and_then(<[Span]>::first_chunk) {
            let start = key.start as usize + 1;
            if key.end as usize == start + name.len() + 1
                && self.bytes.get(start..start + name.len()) == Some(name.as_bytes())
            {
                return Self { index: at + 1, ..self };
            }
            at = value.next as usize;
        }
        Self::NONE
    }

    /// A string's bytes with no escape undone, for comparing with plain words.
    #[inline]
    pub(crate) fn word(self) -> &'a [u8] {
        if let [b'"', inner @ .., _] = self.raw() { inner } else { &[] }
    }

    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        let inner = Some(self.word()).filter(|_| self.raw().starts_with(b"\""))?;
        if !inner.contains(&b'\\') {
            return Some(String::from_utf8_lossy(inner));
        }
        let mut reader = serde_json::Deserializer::from_slice(self.raw());
        // As bytes, serde_json lets half a character through.
        serde::Deserializer::deserialize_bytes(&mut reader, Lossy).ok().map(Cow::Owned)
    }

    /// Its text if it is a string, and otherwise "".
    pub(crate) fn text(self) -> String {
        self.string().unwrap_or_default().into_owned()
    }

    /// Like [`Self::text`], cut to the length that is kept of a name.
    pub(crate) fn name(self) -> String {
        let mut name = self.text();
        name.truncate(name.floor_char_boundary(limits::NAME_BYTES));
        name
    }

    pub(crate) fn number(self) -> Option<f64> {
        str::from_utf8(self.raw()).ok()?.parse().ok()
    }

    /// A number, rounded down into range, or a string of digits. Anything else is 0.
    pub(crate) fn count(self) -> u64 {
        // A checked multiplication of this width is slow in WebAssembly.
        let digit = |sum: u64, byte: &u8| {
            let digit = char::from(*byte).to_digit(10)?;
            (sum <= u64::MAX / 10).then(|| sum * 10)?.checked_add(digit.into())
        };
        let digits = if self.word().is_empty() { self.raw() } else { self.word() };
        digits.iter().try_fold(0, digit).unwrap_or_else(|| self.number().unwrap_or(0.0) as u64)
    }
}

struct Lossy;

impl serde::de::Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
