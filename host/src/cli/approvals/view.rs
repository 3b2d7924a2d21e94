//! Requests, for people.

use std::io::{self, Write};

use callgate_core::Verdict;
use callgate_core::answer::{Extent, Status};
use callgate_core::queue::Request;
use callgate_core::text::{self, printable};
use jiff::Timestamp;

use crate::cli::output::{self, Paint};

/// How much of a call a list shows.
const LISTED_BYTES: usize = 100;
/// A call with more lines or bytes may not fit on the screen.
const SCREEN_LINES: usize = 20;
const SCREEN_BYTES: usize = 1_500;

/// How a request stands after a change.
pub(super) fn outcome(request: &Request) -> String {
    let approved = request.extent.filter(|_| request.status == Status::Approved);
    let extent = match (approved, &request.lease) {
        (Some(Extent::Lease), Some(lease)) => format!(": {} in its session may run", printable(&lease.describe())),
        (Some(Extent::Session), _) => " for its session".into(),
        (Some(_), _) => " for one use".into(),
        (None, _) => String::new(),
    };
    format!("Request {} is {}{extent}.", request.id, request.status.name())
}

fn tool(request: &Request) -> String {
    let tool = printable(&request.tool);
    match &request.server {
        Some(server) => format!("{tool} (server {})", printable(server)),
        None => tool.into(),
    }
}

pub(super) fn write_list(requests: &[Request], out: &mut impl Write) -> io::Result<()> {
    if requests.is_empty() {
        output::note("no request is pending.");
    }
    for request in requests {
        let status = request.status.name();
        let minutes = Timestamp::now().duration_since(request.created_at).as_mins();
        let agent = printable(&request.agent);
        let preview = request.preview.trim_end();
        let start = printable(text::start(preview, LISTED_BYTES));
        let more = if preview.len() > LISTED_BYTES { "… (see `show`)" } else { "" };
        writeln!(out, "{}  {status:8} {minutes:>3}m  {agent} {}: {start}{more}", request.id, tool(request))?;
        if let Some(who) = request.who_may_approve() {
            writeln!(out, "     Only {} may approve it.", printable(&who))?;
        }
    }
    Ok(())
}

pub(super) fn write_request(request: &Request, out: &mut impl Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    let agent = printable(&request.agent);
    writeln!(out, "Request {} ({}): {agent} wants to use {}", request.id, request.status.name(), tool(request))?;
    write_details(request, paint, out)?;
    writeln!(out)?;
    write_preview(&request.preview, paint, out)
}

fn write_details(request: &Request, paint: Paint, out: &mut impl Write) -> io::Result<()> {
    let mut detail = |label: &str, value: &str| {
        if value.trim().is_empty() {
            return Ok(());
        }
        writeln!(out, "{} {}", paint.faint(&format!("{label:8}")), printable(value))
    };
    detail("Rule", &format!("[{}] {}", request.rule, request.reason))?;
    if let Some(who) = request.who_may_approve() {
        detail("Approver", &who)?;
    }
    if let Some(remedy) = &request.remedy {
        detail(
            "Allow",
            &format!("To stop this ask coming again: {}", remedy.command_line(&["--request", &request.id])),
        )?;
    }
    detail("Person", request.person.as_deref().unwrap_or_default())?;
    detail("Repo", request.repository.as_deref().unwrap_or_default())?;
    detail("Folder", &request.cwd)?;
    detail("Git", &format!("{} {}", request.context.branch, request.context.commit))?;
    detail("Session", request.session.as_deref().unwrap_or_default())?;
    detail("Task", request.task.as_deref().unwrap_or_default())?;
    detail("It said", &request.context.message)?;
    if let Some(by) = &request.decided_by
        && let Some(at) = request.decided_at
    {
        detail("Decided", &format!("by {by} at {at:.0}"))?;
    }
    detail("Note", request.note.as_deref().unwrap_or_default())?;
    detail("Expires", &format!("{:.0}", request.expires_at))
}

fn write_preview(preview: &str, paint: Paint, out: &mut impl Write) -> io::Result<()> {
    let is_diff = preview.lines().any(|line| line.starts_with("+++ ") || line.starts_with("*** Begin Patch"));
    let lines: Vec<&str> = preview.trim_end_matches('\n').split('\n').collect();
    for line in &lines {
        let plain = printable(&line.replace('\t', "    ")).into_owned();
        let shown = match line.chars().next() {
            Some('+') if is_diff => paint.verdict(Verdict::Allow, &plain),
            Some('-') if is_diff => paint.verdict(Verdict::Deny, &plain),
            _ => plain,
        };
        // The bar shows which lines are the agent's, whatever they say.
        writeln!(out, "  │ {shown}")?;
    }
    // Padding can push the start of a call off the screen.
    if lines.len() > SCREEN_LINES || preview.len() > SCREEN_BYTES {
        writeln!(out, "  That is {} lines and {} bytes: read all of it.", lines.len(), preview.len())?;
    }
    Ok(())
}
