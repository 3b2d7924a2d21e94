//! curl and wget.

use crate::invocation::Invocation;
use crate::path::join;
use crate::shell::Reader;
use crate::wild::Wildcard::Any;
use crate::wild::{self, HERE, NAME, SLASH, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// The name that a download is saved under.
fn saved_name(url: &WildStr) -> WildString {
    if url.is_unknown() || url.contains(['{', '[']) {
        return NAME.into();
    }
    let url = url.show();
    let path = url.split_once("://").map_or(&*url, |(_, rest)| rest).split(['?', '#']).next().unwrap_or_default();
    match path.rsplit_once('/') {
        Some((_, name)) if name.contains('%') => NAME.into(),
        Some((_, name)) if !name.is_empty() => wild::literal(name).into_owned(),
        _ => plain("index.html").into(),
    }
}

impl Reader<'_> {
    pub(super) fn curl(&mut self, run: &Invocation) {
        if run.has("-K") || run.flags.iter().any(|flag| flag.name.starts_with("--expand-")) {
            self.unknown("curl takes options or values from elsewhere");
        }
        let folder = run.values("--output-dir").last().unwrap_or(HERE);
        for url in run.own_operands().chain(run.values("--url")) {
            self.fetch(url);
            if run.has("-T")
                && let crate::action::Action::Path(file) = crate::shell::fetch(url)
            {
                self.path(Access::Write, &file.path, Reach::One);
            }
            if run.has("-O") || run.has("--remote-name-all") {
                let name = if run.has("-J") { NAME.into() } else { saved_name(url) };
                self.path(Access::Write, &join(folder, &name), Reach::One);
            }
        }
        for file in run.values("-o").filter(|file| *file != "-") {
            // `#1` stands for a part of the URL.
            let file = if file.contains('#') { UNKNOWN } else { file };
            let path = if folder == "." { file.into() } else { WildString::concat([folder, SLASH, file]) };
            self.path(Access::Write, &path, Reach::One);
        }
        for file in run.values("-T").filter(|file| !matches!(file.as_str(), "-" | ".")) {
            self.path(Access::Read, if file.contains(['{', '[']) { UNKNOWN } else { file }, Reach::One);
        }
        for (name, marks) in
            [("-d", "@"), ("--json", "@"), ("-H", "@"), ("-w", "@"), ("--data-urlencode", "@"), ("-F", "@<")]
        {
            for value in run.values(name) {
                let file = match name {
                    "-F" => value.split_once('=').map_or(value, |(_, content)| content),
                    "--data-urlencode" => {
                        value.part(|value| value.trim_start_matches(|c| c != '@' && c != '=' && !Any.is(c)))
                    }
                    _ => value,
                };
                if file.starts_unknown() || name == "-w" && value.contains("%output{") {
                    self.path(if name == "-w" { Access::Write } else { Access::Read }, UNKNOWN, Reach::One);
                } else if file.starts_with(|c| marks.contains(c)) {
                    for file in
                        file[1..].split_where(|c| name == "-F" && matches!(c, ';' | ',')).filter(|file| *file != "-")
                    {
                        self.path(Access::Read, file.part(|file| file.trim_matches('"')), Reach::One);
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
        let folder = run.values("-P").last().unwrap_or(HERE);
        for url in run.own_operands() {
            self.fetch(url);
            if run.has("-r") || run.has("-x") {
                self.path(Access::Write, folder, Reach::Tree);
            } else if !run.has("-O") && !run.has("--spider") {
                let name = if run.has("--content-disposition") { NAME.into() } else { saved_name(url) };
                self.path(Access::Write, &join(folder, &name), Reach::One);
            }
        }
    }
}
