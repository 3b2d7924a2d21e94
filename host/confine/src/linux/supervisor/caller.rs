//! The confined thread that waits for a reply: its memory, its descriptors and what `/proc` says of it.

#![allow(unsafe_code, reason = "rustix cannot read another process's memory")]

use std::ffi::OsString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;

use rustix::fs::{Mode, open};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open, umask};

use super::files::NAMING;
use crate::linux::system::{checked, errno_of};

/// A read that ends on such a boundary never runs into a page that is not mapped.
const PAGE_BYTES: u64 = 4_096;
const PATH_BYTES: usize = libc::PATH_MAX as usize;

pub(super) struct Caller {
    /// As the supervisor sees it.
    thread: u32,
}

/// The fields of `/proc/PID/stat` after the program's name.
#[derive(Clone, Copy)]
enum Field {
    Group = 2,
    Session = 3,
    Terminal = 4,
}

fn field(process: &str, field: Field) -> Result<u32, Errno> {
    let bytes = fs::read(format!("/proc/{process}/stat")).map_err(|error| errno_of(&error))?;
    let line = String::from_utf8_lossy(&bytes);
    let value = line.rsplit_once(") ").and_then(|(_, rest)| rest.split(' ').nth(field as usize));
    value.and_then(|value| value.parse().ok()).ok_or(Errno::IO)
}

/// Tries on this process what is done to each caller. A sandbox around it can forbid that.
pub(super) fn try_reading() -> Result<(), Errno> {
    let this = Caller::new(std::process::id());
    this.text(c"".as_ptr() as u64)?;
    let descriptor = this.file(libc::AT_FDCWD)?;
    this.socket(descriptor.as_raw_fd()).map(drop)
}

impl Caller {
    pub(super) fn new(thread: u32) -> Self {
        Self { thread }
    }

    pub(super) fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: it writes at most `length` bytes, into a buffer of that length. The other address is not this
        // process's.
        let read = checked(unsafe { libc::process_vm_readv(self.thread as i32, &ours, 1, &theirs, 1, 0) } as i64)?;
        if read as usize == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// A path, which ends in a NUL.
    pub(super) fn text(&self, address: u64) -> Result<OsString, Errno> {
        let mut text = Vec::new();
        while text.len() < PATH_BYTES {
            let next = address.wrapping_add(text.len() as u64);
            let piece = self.bytes(next, (PAGE_BYTES - next % PAGE_BYTES) as usize)?;
            let end = piece.iter().position(|&byte| byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() && text.len() < PATH_BYTES {
                return Ok(OsString::from_vec(text));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Names the file behind one of its descriptors, or for `AT_FDCWD` its current folder.
    pub(super) fn file(&self, number: RawFd) -> Result<OwnedFd, Errno> {
        let link = if number == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{number}") };
        let named = open(format!("/proc/{}/{link}", self.thread), NAMING, Mode::empty());
        named.map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// A copy of one of its descriptors.
    pub(super) fn socket(&self, number: RawFd) -> Result<OwnedFd, Errno> {
        let process = self.status("Tgid:")?.parse().ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
        pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, number, PidfdGetfdFlags::empty())
    }

    /// Gives the supervisor the caller's umask, for a file that it is about to make.
    pub(super) fn lend_umask(&self) -> Result<(), Errno> {
        umask(Mode::from_raw_mode(u32::from_str_radix(&self.status("Umask:")?, 8).map_err(|_| Errno::IO)?));
        Ok(())
    }

    /// What `/proc/self` leads to for it.
    pub(super) fn own_process(&self) -> Result<String, Errno> {
        self.status("NStgid:")
    }

    /// What `/proc/thread-self` leads to for it.
    pub(super) fn own_thread(&self) -> Result<String, Errno> {
        Ok(format!("{}/task/{}", self.own_process()?, self.status("NSpid:")?))
    }

    pub(super) fn has_own_group(&self) -> Result<bool, Errno> {
        Ok(field(&self.thread.to_string(), Field::Group)? != field("self", Field::Group)?)
    }

    /// The device of its controlling terminal, or 0 for none. Absent if it shares the supervisor's.
    pub(super) fn own_terminal(&self) -> Result<Option<u32>, Errno> {
        let thread = self.thread.to_string();
        let shares_session = field(&thread, Field::Session)? == field("self", Field::Session)?;
        if shares_session { Ok(None) } else { field(&thread, Field::Terminal).map(Some) }
    }

    /// The last word of a line of its status. Of ids, that is the one in its own namespace.
    fn status(&self, label: &str) -> Result<String, Errno> {
        let bytes = fs::read(format!("/proc/{}/status", self.thread)).map_err(|error| errno_of(&error))?;
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().find(|line| line.starts_with(label));
        line.and_then(|line| line.split_whitespace().last()).map(String::from).ok_or(Errno::IO)
    }
}
