//! The supervisor's reading of calls and paths, for host/fuzz. It panics where a law is broken. This process stands in
//! for the caller, and no call is made.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{Mode, OFlags, open, openat};
use rustix::io::Errno;

use super::caller::Caller;
use super::files::{File, NAMING};
use super::locate::{Last, Named, Tree};
use super::requests::{Request, SUPERVISED, SUPERVISED_OLDER};

/// What the paths are made of.
const NAMES: [&str; 12] = ["", ".", "..", "a", "b", "file", "gone", "to-a", "to-b", "to-file", "to-gone", "loop"];
/// So many never pass more links than the kernel follows.
const MOST_NAMES: usize = 12;

/// `folder` must be empty.
pub fn supervisor(folder: &Path, bytes: &[u8]) {
    let caller = Caller::new(std::process::id());
    let start = make_tree(folder);
    read_request(&caller, &start, bytes);
    follow_path(&caller, &start, bytes);
}

fn make_tree(folder: &Path) -> OwnedFd {
    fs::create_dir_all(folder.join("a/b")).unwrap();
    fs::write(folder.join("a/file"), "").unwrap();
    symlink(folder.join("a"), folder.join("a/b/to-a")).unwrap();
    let links = [("to-b", "a/b/"), ("a/to-file", "b/to-a/file"), ("a/to-gone", "../gone"), ("loop", "loop")];
    for (link, target) in links {
        symlink(target, folder.join(link)).unwrap();
    }
    open(folder, NAMING, Mode::empty()).unwrap()
}

/// A byte chooses the call, six its arguments, and the rest is what those point to. Each call that the filter sends
/// to the supervisor is known there.
fn read_request(caller: &Caller, start: &OwnedFd, bytes: &[u8]) {
    let Some(([call, choices @ ..], memory)) = bytes.split_first_chunk::<7>() else { return };
    let calls = [SUPERVISED, SUPERVISED_OLDER, &[libc::SYS_openat, libc::SYS_kill]].concat();
    let memory = [memory, &[0; 256]].concat();
    let args = choices.map(|choice| match choice {
        b'.' => libc::AT_FDCWD as u64,
        b'/' => start.as_raw_fd() as u64,
        b'a'..=b'z' => memory.as_ptr() as u64 + u64::from(choice - b'a'),
        0xc0.. => u64::MAX << (choice - 0xc0),
        _ => choice.into(),
    });
    let nr = calls[usize::from(*call) % calls.len()] as i32;
    let data = libc::seccomp_data { nr, arch: 0, instruction_pointer: 0, args };
    assert_ne!(Request::read(&data, caller).err(), Some(Errno::NOSYS));
}

/// Each byte chooses a name. The supervisor comes to the same file as the kernel.
fn follow_path(caller: &Caller, start: &OwnedFd, bytes: &[u8]) {
    let names = bytes.iter().take(MOST_NAMES).map(|byte| NAMES[usize::from(*byte) % NAMES.len()]);
    let path = ["."].into_iter().chain(names).collect::<Vec<_>>().join("/");
    let tree = Tree::new(open("/", NAMING, Mode::empty()).unwrap()).unwrap();
    let named = Named::new(caller, start.as_raw_fd(), path.as_str().into()).unwrap();
    for (last, flags) in [(Last::Followed, NAMING), (Last::Kept, NAMING | OFlags::NOFOLLOW)] {
        let by_supervisor = tree.existing(caller, &named, last).map(|file| file.id());
        let by_kernel = openat(start, &path, flags, Mode::empty()).and_then(File::of).map(|file| file.id());
        assert!(by_supervisor == by_kernel, "{path}: {:?}, and not {:?}", by_supervisor.err(), by_kernel.err());
    }
}
