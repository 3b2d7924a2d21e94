//! Errors in an expansion or an assignment. Bash drops the rest of the line after one, and goes on with the next.

use super::Reader;

impl Reader<'_> {
    /// Notes that the rest of the line may not run.
    pub(super) fn may_abort_line(&mut self) {
        match &mut self.aborted {
            Some(aborted) => aborted.merge(&self.state),
            none => *none = Some(self.state.clone()),
        }
        self.spend(self.state.size());
    }

    /// Reads a line or a subshell, which is as far as such an error reaches.
    pub(super) fn catching_aborts(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.aborted.take();
        read(self);
        let aborted = std::mem::replace(&mut self.aborted, outer);
        self.merge(aborted);
    }
}
