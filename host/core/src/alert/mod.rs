//! Tells the person at this machine that a call waits for them. Nothing here can change a verdict.

mod bell;
mod notifier;

pub use self::notifier::Notifier;
use crate::queue::Request;

pub(crate) fn raise(request: &Request, notifier: Option<&Notifier>) {
    bell::ring(&request.agent);
    if let Some(notifier) = notifier {
        // Most users have none, and `doctor` reports one that cannot be run.
        let _ = notifier.start(request);
    }
}
