//! The approval queue on disk: one file for each request, changed under one lock.

use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use jiff::Timestamp;

use super::{Store, files};
use crate::approvals::{Change, Queue, Request, Status};
use crate::{Error, text};

const PATIENCE: Duration = Duration::from_secs(5);
/// The most requests that can be pending at once.
const PENDING: usize = 1_000;
/// An expired request is kept this long, so that deciding it late is told why it fails.
const KEPT_SECONDS: i64 = 600;

fn read(folder: &Dir, name: &str) -> io::Result<Option<Request>> {
    let Some(bytes) = files::if_present(files::read_private(folder, name))? else { return Ok(None) };
    let request = serde_json::from_slice::<Request>(text::without_bom(&bytes)).ok();
    // Leaving it out could drop a person's denial.
    let damaged = || io::Error::other(format!("{name} is damaged, or from a later version. Remove it to go on"));
    request
        .filter(|request| request.is_current() && name.strip_suffix(".json") == Some(&request.id))
        .map(Some)
        .ok_or_else(damaged)
}

fn all(folder: &Dir) -> io::Result<Vec<Request>> {
    let mut requests = Vec::new();
    for entry in folder.entries()? {
        if let Some(name) = entry?.file_name().to_str().filter(|name| name.ends_with(".json")) {
            requests.extend(read(folder, name)?);
        }
    }
    requests.sort_by_key(|request| request.created_at);
    Ok(requests)
}

fn write(folder: &Dir, request: &Request) -> io::Result<()> {
    // A spent grant must stay spent after a power cut.
    files::commit(folder, &format!("{}.json", request.id), &serde_json::to_vec(request)?)
}

fn is_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Store {
    pub(crate) fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        if is_id(id) { self.within("approvals", |folder| read(folder, &format!("{id}.json"))) } else { Ok(None) }
    }
}

impl Queue for Store {
    fn requests(&self, now: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        self.within("approvals", |folder| {
            let (live, expired): (Vec<_>, Vec<_>) =
                all(folder)?.into_iter().partition(|request| request.expires_at > now);
            for old in expired.iter().filter(|request| now.as_second() - request.expires_at.as_second() > KEPT_SECONDS)
            {
                let _ = folder.remove_file(format!("{}.json", old.id));
            }
            // What a server keeps here for other machines is not for the calls of this one.
            Ok(live.into_iter().filter(|request| scope.is_none() || request.owner.is_none()).collect())
        })
    }

    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error> {
        self.within("approvals", |folder| {
            let _lock = files::lock(folder, "lock", PATIENCE)?;
            let mut live = all(folder)?;
            live.retain(|known| known.expires_at > now);
            if let Some(known) = live.iter().find(|known| known.stands_for(&request)) {
                return Ok(known.clone());
            }
            if live.iter().filter(|known| known.status == Status::Pending).count() >= PENDING {
                return Err(io::Error::other("1,000 requests are pending, and no more are taken"));
            }
            write(folder, &request).map(|()| request)
        })
    }

    fn change(&self, id: &str, change: &Change) -> Result<Request, Error> {
        let unknown =
            || Error::Input(format!("there is no request `{}`. See: callgate approvals list", text::start(id, 64)));
        if !is_id(id) {
            return Err(unknown());
        }
        self.within("approvals", |folder| {
            let _lock = files::lock(folder, "lock", PATIENCE)?;
            let Some(mut request) = read(folder, &format!("{id}.json"))? else { return Ok(Err(unknown())) };
            match request.apply(change, Timestamp::now()) {
                Ok(()) => write(folder, &request).map(|()| Ok(request)),
                Err(refused) => Ok(Err(refused)),
            }
        })?
    }
}
