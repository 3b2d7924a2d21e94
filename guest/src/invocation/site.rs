//! Where a program stands in a command's text, and whether it is confined there.

use std::ops::Range;
use std::rc::Rc;

use crate::wild::WildString;
use crate::wit::Level;

/// A place where the command's own shell starts a program. A wrapper there confines all that the program does.
pub(crate) struct Site {
    /// The whole command, or the text of a substitution in it.
    pub(crate) script: Rc<WildString>,
    /// What a new wrapper replaces, in characters. It is empty unless the command has a wrapper there.
    pub(crate) replaced: Range<usize>,
    /// How many steps the program has, from its own run on.
    pub(crate) steps: usize,
    pub(crate) is_in_background: bool,
    /// The command has set a variable from a secret one, so the program could have the secret under another name.
    pub(crate) has_secret_copy: bool,
    /// `NAME=value` for each variable that is named like a secret, and whose value the command spells out.
    pub(crate) own_variables: Vec<String>,
}

/// `callgate exec`, as a command has it.
pub(crate) struct Confining {
    /// Up to the `--`.
    pub(crate) words: Vec<WildString>,
    /// Absent for `--unconfined`.
    pub(crate) level: Option<Level>,
}
