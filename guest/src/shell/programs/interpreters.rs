//! `python`, `node` and their kin.

use crate::action::Weight;
use crate::invocation::Invocation;
use crate::invocation::table::Role;
use crate::shell::inline::Language;
use crate::shell::wrappers::is_stream;
use crate::shell::{Reader, Stream, files};
use crate::wild::{WildString, plain};
use crate::wit::{Access, Reach};

/// Rewrites `python -mpytest` as `python -m pytest`.
pub(super) fn prepare(run: &mut Invocation) {
    let Some(at) = run.flags.iter().find(|flag| flag.is("-m") && flag.is_listed()).map(|flag| flag.at) else { return };
    let Some((letters, module)) = run.words[at].split_once('m').filter(|(_, module)| !module.is_empty()) else {
        return;
    };
    let mut words = run.words.clone();
    words.splice(at..=at, [WildString::concat([letters, plain("m")]), module.into()]);
    super::reparse(run, words);
}

impl Reader<'_> {
    pub(super) fn interpreter(&mut self, run: &Invocation) {
        let inline: Vec<_> = ["-c", "-e", "-r"].into_iter().flat_map(|name| run.values(name)).collect();
        let has_code = run.flags.iter().any(|flag| flag.alters && !flag.is("-i")) || run.has("-m");
        let script = run.own_operands().next().filter(|_| !has_code);
        let reads_input = !has_code && script.is_none_or(|file| file == "-" || is_stream(file));
        let is_piped = !matches!(self.input, Stream::Inherited | Stream::File | Stream::Text(_));
        if script == Some(files::PIPE) || reads_input && is_piped {
            self.unknown("code is piped into an interpreter");
        }
        let language = Language::of(run.program.map_or("", |program| program.name));
        for code in inline.into_iter().chain(run.input.as_deref().map(WildString::as_text).filter(|_| reads_input)) {
            self.inline_code(code, language);
        }
        for code in run.values("--print") {
            self.inline_code(&WildString::concat([plain("print("), code, plain(")")]), language);
        }
        let rest = &run.words[run.operands.first().map_or(run.words.len(), |operand| operand.at)..];
        if run.has_role(Role::InPlace) {
            for file in rest.iter().skip(usize::from(!has_code)) {
                self.path(Access::Read, file, Reach::One);
                self.path(Access::Write, file, Reach::One);
            }
        } else if matches!(run.name().as_str(), "perl" | "ruby") && (run.has("-n") || run.has("-p")) {
            for file in run.own_operands() {
                self.weighted_path(Access::Read, file, Reach::One, Weight::Named);
            }
        } else if run.has("-m") && !rest.is_empty() {
            self.launch(rest, Weight::Named);
        } else if !reads_input && !run.has("-c") && !run.has("-e") && !run.has("-p") {
            self.run_script(rest);
        }
    }
}
