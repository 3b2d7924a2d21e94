//! `sh` is bash on some systems and dash on others. Dash refuses most of bash's own syntax, but gives some of it
//! another meaning and goes on.

use rable::ast::{Node, NodeKind};

use super::{Reader, Shell};
use crate::action::Weight;
use crate::listed::is_in;
use crate::wild::WildStr;
use crate::wit::{Access, Reach};

/// The builtins that dash lacks, of those that leave something known in the shell.
const MISSING_BUILTINS: &str = "declare let popd pushd typeset";

/// Dash reads `a &> file` as `a &` and then `> file`.
fn ends_command(redirect: &Node) -> bool {
    matches!(&redirect.kind, NodeKind::Redirect { op, .. } if op.starts_with("&>"))
}

impl Reader<'_> {
    pub(super) fn may_be_dash(&self) -> bool {
        self.shell == Shell::MaybeDash
    }

    /// Whether the command may fail, and leave the shell as it was.
    pub(super) fn may_lack_builtin(&self, name: &str) -> bool {
        self.may_be_dash() && is_in(MISSING_BUILTINS, name)
    }

    /// Whether the command may run in the background, so that it seems to succeed and changes nothing.
    pub(super) fn may_detach(&self, redirects: &[Node]) -> bool {
        self.may_be_dash() && redirects.iter().any(ends_command)
    }

    /// To dash, the words after `&> file` are a command of their own.
    pub(super) fn check_words_after_redirects(&mut self, words: &[Node], redirects: &[Node]) {
        let Some(last) = words.last().filter(|_| self.may_be_dash()) else { return };
        if redirects.iter().any(|redirect| ends_command(redirect) && redirect.span.start < last.span.start) {
            self.unknown("`sh` may run the words after `&>` as another command");
        }
    }

    /// To dash, `((a))` is a command in two subshells.
    pub(super) fn arithmetic_as_command(&mut self, text: &WildStr) {
        if self.may_be_dash() && !self.is_guessing {
            self.guess(|reader| reader.script(text));
        }
    }

    /// To dash, the `>` and `<` of `[[ a > b ]]` are redirects.
    pub(super) fn comparison_as_redirect(&mut self, operator: &str, file: &WildStr) {
        let access = match operator {
            ">" if self.may_be_dash() => Access::Write,
            "<" if self.may_be_dash() => Access::Read,
            _ => return,
        };
        self.weighted_path(access, file, Reach::One, Weight::Tentative);
    }
}
