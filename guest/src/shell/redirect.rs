//! Redirects and here-documents.

use std::rc::Rc;

use rable::ast::{Node, NodeKind};

use super::expand::Place;
use super::{Reader, Stream, files, parsed};
use crate::action::{Action, Step, Weight};
use crate::path::{join, normalize};
use crate::wild::{DIGITS, UNKNOWN, WildString, plain};
use crate::wit::{Access, Reach};

impl Reader<'_> {
    /// Applies redirects, and says whether one of them can fail.
    pub(super) fn redirects(&mut self, redirects: &[Node]) -> bool {
        let mut can_fail = false;
        for redirect in redirects {
            match &redirect.kind {
                NodeKind::Redirect { op, target, fd, varfd } => {
                    if let Some(name) = varfd {
                        self.assign(name, vec![DIGITS.into()]);
                    }
                    can_fail |= self.redirect(op, *fd, target);
                }
                NodeKind::HereDoc { content, quoted, fd, .. } => {
                    let content = parsed(content);
                    let text =
                        Rc::new(if *quoted { content.into() } else { self.expand_one(content, Place::Document) });
                    self.input = if *fd <= 0 { Stream::Text(text) } else { Stream::Unknown };
                }
                _ => self.unknown("a redirect has a form that callgate does not read"),
            }
        }
        can_fail
    }

    /// `sort f > f` loses the file, since the shell empties it before it is read.
    pub(super) fn check_emptied(&mut self, first_step: usize) {
        let Some(emptied) = &self.emptied else { return };
        let reads_it = |step: &Step| match &step.action {
            Action::Path(used) => used.access == Access::Read && *normalize(&used.path) == **emptied,
            _ => false,
        };
        if self.steps[first_step..].iter().any(|step| step.weight == Weight::Full && reads_it(step)) {
            self.unknown("`>` empties a file before the command has read it, so write to another file first");
        }
    }

    fn redirect(&mut self, operator: &str, descriptor: i32, target: &Node) -> bool {
        if operator.ends_with("&-") {
            return false;
        }
        let raw = self.raw(target);
        if raw.starts_with('#') {
            self.unknown("a syntax error: a redirect has no target");
        }
        if operator == "<<<" {
            let text = self.expand_one(raw, Place::Word);
            self.input = if descriptor <= 0 { Stream::Text(text.into()) } else { Stream::Unknown };
            return false;
        }
        let mut can_fail = false;
        for path in self.expand_fields(raw) {
            let copies =
                operator.ends_with('&') && path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
            if operator.starts_with('<') {
                self.input =
                    if copies || path == files::PIPE || descriptor > 0 { Stream::Unknown } else { Stream::File };
            }
            can_fail |= !matches!(path.as_str(), "/dev/null" | "1" | "2");
            if copies {
                continue;
            }
            if let Some(address) = path.strip_prefix("/dev/tcp/").or_else(|| path.strip_prefix("/dev/udp/")) {
                self.input = Stream::Unknown;
                let url = match address.split_once('/') {
                    Some((host, port)) => WildString::concat([plain("tcp://"), host, plain(":"), port]),
                    None => WildString::concat([plain("tcp://"), address]),
                };
                self.steps.push(super::fetch(&url).into());
                continue;
            }
            if operator.starts_with('<') {
                self.path(Access::Read, &path, Reach::One);
            }
            // A file that is read as descriptor 1 can be opened again, for writing, as /dev/stdout.
            if operator.contains('>') || matches!(descriptor, 1 | 2) {
                self.path(Access::Write, &path, Reach::One);
            }
            if matches!(operator, ">" | ">|" | "&>") && path.is_exact() && !path.starts_with("/dev/") {
                self.emptied = Some(normalize(&join(&self.state.cwd, &path)).into_owned());
            }
            // zsh reads `>!` as one operator, so the file is the next word.
            if path == "!" {
                self.path(Access::Write, UNKNOWN, Reach::One);
            }
        }
        can_fail
    }
}

/// Whether a redirect takes from a command's output, or adds to it.
pub(super) fn changes_output(redirect: &Node) -> bool {
    matches!(&redirect.kind, NodeKind::Redirect { op, fd, .. } if op.contains('>') && (*fd != 2 || op.contains('&')))
}

pub(super) fn sends_output_to_file(redirect: &Node) -> bool {
    let NodeKind::Redirect { op, fd, target, .. } = &redirect.kind else { return false };
    let is_stream =
        matches!(&target.kind, NodeKind::Word { value, .. } if value.starts_with("/dev/std") || value == "/dev/tty");
    op.contains('>') && *fd != 2 && !op.ends_with('&') && !is_stream
}
