//! `callgate approvals watch`: each request as it comes, decided with one key.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use callgate_core::answer::{Answer, Extent, Status, this_user};
use callgate_core::queue::{Change, Changed, Queue, Request};
use callgate_core::text::{self, printable};
use console::{Key, Term};
use jiff::Timestamp;

use super::view;
use crate::cli::{allow, output};

pub(super) const NOTE_BYTES: usize = 2_000;
const POLL: Duration = Duration::from_millis(200);

/// What a key asks for.
enum Choice {
    Answer(Answer),
    /// Adds a rule to the policy, and approves the call that waits.
    Allow,
    DenyWithNote,
    Later,
    Quit,
}

pub(super) fn run(queue: &dyn Queue) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "`approvals watch` needs a terminal. In a script, use `list --json` and `approve`"
    );
    let out = &mut io::stdout().lock();
    let mut seen = BTreeSet::new();
    writeln!(out, "Waiting for requests. Ctrl-C leaves.")?;
    loop {
        let request = next_pending(queue, &seen)?;
        seen.insert(request.id.clone());
        writeln!(out)?;
        view::write_request(&request, out)?;
        // A key that was pressed before the request was shown must not decide it.
        output::discard_typed_keys();
        write_keys(&request, out)?;
        let change = match read_choice(&request)? {
            Choice::Answer(answer) => Change::Answer { answer, by: this_user(), note: None },
            Choice::Allow => {
                if let Err(error) = allow::request(&request.id, out) {
                    output::note(&printable(&format!("{error:#}")));
                    // It still waits, so it is shown again.
                    seen.remove(&request.id);
                    continue;
                }
                Change::Answer { answer: Answer::Approve(Extent::Once), by: this_user(), note: None }
            }
            Choice::DenyWithNote => Change::Answer { answer: Answer::Deny, by: this_user(), note: read_note(out)? },
            Choice::Later => continue,
            Choice::Quit => return Ok(()),
        };
        match queue.change(&request.id, &change) {
            Ok(Changed { request, unrecorded }) => {
                if let Some(why) = &unrecorded {
                    output::unrecorded(why);
                }
                writeln!(out, "{}", view::outcome(&request))?;
            }
            Err(error) => output::note(&printable(&error.to_string())),
        }
    }
}

/// Waits for a pending request whose id is not among those seen.
fn next_pending(queue: &dyn Queue, seen: &BTreeSet<String>) -> Result<Request> {
    let is_new = |request: &Request| request.status == Status::Pending && !seen.contains(&request.id);
    loop {
        if let Some(request) = queue.requests(Timestamp::now(), None)?.into_iter().find(is_new) {
            return Ok(request);
        }
        thread::sleep(POLL);
    }
}

fn write_keys(request: &Request, out: &mut impl Write) -> io::Result<()> {
    write!(out, "\n[y] once  [a] always in this session")?;
    if let Some(lease) = &request.lease {
        write!(out, "  [l] {}", printable(&lease.describe()))?;
    }
    if request.remedy.is_some() {
        write!(out, "  [w] write a rule for it")?;
    }
    writeln!(out, "  [s] skip  [n] deny  [m] deny with a note  [space] later  [q] quit")
}

/// Waits for a key that means something for this request.
fn read_choice(request: &Request) -> io::Result<Choice> {
    let terminal = Term::stdout();
    loop {
        let choice = match terminal.read_key()? {
            Key::Char('y') => Choice::Answer(Answer::Approve(Extent::Once)),
            Key::Char('a') => Choice::Answer(Answer::Approve(Extent::Session)),
            Key::Char('l') if request.lease.is_some() => Choice::Answer(Answer::Approve(Extent::Lease)),
            Key::Char('w') if request.remedy.is_some() => Choice::Allow,
            Key::Char('s') => Choice::Answer(Answer::Skip),
            Key::Char('n') => Choice::Answer(Answer::Deny),
            Key::Char('m') => Choice::DenyWithNote,
            Key::Char(' ') => Choice::Later,
            Key::Char('q') | Key::CtrlC => Choice::Quit,
            _ => continue,
        };
        return Ok(choice);
    }
}

fn read_note(out: &mut impl Write) -> io::Result<Option<String>> {
    write!(out, "Note: ")?;
    out.flush()?;
    let Some(line) = io::stdin().lines().next() else { return Ok(None) };
    Ok(Some(text::start(&line?, NOTE_BYTES).into()))
}
