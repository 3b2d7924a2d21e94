//! gh and glab.

use crate::invocation::Invocation;
use crate::shell::Reader;
use crate::wild::WildStr;
use crate::wit::{Access, Reach};

const OWN_HOSTS: [&str; 2] = ["https://github.com/", "https://gitlab.com/"];

fn is_address(word: &WildStr) -> bool {
    let word = word.to_ascii_lowercase();
    word.starts_with("http://") || word.starts_with("https://")
}

/// The files that are sent as a text, a gist or a release's assets.
fn sent_files(run: &Invocation) -> Vec<&WildStr> {
    let operands: Vec<&WildStr> = run.own_operands().collect();
    let [topic, verb, rest @ ..] = &operands[..] else { return Vec::new() };
    let mut files = match (topic.as_str(), verb.as_str()) {
        ("gist" | "snippet", "create" | "new") => rest.to_vec(),
        // The first is the tag, and a label can follow a file's name.
        ("release", "create" | "new" | "upload") => {
            rest.iter().skip(1).map(|asset| asset.split_once('#').map_or(*asset, |(file, _)| file)).collect()
        }
        _ => Vec::new(),
    };
    // For these, `-F` names the file with the text.
    if matches!(topic.as_str(), "pr" | "issue" | "release") {
        files.extend(run.values("--field"));
    }
    files
}

impl Reader<'_> {
    pub(super) fn forge(&mut self, run: &Invocation) {
        for filter in run.values("--jq") {
            self.jq_filter(filter);
        }
        // `-F name=@file` sends the file.
        for (_, file) in run.values("--field").filter_map(|field| field.split_once_str("=@")) {
            if file != "-" {
                self.path(Access::Read, file, Reach::One);
            }
        }
        for file in sent_files(run).into_iter().filter(|file| *file != "-") {
            self.path(Access::Read, file, Reach::One);
        }
        // An item can be named by its address, and the program then turns to that host.
        for address in run.own_operands().filter(|word| is_address(word)) {
            if !OWN_HOSTS.iter().any(|host| address.starts_with(host)) {
                self.fetch(address);
            }
        }
        self.may_have_switched |=
            run.words.iter().any(|word| matches!(word.as_str(), "checkout" | "co" | "develop" | "merge"));
    }
}
