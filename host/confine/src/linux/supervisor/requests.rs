//! The supervised calls, with their arguments copied out of the caller.

use std::ffi::OsString;
use std::os::fd::{OwnedFd, RawFd};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, c_int, c_long};
use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, UTIME_NOW, Uid};
use rustix::io::Errno;

use super::caller::Caller;
use super::locate::{Last, Named};
use super::sockets::Address;

/// It has this number everywhere.
const FCHMODAT2: c_long = 452;

/// Those that always go to the supervisor. `open`, `openat` and `kill` do with some arguments.
pub(in crate::linux) const SUPERVISED: &[c_long] = &[
    libc::SYS_bind,
    libc::SYS_connect,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_linkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_symlinkat,
    libc::SYS_truncate,
    libc::SYS_unlinkat,
    libc::SYS_utimensat,
];

/// The older forms of those, which only some architectures have.
#[cfg(target_arch = "x86_64")]
pub(in crate::linux) const SUPERVISED_OLDER: &[c_long] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_creat,
    libc::SYS_lchown,
    libc::SYS_link,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_rename,
    libc::SYS_rmdir,
    libc::SYS_symlink,
    libc::SYS_unlink,
];
#[cfg(target_arch = "aarch64")]
pub(in crate::linux) const SUPERVISED_OLDER: &[c_long] = &[];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

pub(super) enum Request {
    Open { path: Named, flags: OFlags, mode: Mode },
    Make { path: Named, kind: Kind },
    Remove { path: Named, flags: AtFlags },
    Link { from: Target, to: Named },
    Rename { from: Named, to: Named, flags: RenameFlags },
    Change { file: Target, change: Change },
    Bind { socket: OwnedFd, address: Address },
    Connect { socket: OwnedFd, address: Address },
    SignalGroup,
}

/// What is made, other than by opening it.
pub(super) enum Kind {
    Folder(Mode),
    Node(FileType, Mode),
    LinkTo(OsString),
}

/// A file that exists.
pub(super) enum Target {
    Path(Named, Last),
    Descriptor(OwnedFd),
}

pub(super) enum Change {
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
}

/// The call that does the same as an older one, with its arguments.
#[cfg(target_arch = "x86_64")]
fn modern(call: c_long, arguments: [u64; 6]) -> (c_long, [u64; 6]) {
    let here = AT_FDCWD as u64;
    let [first, second, third, ..] = arguments;
    let creating = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64;
    match call {
        libc::SYS_chmod => (libc::SYS_fchmodat, [here, first, second, 0, 0, 0]),
        libc::SYS_chown => (libc::SYS_fchownat, [here, first, second, third, 0, 0]),
        libc::SYS_creat => (libc::SYS_openat, [here, first, creating, second, 0, 0]),
        libc::SYS_lchown => (libc::SYS_fchownat, [here, first, second, third, AT_SYMLINK_NOFOLLOW as u64, 0]),
        libc::SYS_link => (libc::SYS_linkat, [here, first, here, second, 0, 0]),
        libc::SYS_mkdir => (libc::SYS_mkdirat, [here, first, second, 0, 0, 0]),
        libc::SYS_mknod => (libc::SYS_mknodat, [here, first, second, third, 0, 0]),
        libc::SYS_open => (libc::SYS_openat, [here, first, second, third, 0, 0]),
        libc::SYS_rename => (RENAMEAT, [here, first, here, second, 0, 0]),
        libc::SYS_rmdir => (libc::SYS_unlinkat, [here, first, libc::AT_REMOVEDIR as u64, 0, 0, 0]),
        libc::SYS_symlink => (libc::SYS_symlinkat, [first, here, second, 0, 0, 0]),
        libc::SYS_unlink => (libc::SYS_unlinkat, [here, first, 0, 0, 0, 0]),
        _ => (call, arguments),
    }
}

#[cfg(target_arch = "aarch64")]
fn modern(call: c_long, arguments: [u64; 6]) -> (c_long, [u64; 6]) {
    (call, arguments)
}

impl Request {
    pub(super) fn read(data: &libc::seccomp_data, caller: &Caller) -> Result<Self, Errno> {
        let (call, values) = modern(data.nr.into(), data.args);
        let given = Arguments { values, caller };
        let change = |file, change| Self::Change { file, change };
        Ok(match call {
            libc::SYS_openat => {
                let flags = OFlags::from_bits_retain(given.bits(2));
                Self::Open { path: given.named(0)?, flags, mode: given.mode(3) }
            }
            libc::SYS_mkdirat => Self::Make { path: given.named(0)?, kind: Kind::Folder(given.mode(2)) },
            libc::SYS_mknodat => Self::Make { path: given.named(0)?, kind: given.node(2) },
            libc::SYS_symlinkat => Self::Make { path: given.named(1)?, kind: Kind::LinkTo(caller.text(values[0])?) },
            libc::SYS_unlinkat => {
                Self::Remove { path: given.named(0)?, flags: AtFlags::from_bits_retain(given.bits(2)) }
            }
            libc::SYS_linkat => {
                // Only here is it the following of a link that takes a flag.
                let last = if given.number(4) & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
                Self::Link { from: given.target(given.number(4) | last)?, to: given.named(2)? }
            }
            RENAMEAT => Self::Rename { from: given.named(0)?, to: given.named(2)?, flags: RenameFlags::empty() },
            libc::SYS_renameat2 => {
                let flags = RenameFlags::from_bits_retain(given.bits(4));
                Self::Rename { from: given.named(0)?, to: given.named(2)?, flags }
            }
            libc::SYS_fchmod => change(given.descriptor()?, Change::Mode(given.mode(1))),
            libc::SYS_fchmodat => change(given.target(0)?, Change::Mode(given.mode(2))),
            FCHMODAT2 => change(given.target(given.number(3))?, Change::Mode(given.mode(2))),
            libc::SYS_fchown => change(given.descriptor()?, given.owner(1)),
            libc::SYS_fchownat => change(given.target(given.number(4))?, given.owner(2)),
            libc::SYS_utimensat if values[1] == 0 => change(given.descriptor()?, given.times(2)?),
            libc::SYS_utimensat => change(given.target(given.number(3))?, given.times(2)?),
            libc::SYS_truncate => {
                let path = Named::new(caller, AT_FDCWD, caller.text(values[0])?)?;
                change(Target::Path(path, Last::Followed), Change::Length(values[1]))
            }
            libc::SYS_bind => Self::Bind { socket: caller.socket(given.number(0))?, address: given.address()? },
            libc::SYS_connect => Self::Connect { socket: caller.socket(given.number(0))?, address: given.address()? },
            libc::SYS_kill => Self::SignalGroup,
            _ => return Err(Errno::NOSYS),
        })
    }
}

struct Arguments<'a> {
    values: [u64; 6],
    caller: &'a Caller,
}

impl Arguments<'_> {
    fn number(&self, at: usize) -> c_int {
        self.values[at] as c_int
    }

    fn bits(&self, at: usize) -> u32 {
        self.values[at] as u32
    }

    fn mode(&self, at: usize) -> Mode {
        Mode::from_raw_mode(self.bits(at))
    }

    fn node(&self, at: usize) -> Kind {
        let has_type = self.bits(at) & libc::S_IFMT != 0;
        Kind::Node(if has_type { FileType::from_raw_mode(self.bits(at)) } else { FileType::RegularFile }, self.mode(at))
    }

    /// A folder's descriptor, and a path after it.
    fn named(&self, at: usize) -> Result<Named, Errno> {
        Named::new(self.caller, self.number(at) as RawFd, self.caller.text(self.values[at + 1])?)
    }

    /// The first argument.
    fn descriptor(&self) -> Result<Target, Errno> {
        self.caller.file(self.number(0)).map(Target::Descriptor)
    }

    /// The first two arguments.
    fn target(&self, flags: c_int) -> Result<Target, Errno> {
        let path = self.caller.text(self.values[1])?;
        if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
            return self.descriptor();
        }
        let last = if flags & AT_SYMLINK_NOFOLLOW == 0 { Last::Followed } else { Last::Kept };
        Ok(Target::Path(Named::new(self.caller, self.number(0), path)?, last))
    }

    /// An id of -1 leaves the owner or the group as it is.
    fn owner(&self, at: usize) -> Change {
        let id = |at| Some(self.bits(at)).filter(|&id| id != u32::MAX);
        Change::Owner(id(at).map(Uid::from_raw), id(at + 1).map(Gid::from_raw))
    }

    fn times(&self, at: usize) -> Result<Change, Errno> {
        let mut numbers = [0, UTIME_NOW, 0, UTIME_NOW];
        if self.values[at] != 0 {
            let bytes = self.caller.bytes(self.values[at], size_of_val(&numbers))?;
            numbers = std::array::from_fn(|index| i64::from_ne_bytes(bytes.as_chunks().0[index]));
        }
        Ok(Change::Times(Timestamps {
            last_access: Timespec { tv_sec: numbers[0], tv_nsec: numbers[1] },
            last_modification: Timespec { tv_sec: numbers[2], tv_nsec: numbers[3] },
        }))
    }

    fn address(&self) -> Result<Address, Errno> {
        let length = self.bits(2) as usize;
        if !(size_of::<libc::sa_family_t>()..=size_of::<libc::sockaddr_storage>()).contains(&length) {
            return Err(Errno::INVAL);
        }
        Address::new(self.caller, &self.caller.bytes(self.values[1], length)?)
    }
}
