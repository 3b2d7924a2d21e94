//! Options that cancel an allow although the table does not list them.

use super::{Flag, Invocation};

impl Invocation {
    pub(super) fn mark_altering_options(&mut self) {
        // Launchers have many ways to choose the package that they download, and npm's can be abbreviated.
        let launches = self.program.is_some_and(|program| program.launches);
        for at in 0..self.flags.len() {
            let flag = &self.flags[at];
            if !flag.is_listed() && !flag.late && (launches || self.undoes_an_option(flag)) {
                self.flags[at].alters = true;
            }
        }
    }

    /// As in `--dry-run --no-dry-run`. The command is judged with the first option on, and the program turns it off.
    fn undoes_an_option(&self, flag: &Flag) -> bool {
        let Some(undone) = flag.name.as_str().strip_prefix("--no-") else { return false };
        let names = self.flags.iter().filter_map(|other| other.option).flat_map(|option| option.names);
        let is_undone = |name: &str| name == undone || self.abbreviates() && name.starts_with(undone);
        names.filter_map(|name| name.strip_prefix("--")).any(is_undone)
    }
}
