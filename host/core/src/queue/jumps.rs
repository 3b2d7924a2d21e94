//! The queue under a clock that jumps.

use jiff::Timestamp;
use serde_json::json;

use super::index::Index;
use super::{Change, LocalQueue, Queue, Request, after};
use crate::answer::{Answer, Extent};
use crate::places::Places;
use crate::state::{Area, State};

const DAY: u64 = 86_400;
const HOUR: u64 = 3_600;

fn pending(id: &str, now: Timestamp) -> Request {
    let request = json!({
        "version": 1, "id": id, "status": "pending", "created_at": now, "expires_at": after(now, DAY), "agent": "",
        "tool": "Bash", "cwd": "", "preview": "", "rule": "", "reason": "", "message": "", "branch": "",
        "commit": "", "scope": "task", "key": id, "grant_seconds": HOUR, "claims": [],
    });
    serde_json::from_value(request).unwrap()
}

#[test]
fn requests_grants_and_denials_outlast_a_jump() {
    let home = tempfile::tempdir().unwrap();
    let queue = LocalQueue::new(&State::new(Places::with(Some(home.path().into()), None)));
    let now = Timestamp::now();
    for (id, answer) in [("a", None), ("b", Some(Answer::Approve(Extent::Once))), ("c", Some(Answer::Deny))] {
        queue.submit(pending(id, now), now).unwrap();
        if let Some(answer) = answer {
            queue.change(id, &Change::Answer { answer, by: "ann".into(), note: None }).unwrap();
        }
    }
    let listed = |now| json!(queue.requests(now, None).unwrap());
    let before = listed(now);
    assert_eq!(before.as_array().unwrap().len(), 3);
    for jump in [2 * DAY, 4_000 * DAY] {
        assert_eq!(listed(after(now, jump)), json!([]));
        assert_eq!(listed(now), before);
        // The first release kept no index.
        std::fs::remove_file(home.path().join("approvals/index")).unwrap();
        assert_eq!(listed(after(now, jump)), json!([]));
        assert_eq!(listed(now), before);
    }
}

#[test]
fn a_request_goes_once_the_clock_and_the_machines_running_time_agree() {
    let home = tempfile::tempdir().unwrap();
    let dir = State::new(Places::with(Some(home.path().into()), None)).folder(Area::Approvals).open().unwrap();
    let start = Timestamp::now();
    let is_kept = |id: &str, by_clock, uptime| {
        Index::current(&dir, after(start, by_clock), uptime).unwrap();
        dir.exists(format!("{id}.json"))
    };
    Index::load(&dir, HOUR).write(&pending("a", start)).unwrap();
    assert!(is_kept("a", DAY + 600, 9 * DAY));
    assert!(is_kept("a", 9 * DAY, HOUR + DAY + 599));
    assert!(!is_kept("a", DAY + 601, HOUR + DAY + 600));

    // The time before a restart counts, as far as the last write.
    Index::load(&dir, 2 * DAY).write(&pending("b", start)).unwrap();
    Index::load(&dir, 2 * DAY + 20 * HOUR).write(&pending("c", start)).unwrap();
    assert!(is_kept("b", 9 * DAY, 4 * HOUR));
    assert!(!is_kept("b", 9 * DAY, 5 * HOUR));
    assert!(is_kept("c", 9 * DAY, 5 * HOUR));
}
