//! Requests, and a person's answers to them.

use callgate::{Answer, Extent, Request, Verdict};
use serde_json::{Value, from_value, json};

use crate::released::{gate, shell};
use crate::support::Machine;

#[test]
fn answers_and_extents_have_their_words() {
    for (word, answer) in [
        ("approve", Answer::Approve(Extent::Once)),
        ("approve-session", Answer::Approve(Extent::Session)),
        ("approve-lease", Answer::Approve(Extent::Lease)),
        ("skip", Answer::Skip),
        ("deny", Answer::Deny),
    ] {
        assert_eq!(word.parse::<Answer>().unwrap(), answer);
    }
    for (word, extent) in [("once", Extent::Once), ("session", Extent::Session), ("lease", Extent::Lease)] {
        assert_eq!(json!(extent), word);
        assert_eq!(from_value::<Extent>(json!(word)).unwrap(), extent);
    }
}

#[test]
fn a_request_has_its_fields() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let held = gate.submit(&shell("git push"));
    assert_eq!(json!(held), json!({"verdict": "ask", "rule": "push", "reason": "Others will see this."}));
    assert_eq!(gate.submit(&shell("git push")).request, held.request, "the same call waits on the same request");

    let Request { id, agent, session, tool, preview, rule, reason, .. } = gate.requests().unwrap().remove(0);
    assert_eq!(held.request, Some(id));
    assert_eq!(session, Some(String::from("s1")));
    let texts: [String; 5] = [agent, tool, preview, rule, reason];
    assert_eq!(texts, ["mine", "Bash", "git push", "push", "Others will see this."]);
}

#[test]
fn a_request_keeps_every_field_of_its_json() {
    let released = json!({
        "version": 1, "id": "266299e9d0", "status": "approved",
        "created_at": "2026-01-01T00:00:00Z", "expires_at": "2026-01-01T01:00:05.25Z",
        "agent": "claude", "session": "s1", "task": "t7", "run": "r1", "tool": "post", "server": "slack",
        "cwd": "/srv/app", "preview": "post", "rule": "post", "reason": "Why.",
        "message": "Done.", "branch": "main", "commit": "abc", "scope": "task t7", "key": "k",
        "lease": {"server": "slack"}, "grant_seconds": 3600, "extent": "once",
        "decided_by": "ada", "decided_at": "2026-01-01T00:00:05.25Z", "note": "Fine.",
        "claims": ["library"], "attempts": ["a1"], "owner": "ci", "runner": "box-1",
    });
    let written = json!(from_value::<Request>(released.clone()).unwrap());
    for (field, value) in released.as_object().unwrap() {
        assert_eq!(written.get(field), Some(value), "{field}");
    }
}

#[test]
fn an_answer_gives_the_decided_request() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let id = gate.submit(&shell("git push")).request.unwrap();
    let answered: Value = json!(gate.answer(&id, Answer::Approve(Extent::Once), "ada", Some("Fine.")).unwrap());
    assert_eq!(answered["status"], "approved");
    assert_eq!(answered["extent"], "once");
    assert_eq!(answered["decided_by"], "ada");
    assert_eq!(answered["note"], "Fine.");
    assert!(gate.requests().unwrap().is_empty());

    let retry = gate.submit(&shell("git push"));
    assert_eq!(retry.request, Some(id));
    let expected = json!({"verdict": "allow", "rule": "push", "reason": "Approved by ada. Their note: Fine."});
    assert_eq!(json!(retry), expected);
}

#[test]
fn each_answer_opens_what_it_says() {
    use Verdict::{Allow, Ask, Deny};

    // The verdicts on the same call, on that call again, and on another that the rule asks about.
    for (answer, expected) in [
        (Answer::Approve(Extent::Once), [Allow, Ask, Ask]),
        (Answer::Approve(Extent::Session), [Allow, Allow, Ask]),
        (Answer::Approve(Extent::Lease), [Allow, Allow, Allow]),
        (Answer::Skip, [Deny, Deny, Ask]),
        (Answer::Deny, [Deny, Deny, Ask]),
    ] {
        let machine = Machine::new();
        let gate = gate(&machine);
        let id = gate.submit(&shell("git push")).request.unwrap();
        gate.answer(&id, answer, "ada", None).unwrap();
        let commands = ["git push", "git push", "git push origin"];
        assert_eq!(commands.map(|command| gate.submit(&shell(command)).verdict), expected, "{answer:?}");
    }
}
