//! In place of `database.rs`, in a build without SQLite.

use std::io;
use std::path::Path;

use super::cursor::Cursor;
use super::rewritten::Update;
use super::transcripts::Found;

pub(super) enum Database {}

impl Database {
    pub(super) fn open(_: &Path) -> io::Result<Self> {
        Err(io::Error::other("it is a database, and this build of callgate has no SQLite"))
    }

    pub(super) fn root_of(&self, _: &str) -> io::Result<String> {
        match *self {}
    }

    pub(super) fn family(&self, _: &str) -> io::Result<Vec<Found>> {
        match *self {}
    }

    pub(super) fn all(&self) -> io::Result<Vec<Found>> {
        match *self {}
    }

    pub(super) fn fits(&self, _: &str, _: Cursor) -> io::Result<bool> {
        match *self {}
    }

    pub(super) fn read(&self, _: &str, _: Cursor) -> io::Result<Update> {
        match *self {}
    }
}
