//! The compiled form of a policy: a hash index over clauses that are decoded only when needed.
//!
//! Loading does no work per rule, so a process that decides one call costs the same for any size.
//! The bytes are little-endian words: the counts of buckets, postings and records; where each bucket
//! starts; the postings (a key, a count, and that many clauses); and where each record ends. Then come
//! the records: the header, the rules, the clauses, the examples and the slips.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::document::Written;
use super::model::{Clause, Example, Header, Rule, Target};
use super::slips::Slip;
use crate::wild::{self, WildStr};
use crate::wit::Access;

/// The hash of what a clause is filed under. Two that collide only share a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u32);

impl Key {
    pub(super) const RUN: Self = Self(0x811c_9dc5);
    pub(super) const FETCH: Self = Self(0x3c6e_f372);
    pub(super) const MCP: Self = Self(0xa54f_f53a);
    pub(super) const TOOL: Self = Self(0x510e_527f);

    pub(super) fn path(access: Access) -> Self {
        Self(0x9b05_688c_u32.wrapping_mul(access as u32 + 1))
    }

    /// The clauses under this key that need this text, in any case.
    pub(super) fn with(self, text: &str) -> Self {
        let hash = |text: &str| {
            text.bytes()
                .fold(self.0.rotate_left(7), |hash, byte| (hash ^ u32::from(byte | 0x20)).wrapping_mul(0x0100_0193))
        };
        Self(if text.is_ascii() { hash(text) } else { hash(&wild::fold_case(text)) })
    }

    /// Every clause under this key, for actions that are not known well enough to look up.
    pub(super) fn all(self) -> Self {
        Self(!self.0)
    }
}

/// From the last dot of a name on.
pub(super) fn extension(name: &WildStr) -> Option<&WildStr> {
    crate::path::last(name, b'.').map(|dot| &name[dot..])
}

/// The key of a clause's kind, and the texts of which an action that it matches has every one.
fn needs(target: &Target) -> (Key, Vec<&WildStr>) {
    let (key, texts): (Key, Vec<&WildStr>) = match target {
        Target::Run(run) if run.name.is_exact() => {
            (Key::RUN.with(&run.name), run.operands.iter().map(|operand| operand.word.as_text()).collect())
        }
        Target::Run(_) => (Key::RUN, Vec::new()),
        Target::Path(access, pattern) => {
            let segments = pattern
                .rest
                .split('/')
                .filter_map(|segment| if segment.is_exact() { Some(segment) } else { extension(segment) });
            (Key::path(*access), segments.collect())
        }
        Target::Fetch(url) => (Key::FETCH, url.host.split('.').chain(url.path.split('/')).collect()),
        Target::Mcp { server, tool } => (Key::MCP, vec![server, tool]),
        Target::Tool(name) => (Key::TOOL, vec![name]),
    };
    (key, texts.into_iter().filter(|text| !text.is_empty() && text.is_exact()).collect())
}

pub(super) fn write(mut header: Header, written: Vec<Written>) -> postcard::Result<Vec<u8>> {
    let clauses = || {
        written.iter().enumerate().flat_map(|(rule, written)| written.targets.iter().map(move |target| (rule, target)))
    };
    let mut counts = BTreeMap::<Key, usize>::new();
    for (key, texts) in clauses().map(|(_, target)| needs(target)) {
        texts.iter().for_each(|text| *counts.entry(key.with(text)).or_default() += 1);
    }
    let mut lists = BTreeMap::<Key, Vec<usize>>::new();
    for (at, (key, texts)) in clauses().map(|(_, target)| needs(target)).enumerate() {
        let rarest = texts.iter().map(|text| key.with(text)).min_by_key(|key| counts.get(key));
        for key in [rarest.unwrap_or(key), key.all()] {
            lists.entry(key).or_default().push(at);
        }
    }
    // Sorted by bucket, a lookup reads a few neighbouring keys, and no slot is left empty.
    let buckets = (lists.len() / 2 + 1).next_power_of_two();
    let mut lists: Vec<(Key, Vec<usize>)> = lists.into_iter().collect();
    lists.sort_by_key(|(key, _)| bucket_of(*key, buckets));
    let mut starts = Vec::new();
    let mut postings = Vec::new();
    for (key, list) in lists {
        starts.resize(bucket_of(key, buckets) + 1, postings.len());
        postings.extend([key.0 as usize, list.len()].into_iter().chain(list));
    }
    starts.resize(buckets + 1, postings.len());
    header.rules = written.len();
    header.clauses = clauses().count();
    let mut records = postcard::to_allocvec(&header)?;
    let mut ends = vec![records.len()];
    let mut add = |record: postcard::Result<Vec<u8>>| {
        records.extend(record?);
        ends.push(records.len());
        Ok::<_, postcard::Error>(())
    };
    written.iter().try_for_each(|written| add(postcard::to_allocvec(&written.rule)))?;
    clauses().try_for_each(|clause| add(postcard::to_allocvec(&clause)))?;
    let examples = written
        .iter()
        .enumerate()
        .flat_map(|(rule, written)| written.examples.iter().map(move |example| (rule, example)));
    add(postcard::to_allocvec(&examples.collect::<Vec<_>>()))?;
    let own = written.iter().enumerate().filter(|(_, written)| !written.rule.preset);
    let slips = own.flat_map(|(rule, written)| written.slips.iter().map(move |slip| (rule, slip)));
    add(postcard::to_allocvec(&slips.collect::<Vec<_>>()))?;
    let words = [buckets, postings.len(), ends.len()].into_iter().chain(starts).chain(postings).chain(ends);
    Ok(words.flat_map(|word| (word as u32).to_le_bytes()).chain(records).collect())
}

fn bucket_of(key: Key, buckets: usize) -> usize {
    (key.0 ^ key.0 >> 15) as usize & (buckets - 1)
}

/// A compiled policy that cannot be decoded.
pub(crate) struct Damaged;

pub(crate) struct Index {
    pub(crate) header: Header,
    bytes: Vec<u8>,
    buckets: usize,
    /// Where each part starts, in words.
    postings_at: usize,
    ends_at: usize,
    records_at: usize,
    rules: Vec<OnceCell<Box<Rule>>>,
    clauses: Vec<OnceCell<Box<Clause>>>,
}

impl Index {
    pub(crate) fn load(bytes: Vec<u8>) -> Result<Self, Damaged> {
        let mut index = Self {
            header: Header::default(),
            bytes,
            buckets: 0,
            postings_at: 0,
            ends_at: 0,
            records_at: 0,
            rules: Vec::new(),
            clauses: Vec::new(),
        };
        let buckets = index.word(0)?;
        let postings = index.word(1)?;
        let records = index.word(2)?;
        if !buckets.is_power_of_two() || buckets.max(postings).max(records) > index.bytes.len() / 4 {
            return Err(Damaged);
        }
        index.buckets = buckets;
        index.postings_at = 4 + buckets;
        index.ends_at = index.postings_at + postings;
        index.records_at = index.ends_at + records;
        index.header = index.record(0)?;
        let Header { rules, clauses, .. } = index.header;
        let is_whole = index.word(index.records_at - 1)?.checked_add(4 * index.records_at) == Some(index.bytes.len());
        if !is_whole || rules.max(clauses) > records || 3 + rules + clauses != records {
            return Err(Damaged);
        }
        index.rules.resize_with(rules, OnceCell::new);
        index.clauses.resize_with(clauses, OnceCell::new);
        Ok(index)
    }

    fn word(&self, at: usize) -> Result<usize, Damaged> {
        self.bytes.as_chunks::<4>().0.get(at).map(|word| u32::from_le_bytes(*word) as usize).ok_or(Damaged)
    }

    fn record<T: DeserializeOwned>(&self, at: usize) -> Result<T, Damaged> {
        let start = if at == 0 { 0 } else { self.word(self.ends_at + at - 1)? };
        let records = self.bytes.get(4 * self.records_at..).ok_or(Damaged)?;
        postcard::from_bytes(records.get(start..self.word(self.ends_at + at)?).ok_or(Damaged)?).map_err(|_| Damaged)
    }

    fn cached<'a, T: DeserializeOwned>(
        &self,
        cell: Option<&'a OnceCell<Box<T>>>,
        record: usize,
    ) -> Result<&'a T, Damaged> {
        let cell = cell.ok_or(Damaged)?;
        match cell.get() {
            Some(value) => Ok(value),
            None => self.record(record).map(|value| &**cell.get_or_init(|| value)),
        }
    }

    pub(super) fn rule(&self, at: usize) -> Result<&Rule, Damaged> {
        self.cached(self.rules.get(at), at.saturating_add(1))
    }

    pub(super) fn clause(&self, at: usize) -> Result<&Clause, Damaged> {
        self.cached(self.clauses.get(at), at.saturating_add(1 + self.header.rules))
    }

    /// Every example, with its rule's number.
    pub(super) fn examples(&self) -> Result<Vec<(usize, Example)>, Damaged> {
        self.record(1 + self.header.rules + self.header.clauses)
    }

    /// Every slip, with its rule's number.
    pub(super) fn slips(&self) -> Result<Vec<(usize, Slip)>, Damaged> {
        self.record(2 + self.header.rules + self.header.clauses)
    }

    /// The clauses filed under a key, each as the bytes of its number.
    pub(super) fn list(&self, key: Key) -> Result<&[[u8; 4]], Damaged> {
        let bucket = 3 + bucket_of(key, self.buckets);
        let postings = self.bytes.as_chunks::<4>().0.get(self.postings_at..).ok_or(Damaged)?;
        let mut rest = postings.get(self.word(bucket)?..self.word(bucket + 1)?).ok_or(Damaged)?;
        while let [found, count, tail @ ..] = rest {
            let (list, after) = tail.split_at_checked(u32::from_le_bytes(*count) as usize).ok_or(Damaged)?;
            if u32::from_le_bytes(*found) == key.0 {
                return Ok(list);
            }
            rest = after;
        }
        Ok(&[])
    }
}
