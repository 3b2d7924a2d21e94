//! The command's own processes, shared memory, terminals and, offline, network.

#![allow(unsafe_code, reason = "rustix can neither fork into namespaces nor bring an interface up")]

use std::io::{self, IsTerminal};
use std::os::fd::AsRawFd;
use std::{fs, mem};

use rustix::io::Errno;
use rustix::mount::{MountFlags, mount, mount_bind};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{Pid, getegid, geteuid};

use super::system::checked;
use crate::cell::{Failure, Network};

pub(super) const HOW_TO_PERMIT: &str = "A container, another sandbox or Ubuntu's AppArmor can be the cause. See \
    \"Turning it on\" in callgate's docs/confinement.md";

/// The user keeps their own ids inside.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    user: u32,
    group: u32,
}

impl Identity {
    pub(super) fn of_this_process() -> Self {
        Self { user: geteuid().as_raw(), group: getegid().as_raw() }
    }

    pub(super) fn assume(self) -> io::Result<()> {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{0} {0} 1", self.user))?;
        fs::write("/proc/self/gid_map", format!("{0} {0} 1", self.group))
    }
}

/// Like `fork`, with the child as the first process of new namespaces for users and processes. The child gets `None`.
pub(super) fn fork_into_own() -> Result<Option<Pid>, Failure> {
    let flags = libc::CLONE_NEWUSER | libc::CLONE_NEWPID;
    // SAFETY: with no stack given, the child has a copy of all memory, and there is one thread, so no lock is held.
    let forked = checked(unsafe { libc::syscall(libc::SYS_clone, flags | libc::SIGCHLD, 0, 0, 0, 0) });
    match forked {
        Ok(pid) => Ok(Pid::from_raw(pid as i32)),
        Err(error) => {
            let why = format!("no user namespace can be made: {}. {HOW_TO_PERMIT}", io::Error::from(error));
            Err(Failure::Unavailable(why))
        }
    }
}

/// The child makes these, so that the parent can load the policy meanwhile.
pub(super) fn enter_the_rest(network: Network) -> io::Result<()> {
    let own_network = if network == Network::OwnLoopback { libc::CLONE_NEWNET } else { 0 };
    // SAFETY: with these flags it touches no memory and no descriptor.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS | libc::CLONE_NEWIPC | own_network) })?;
    Ok(())
}

/// Mounts made here stay in this namespace, since it has fewer privileges than its parent.
pub(super) fn mount_own_folders() -> io::Result<()> {
    let inert = MountFlags::NOSUID | MountFlags::NODEV;
    mount("proc", "/proc", "proc", inert | MountFlags::NOEXEC, None)?;
    name_the_terminal();
    let terminals = mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666");
    let shared_memory = mount("tmpfs", "/dev/shm", "tmpfs", inert, None);
    for mounted in [terminals, shared_memory] {
        if mounted != Err(Errno::NOENT) {
            mounted?;
        }
    }
    Ok(())
}

/// The user's terminals are about to be hidden. `ttyname` finds the command's own under this name too.
fn name_the_terminal() {
    let are_terminals = [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
    let number = are_terminals.iter().position(|&is_terminal| is_terminal);
    if let Some(path) = number.and_then(|number| fs::read_link(format!("/proc/self/fd/{number}")).ok()) {
        // Some containers have no console, and the terminal works without a name.
        let _ = mount_bind(path, "/dev/console");
    }
}

pub(super) fn start_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: the structure holds only numbers and pointers, for which zeros are valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;
    Ok(())
}
