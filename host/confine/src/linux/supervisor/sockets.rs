//! Connects a confined program's sockets. Of Unix sockets, it reaches only those that the command has bound itself.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::{FileType, OFlags, fcntl_getfl};
use rustix::io::Errno;
use rustix::net::sockopt::socket_domain;
use rustix::net::{AddressFamily, SocketAddrAny, SocketAddrUnix, bind, connect, getsockname};
use rustix::process::fchdir;

use super::caller::Caller;
use super::files::{File, FileId, Realm};
use super::listener::Reply;
use super::locate::{Last, Named};
use super::permits::Intent;
use super::{Fault, Served, Supervisor};
use crate::cell::Network;
use crate::refusals::Refusal;

const DNS_PORT: u16 = 53;

pub(super) enum Address {
    Path(Named),
    /// A Unix socket's name that is in no folder. With no name, the kernel chooses one.
    Abstract(SocketAddrAny),
    Other(SocketAddrAny),
}

impl Address {
    /// The bytes must be no fewer than a family's, and fit a `sockaddr_storage`.
    #[allow(unsafe_code, reason = "rustix makes an address from bytes only so")]
    pub(super) fn new(caller: &Caller, bytes: &[u8]) -> Result<Self, Errno> {
        // SAFETY: it copies that many bytes, and panics if they are too few or too many.
        let address = unsafe { SocketAddrAny::read(bytes.as_ptr().cast(), bytes.len() as u32) };
        if address.address_family() != AddressFamily::UNIX {
            return Ok(Self::Other(address));
        }
        match bytes[size_of::<libc::sa_family_t>()..].split(|&byte| byte == 0).next() {
            None | Some([]) => Ok(Self::Abstract(address)),
            Some(path) => Named::new(caller, libc::AT_FDCWD, OsStr::from_bytes(path).into()).map(Self::Path),
        }
    }
}

/// What the command has bound.
#[derive(Default)]
pub(super) struct OwnSockets {
    /// Each is held open, so that its number cannot pass to a socket of the user's.
    files: HashMap<FileId, File>,
    names: HashSet<SocketAddrAny>,
    has_announced_port: bool,
}

/// Connecting can wait for the other end, unless the socket says not to.
fn when_ready(socket: OwnedFd, work: impl FnOnce(&OwnedFd) -> Result<(), Errno> + Send + 'static) -> Served<Reply> {
    let waits = !fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
    let finish = move || work(&socket).map(|()| Reply::Done);
    Ok(if waits { Reply::Later(Box::new(finish)) } else { finish()? })
}

impl Supervisor<'_> {
    pub(super) fn bind(&mut self, caller: &Caller, socket: &OwnedFd, address: &Address) -> Served<Reply> {
        match address {
            // If it turns into a path meanwhile, Landlock refuses that.
            Address::Other(address) => {
                self.announce_port(address);
                return Ok(Reply::GoOn);
            }
            _ if socket_domain(socket)? != AddressFamily::UNIX => return Err(Errno::INVAL.into()),
            Address::Abstract(address) => {
                bind(socket, address)?;
                self.sockets.names.insert(getsockname(socket)?);
            }
            Address::Path(path) => self.bind_path(caller, socket, path)?,
        }
        Ok(Reply::Done)
    }

    fn bind_path(&mut self, caller: &Caller, socket: &OwnedFd, path: &Named) -> Served<()> {
        let in_use = |errno| if errno == Errno::EXIST { Errno::ADDRINUSE } else { errno };
        let slot = self.vacant(caller, path).map_err(in_use)?;
        let name = self.tree.name_in(&slot)?;
        self.permits.require(Intent::CREATE, &name)?;
        caller.lend_umask()?;
        // Programs ask the socket for its path, and give that to their clients.
        match SocketAddrUnix::new(&name.real).ok().filter(|_| name.realm == Realm::Machine) {
            Some(whole_path) => bind(socket, &whole_path)?,
            None => {
                fchdir(&slot.folder)?;
                bind(socket, &SocketAddrUnix::new(slot.as_given())?)?;
            }
        }
        if let Some(file) = slot.file()? {
            self.sockets.files.insert(file.id(), file);
        }
        Ok(())
    }

    /// A server that runs on has no end at which this could be said.
    fn announce_port(&mut self, address: &SocketAddrAny) {
        let port = SocketAddr::try_from(address.clone()).map_or(0, |address| address.port());
        if self.network == Network::OwnLoopback && port != 0 && !self.sockets.has_announced_port {
            self.sockets.has_announced_port = true;
            (self.note)(&format!("this command runs offline, so only its own processes can reach its port {port}."));
        }
    }

    pub(super) fn connect(&mut self, caller: &Caller, socket: OwnedFd, address: Address) -> Served<Reply> {
        match address {
            Address::Path(path) => {
                let file = self.tree.existing(caller, &path, Last::Followed)?;
                if file.kind() != FileType::Socket {
                    return Err(Errno::CONNREFUSED.into());
                }
                if !self.sockets.files.contains_key(&file.id()) {
                    return Err(self.refuse_socket(self.tree.name_of(&file)?.real));
                }
                when_ready(socket, move |socket| connect(socket, &SocketAddrUnix::new(file.pinned())?))
            }
            Address::Abstract(address) if self.sockets.names.contains(&address) => {
                when_ready(socket, move |socket| connect(socket, &address))
            }
            Address::Abstract(address) => {
                let address = SocketAddrUnix::try_from(address).ok();
                let name = address.as_ref().and_then(SocketAddrUnix::abstract_name).unwrap_or_default();
                Err(self.refuse_socket(format!("@{}", String::from_utf8_lossy(name)).into()))
            }
            Address::Other(address) => self.connect_over_network(socket, address),
        }
    }

    fn refuse_socket(&self, name: PathBuf) -> Fault {
        self.refusals.add(Refusal::Socket(name));
        Errno::CONNREFUSED.into()
    }

    /// The socket's own namespace decides what it reaches. Offline, a failure is noted as a likely refusal.
    fn connect_over_network(&self, socket: OwnedFd, address: SocketAddrAny) -> Served<Reply> {
        let wanted = SocketAddr::try_from(address.clone()).ok().filter(|_| self.network == Network::OwnLoopback);
        let refusals = self.refusals.clone();
        when_ready(socket, move |socket| {
            let connected = connect(socket, &address);
            let has_failed = connected.is_err() && has_no_peer(socket);
            if let Some(wanted) = wanted.filter(|wanted| has_failed || wanted.port() == DNS_PORT) {
                refusals.add(Refusal::Address(wanted));
            }
            connected
        })
    }
}

/// On a loopback, even a connection that is not waited for has been made or refused by the time the call returns.
fn has_no_peer(socket: &OwnedFd) -> bool {
    !matches!(rustix::net::getpeername(socket), Ok(Some(_)))
}
