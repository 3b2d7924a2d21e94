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
