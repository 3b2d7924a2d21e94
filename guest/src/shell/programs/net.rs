//! curl and wget.

use crate::invocation::Invocation;
use crate::path::join;
use crate::shell::{Reader, UNKNOWN};
use crate::wild;
use crate::wit::{Access, Reach};

/// The name that a download is saved under.
fn saved_name(url: &str) -> String {
    if wild::is_unknown(url) || url.contains(['{', '[']) {
        return wild::NAME.into();
    }
    let url = wild::show(url);
    let path = url.split_once("://").map_or(&*url, |(_, rest)| rest).split(['?', '#']).next().unwrap_or_default();
    match path.rsplit_once('/') {
        Some((_, name)) if name.contains('%') => wild::NAME.into(),
        Some((_, name)) if !name.is_empty() => name.into(),
        _ => "index.html".into(),
    }
}

impl Reader<'_> {
    pub(super) fn curl(&mut self, run: &Invocation) {
        if run.has("-K") || run.flags.iter().any(|flag| flag.name.starts_with("--expand-")) {
            self.unknown("curl takes options or values from elsewhere");
        }
        let folder = run.values("--output-dir").last().unwrap_or(".");
        for url in run.own_operands().chain(run.values("--url")) {
            self.fetch(url);
            if run.has("-T")
                && let crate::action::Action::Path(file) = crate::shell::fetch(url)
            {
                self.path(Access::Write, &file.path, Reach::One);
            }
            if run.has("-O") || run.has("--remote-name-all") {
                let name = if run.has("-J") { wild::NAME.into() } else { saved_name(url) };
                self.path(Access::Write, &join(folder, &name), Reach::One);
            }
        }
        for file in run.values("-o").filter(|file| *file != "-") {
            // `#1` stands for a part of the URL.
            let file = if file.contains('#') { UNKNOWN } else { file };
            let path = if folder == "." { file.into() } else { [folder, "/", file].concat() };
            self.path(Access::Write, &path, Reach::One);
        }
        for file in run.values("-T").filter(|file| !matches!(*file, "-" | ".")) {
            self.path(Access::Read, if file.contains(['{', '[']) { UNKNOWN } else { file }, Reach::One);
        }
        for (name, marks) in
            [("-d", "@"), ("--json", "@"), ("-H", "@"), ("-w", "@"), ("--data-urlencode", "@"), ("-F", "@<")]
        {
            for value in run.values(name) {
                let file = match name {
                    "-F" => value.split_once('=').map_or(value, |(_, content)| content),
                    "--data-urlencode" => value.trim_start_matches(|c| c != '@' && c != '=' && c != wild::ANY),
                    _ => value,
                };
                if file.starts_with([wild::ANY, wild::SPLIT]) || name == "-w" && value.contains("%output{") {
                    self.path(if name == "-w" { Access::Write } else { Access::Read }, UNKNOWN, Reach::One);
                } else if let Some(list) = file.strip_prefix(|c| marks.contains(c)) {
                    for file in list.split(|c| name == "-F" && matches!(c, ';' | ',')).filter(|file| *file != "-") {
                        self.path(Access::Read, file.trim_matches('"'), Reach::One);
                    }
                }
            }
        }
        for jar in run.values("-b").filter(|cookie| !cookie.contains('=')) {
            self.path(Access::Read, jar, Reach::One);
        }
    }

    pub(super) fn wget(&mut self, run: &Invocation) {
        if run.has("-i") || run.has("-e") || run.has("--config") {
            self.unknown("wget takes URLs or options from elsewhere");
        }
        let folder = run.values("-P").last().unwrap_or(".");
        for url in run.own_operands() {
            self.fetch(url);
            if run.has("-r") || run.has("-x") {
                self.path(Access::Write, folder, Reach::Tree);
            } else if !run.has("-O") && !run.has("--spider") {
                let name = if run.has("--content-disposition") { wild::NAME.into() } else { saved_name(url) };
                self.path(Access::Write, &join(folder, &name), Reach::One);
            }
        }
    }
}
