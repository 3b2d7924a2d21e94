//! The seccomp filter: which calls go to the supervisor, and which are refused outright.
//!
//! It is assembled here, since seccompiler cannot notify a supervisor and libseccomp needs a C library.

#![allow(unsafe_code, reason = "rustix has no seccomp")]

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_int, c_long, seccomp_data,
    sock_filter,
};

use super::supervisor::requests::{SUPERVISED, SUPERVISED_OLDER};
use super::system::checked;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// `mseal`. A later call may open or change files in a way that is not known here, and programs do without new calls.
const LAST_KNOWN_CALL: u32 = 462;

/// These have older forms that programs fall back on, or reach files, keys or namespaces past the supervisor.
const ABSENT: &[c_long] = &[
    libc::SYS_add_key,
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_open_by_handle_at,
    libc::SYS_openat2,
    libc::SYS_request_key,
    libc::SYS_setns,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_uselib,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
];

/// An attribute can hold a file's permissions. Programs expect file systems that have none.
const ATTRIBUTES: [c_long; 6] = [
    libc::SYS_fremovexattr,
    libc::SYS_fsetxattr,
    libc::SYS_lremovexattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_setxattr,
];

/// Typing into the terminal, setting a file's flags, and making or deleting a folder with btrfs.
const REFUSED_IOCTLS: [u32; 12] = [
    libc::TIOCSTI as u32,
    libc::TIOCLINUX as u32,
    libc::FS_IOC_SETFLAGS as u32,
    0x401c_5820, // FS_IOC_FSSETXATTR
    0x4080_6685, // FS_IOC_ENABLE_VERITY
    0x800c_6613, // FS_IOC_SET_ENCRYPTION_POLICY
    0x5000_9401, // BTRFS_IOC_SNAP_CREATE
    0x5000_940e, // BTRFS_IOC_SUBVOL_CREATE
    0x5000_940f, // BTRFS_IOC_SNAP_DESTROY
    0x5000_9417, // BTRFS_IOC_SNAP_CREATE_V2
    0x5000_9418, // BTRFS_IOC_SUBVOL_CREATE_V2
    0x5000_943f, // BTRFS_IOC_SNAP_DESTROY_V2
];

#[derive(Clone, Copy)]
enum Action {
    Allow,
    Supervise,
    Fail(c_int),
}

/// Holds if the argument's lower half, under the mask, has the value.
struct Case {
    argument: usize,
    mask: u32,
    value: u32,
    action: Action,
}

/// The first case that holds decides.
struct Rule {
    call: c_long,
    cases: Vec<Case>,
    otherwise: Action,
}

fn equal(argument: usize, value: c_int, action: Action) -> Case {
    masked(argument, !0, value, action)
}

fn masked(argument: usize, mask: c_int, value: c_int, action: Action) -> Case {
    Case { argument, mask: mask as u32, value: value as u32, action }
}

fn always(call: c_long, action: Action) -> Rule {
    Rule { call, cases: Vec::new(), otherwise: action }
}

/// To name or list a path is not to read it.
fn open(call: c_long, flags: usize) -> Rule {
    let writing = libc::O_TMPFILE | libc::O_CREAT | libc::O_ACCMODE;
    let names = masked(flags, libc::O_PATH, libc::O_PATH, Action::Allow);
    let lists = masked(flags, writing, libc::O_DIRECTORY, Action::Allow);
    Rule { call, cases: vec![names, lists], otherwise: Action::Supervise }
}

/// A Unix socket for datagrams needs no `connect`, and other families, such as vsock, ignore the network's namespace.
fn socket(call: c_long) -> Rule {
    let mut cases =
        Vec::from([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| equal(0, family, Action::Allow)));
    cases.extend([libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| masked(1, 0xf, kind, Action::Fail(libc::EACCES))));
    cases.push(equal(0, libc::AF_UNIX, Action::Allow));
    Rule { call, cases, otherwise: Action::Fail(libc::EAFNOSUPPORT) }
}

/// In a user namespace of its own, a program could mount a file under another name.
fn new_namespace(call: c_long) -> Rule {
    let case = masked(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER, Action::Fail(libc::EPERM));
    Rule { call, cases: vec![case], otherwise: Action::Allow }
}

fn rules() -> Vec<Rule> {
    let refused_ioctls = REFUSED_IOCTLS.map(|request| equal(1, request as c_int, Action::Fail(libc::EPERM)));
    let mut rules = vec![
        open(libc::SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        open(libc::SYS_open, 1),
        Rule { call: libc::SYS_ioctl, cases: refused_ioctls.into(), otherwise: Action::Allow },
        Rule { call: libc::SYS_kill, cases: vec![equal(0, 0, Action::Supervise)], otherwise: Action::Allow },
        new_namespace(libc::SYS_clone),
        new_namespace(libc::SYS_unshare),
        socket(libc::SYS_socket),
        socket(libc::SYS_socketpair),
    ];
    rules.extend(SUPERVISED.iter().chain(SUPERVISED_OLDER).map(|&call| always(call, Action::Supervise)));
    rules.extend(ABSENT.iter().map(|&call| always(call, Action::Fail(libc::ENOSYS))));
    rules.extend(ATTRIBUTES.map(|call| always(call, Action::Fail(libc::EOPNOTSUPP))));
    rules
}

fn instruction(code: u32, constant: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: constant }
}

fn load(offset: usize) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

/// Skips so many instructions unless the comparison holds.
fn only_if(comparison: u32, constant: u32, length: usize) -> sock_filter {
    sock_filter { jf: length as u8, ..instruction(BPF_JMP | comparison | BPF_K, constant) }
}

fn end(action: Action) -> sock_filter {
    let result = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Supervise => libc::SECCOMP_RET_USER_NOTIF,
        Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
    };
    instruction(BPF_RET | BPF_K, result)
}

fn assemble() -> Vec<sock_filter> {
    let absent = end(Action::Fail(libc::ENOSYS));
    let is_native = sock_filter { jt: 1, ..only_if(BPF_JEQ, ARCHITECTURE, 0) };
    let mut program = vec![load(offset_of!(seccomp_data, arch)), is_native, absent];
    program.extend([load(offset_of!(seccomp_data, nr)), only_if(BPF_JGT, LAST_KNOWN_CALL, 1), absent]);
    for rule in rules() {
        let mut body = Vec::new();
        for Case { argument, mask, value, action } in rule.cases {
            body.push(load(offset_of!(seccomp_data, args) + argument * size_of::<u64>()));
            body.extend([instruction(BPF_ALU | BPF_AND | BPF_K, mask), only_if(BPF_JEQ, value, 1), end(action)]);
        }
        body.push(end(rule.otherwise));
        program.push(only_if(BPF_JEQ, rule.call as u32, body.len()));
        program.extend(body);
    }
    program.push(end(Action::Allow));
    program
}

/// Puts this process and all that it starts under the filter, and gives the listener for the supervisor.
pub(super) fn install() -> io::Result<OwnedFd> {
    let mut instructions = assemble();
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // Without the second, a signal could restart a call that the supervisor has made already.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel copies the program, and the new descriptor has no other owner.
    unsafe {
        let listener = checked(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program))?;
        Ok(OwnedFd::from_raw_fd(listener as RawFd))
    }
}
