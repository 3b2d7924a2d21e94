//! The messages between the supervisor and the first process of the namespaces.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use serde::{Deserialize, Serialize};

const MESSAGE_BYTES: usize = 64 << 10;

pub(super) struct Ready {
    /// seccomp's.
    pub(super) listener: OwnedFd,
    /// The root folder as the command sees it.
    pub(super) root: OwnedFd,
}

/// From the first process, in this order.
pub(super) enum Report {
    Ready(Ready),
    Unavailable(String),
    /// With the command's pidfd.
    Started {
        command: OwnedFd,
    },
    NotStarted(io::Error),
    Ended(ExitStatus),
}

/// A message without its descriptors.
#[derive(Deserialize, Serialize)]
enum Words {
    Ready,
    Unavailable(String),
    Start { withheld: Vec<String> },
    Started,
    NotStarted(Option<i32>),
    Ended(i32),
}

pub(super) struct Channel(OwnedFd);

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn unreadable() -> io::Error {
    io::Error::other("a process of the confinement has ended early")
}

impl Channel {
    pub(super) fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(one), Self(other)))
    }

    pub(super) fn report(&self, report: &Report) -> io::Result<()> {
        match report {
            Report::Ready(Ready { listener, root }) => self.write(&Words::Ready, &[listener.as_fd(), root.as_fd()]),
            Report::Unavailable(why) => self.write(&Words::Unavailable(why.clone()), &[]),
            Report::Started { command } => self.write(&Words::Started, &[command.as_fd()]),
            Report::NotStarted(error) => self.write(&Words::NotStarted(error.raw_os_error()), &[]),
            Report::Ended(status) => self.write(&Words::Ended(status.into_raw()), &[]),
        }
    }

    pub(super) fn receive(&self) -> io::Result<Report> {
        let (words, descriptors) = self.read()?;
        let mut descriptors = descriptors.into_iter();
        let mut next = || descriptors.next().ok_or_else(unreadable);
        Ok(match words {
            Words::Ready => Report::Ready(Ready { listener: next()?, root: next()? }),
            Words::Unavailable(why) => Report::Unavailable(why),
            Words::Started => Report::Started { command: next()? },
            Words::NotStarted(code) => Report::NotStarted(io::Error::from_raw_os_error(code.unwrap_or(libc::EINVAL))),
            Words::Ended(status) => Report::Ended(ExitStatus::from_raw(status)),
            Words::Start { .. } => return Err(unreadable()),
        })
    }

    pub(super) fn order_start(&self, withheld: &[String]) -> io::Result<()> {
        self.write(&Words::Start { withheld: withheld.into() }, &[])
    }

    /// Gives the variables that the command must not get.
    pub(super) fn await_start(&self) -> io::Result<Vec<String>> {
        let (Words::Start { withheld }, _) = self.read()? else { return Err(unreadable()) };
        Ok(withheld)
    }

    fn write(&self, words: &Words, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let bytes = serde_json::to_vec(words)?;
        if bytes.len() > MESSAGE_BYTES {
            return Err(io::Error::other("the names of the secret variables are longer than 64 KiB"));
        }
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        retry_on_intr(|| sendmsg(&self.0, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL))?;
        Ok(())
    }

    fn read(&self) -> io::Result<(Words, Vec<OwnedFd>)> {
        let mut bytes = vec![0; MESSAGE_BYTES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        let length = retry_on_intr(|| recvmsg(&self.0, &mut [IoSliceMut::new(&mut bytes)], &mut control, flags))?.bytes;
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        Ok((serde_json::from_slice(&bytes[..length]).map_err(|_| unreadable())?, descriptors))
    }
}
