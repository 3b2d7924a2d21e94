//! Which of a call's texts a rule can hold, and how they are written as patterns.

use super::Refusal;
use crate::redact::redact;
use crate::rules::spelling::escaped;
use crate::secrets::{MASK, mask};
use crate::wild::Symbol::{Char, Wild};
use crate::wild::Wildcard::{Close, Deep, Name, One, Open, Star};
use crate::wild::{DEEP, VISIBLE, WildStr};
use crate::wit::Call;

/// How the ledger starts what it keeps in place of a document.
const DIGEST: &str = "sha256:";

pub(super) struct Texts {
    /// The call's arguments with their secrets masked, if they hold any.
    masked: Option<String>,
}

impl Texts {
    pub(super) fn of(call: &Call) -> Self {
        let redacted = redact(call);
        Self { masked: (redacted.masked && redacted.args.contains(MASK)).then_some(redacted.args) }
    }

    /// Refuses a secret, and the stand-in for a text that was not recorded.
    pub(super) fn check(&self, text: &str) -> Result<(), Refusal> {
        let text = text.trim();
        if text.strip_prefix(DIGEST).is_some_and(|hex| hex.len() == 64) {
            return Err("only a digest of a part of it was recorded".into());
        }
        // Only the whole call shows that some texts are secrets, as in `echo X | gh secret set A`.
        let was_masked = self.masked.as_ref().is_some_and(|kept| !kept.contains(text));
        if was_masked || mask(text) != text {
            return Err("the policy would then hold a secret".into());
        }
        Ok(())
    }
}

/// The pattern for a text. A shell's glob stays a glob, and all else stands for itself.
pub(super) fn pattern(text: &WildStr) -> Result<String, Refusal> {
    let mut pattern = String::new();
    for symbol in text.replace(VISIBLE, DEEP).symbols() {
        match symbol {
            Char(c) => pattern += &escaped(c.encode_utf8(&mut [0; 4])),
            Wild(Star | Name) => pattern += "*",
            Wild(One) => pattern += "?",
            Wild(Deep) => pattern += "**",
            Wild(Open | Close) => return Err("the shell reads its brackets as a glob. Put them in quotes".into()),
            Wild(_) => return Err(UNKNOWN_PART.into()),
        }
    }
    Ok(pattern)
}

pub(super) const UNKNOWN_PART: &str = "a part of it is known only when it runs. Write that part out";
