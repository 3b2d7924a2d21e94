//! seccomp's end: the calls that wait for the supervisor, and its replies.

#![allow(unsafe_code, reason = "rustix has no seccomp")]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::{io, mem, thread};

use rustix::io::Errno;

use crate::linux::system::checked;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the caller and the supervisor take turns on one core.
const TAKE_TURNS: u64 = 1;
const STACK_BYTES: usize = 64 << 10;

pub(super) enum Reply {
    /// The call gives 0.
    Done,
    /// The call gives a new descriptor for this file.
    Opened { file: OwnedFd, closes_on_exec: bool },
    /// The kernel makes the call. That is only for one which is harmless with any arguments.
    GoOn,
    /// The work can wait for another process, so a thread does it and replies.
    Later(Box<dyn FnOnce() -> Result<Reply, Errno> + Send>),
}

#[derive(Clone)]
pub(super) struct Listener(Arc<OwnedFd>);

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Listener {
    pub(super) fn new(listener: OwnedFd) -> Self {
        // SAFETY: this request takes a number. Kernels before 6.6 refuse it, and are only slower.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKE_TURNS) };
        Self(Arc::new(listener))
    }

    /// Absent if a signal has interrupted the caller first.
    pub(super) fn receive(&self) -> io::Result<Option<libc::seccomp_notif>> {
        // SAFETY: the structure holds only numbers, and this request fills one in.
        let (received, call) = unsafe {
            let mut call: libc::seccomp_notif = mem::zeroed();
            (checked(libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)), call)
        };
        match received {
            Ok(_) => Ok(Some(call)),
            Err(Errno::NOENT | Errno::INTR) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }

    pub(super) fn is_waiting(&self, id: u64) -> bool {
        // SAFETY: this request reads one id.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
    }

    pub(super) fn reply(&self, id: u64, reply: Result<Reply, Errno>) {
        let mut response = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        let value = match reply {
            Ok(Reply::Done) => Ok(0),
            Ok(Reply::Opened { file, closes_on_exec }) => self.hand_over(id, file, closes_on_exec),
            Ok(Reply::GoOn) => {
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                Ok(0)
            }
            Ok(Reply::Later(work)) => {
                let listener = self.clone();
                match thread::Builder::new().stack_size(STACK_BYTES).spawn(move || listener.reply(id, work())) {
                    Ok(_) => return,
                    Err(_) => Err(Errno::AGAIN),
                }
            }
            Err(errno) => Err(errno),
        };
        match value {
            Ok(value) => response.val = value,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: this request reads one response. It fails only if the caller has been killed.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    /// Gives the number of the caller's new descriptor, and closes the supervisor's before the caller can go on to run
    /// the file or wait for its end. The kernel could reply in the same step, but then gives the
    /// caller descriptor 0 if the supervisor is stopped meanwhile, as by Ctrl-Z.
    fn hand_over(&self, id: u64, file: OwnedFd, closes_on_exec: bool) -> Result<i64, Errno> {
        let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let addition =
            libc::seccomp_notif_addfd { id, flags: 0, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
        // SAFETY: this request reads one such structure.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &addition) })
    }
}
