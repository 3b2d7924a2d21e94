//! Counts a stream that is taken up afresh in its middle, because its engine is gone.
//!
//! The requests that follow are new. But a total that the agent states is of the whole session, and so includes what
//! was counted before.

use callgate_core::progress::{Session, Summary, Usage};

use crate::data::Counted;

fn of(usage: &Usage) -> Counted {
    Counted { tokens: usage.total, usd: usage.cost_usd.unwrap_or(0.0) }
}

fn minus(whole: Counted, part: Counted) -> Counted {
    Counted { tokens: whole.tokens.saturating_sub(part.tokens), usd: (whole.usd - part.usd).max(0.0) }
}

/// Codex states a running sum with each request, and the first that a reducer sees is taken for one request.
fn is_running_sum(session: &Session, first: &Usage, carried: Counted) -> bool {
    session.agent == "codex" && first.total >= carried.tokens
}

fn new_requests(summary: &Summary, carried: Counted) -> Counted {
    let mut sum = Counted::default();
    for session in &summary.sessions {
        for (index, turn) in session.turns.iter().enumerate() {
            let is_sum = index == 0 && is_running_sum(session, &turn.usage, carried);
            let new = if is_sum { minus(of(&turn.usage), carried) } else { of(&turn.usage) };
            sum.tokens = sum.tokens.saturating_add(new.tokens);
            sum.usd += new.usd;
        }
    }
    sum
}

fn beyond(summary: &Summary, carried: Counted) -> Counted {
    let requests = new_requests(summary, carried);
    let stated = minus(of(&summary.usage), carried);
    Counted { tokens: requests.tokens.max(stated.tokens), usd: requests.usd.max(stated.usd) }
}

/// Takes out of `gain`, which lies between two summaries with their turns, what was `carried` from before.
pub(super) fn leave_out(gain: Usage, before: &Summary, after: &Summary, carried: Counted) -> Usage {
    let new = minus(beyond(after, carried), beyond(before, carried));
    let cost_usd = gain.cost_usd.map(|_| new.usd);
    if new.tokens == gain.total {
        return Usage { cost_usd, ..gain };
    }
    // The kinds of the tokens that were carried are not known.
    Usage { input: 0, cache_read: 0, cache_write: 0, output: 0, total: new.tokens, cost_usd, ..gain }
}
