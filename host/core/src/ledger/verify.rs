//! Checks the chain.

use std::io;
use std::ops::ControlFlow;

use cap_std::fs::Dir;
use serde::Serialize;

use super::link::{Link, NO_HASH, VERSION};
use super::prune;
use super::read::{self, Window};

#[derive(Serialize)]
pub struct Verified {
    pub ok: bool,
    /// How many entries are intact, from the first on.
    pub entries: u64,
    /// How many of those have been pruned, and are taken on the word of the checkpoint.
    pub pruned: u64,
    /// The hash of the last of them all.
    pub head: Option<String>,
    pub torn_tail: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

#[derive(Serialize)]
pub struct Fault {
    pub seq: u64,
    pub file: String,
    pub line: usize,
    pub problem: String,
}

fn seq_of(link: Option<&Link>) -> u64 {
    link.map_or(0, |link| link.seq)
}

pub(super) fn verify(dir: &Dir) -> io::Result<Verified> {
    let mut last = prune::checkpoint(dir)?;
    let pruned = seq_of(last.as_ref());
    let mut torn_tail = false;
    let mut fault = None;
    read::each_line(dir, Window { since: None, after: pruned }, |line| {
        match check(line.bytes, last.as_ref()) {
            Ok(link) => last = Some(link),
            Err(_) if line.is_torn => torn_tail = true,
            Err(problem) => {
                let seq = seq_of(last.as_ref()) + 1;
                fault = Some(Fault { seq, file: line.file.into(), line: line.number, problem });
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    })?;
    let entries = seq_of(last.as_ref());
    Ok(Verified { ok: fault.is_none(), entries, pruned, head: last.map(|last| last.hash), torn_tail, fault })
}

fn check(line: &[u8], last: Option<&Link>) -> Result<Link, String> {
    let link = Link::of(line).ok_or("it was altered: the line is not a ledger entry")?;
    if !link.seals(line) {
        return Err("it was altered: its hash does not match its content".into());
    }
    if link.v != VERSION {
        return Err(format!("it has version {}, which this callgate cannot read", link.v));
    }
    if link.seq != seq_of(last) + 1 {
        return Err(format!("it is missing or out of order: entry {} is in its place", link.seq));
    }
    let follows = match last {
        Some(last) => link.prev == last.hash && link.chain == last.chain,
        None => link.prev == NO_HASH,
    };
    if !follows {
        return Err("it does not follow from the entry before, so one of the two was replaced".into());
    }
    Ok(link)
}
