//! What `doctor` says of a managed hook, beside trying it.

use std::path::Path;

use super::{Checkup, Status};
use crate::agent::Agent;
use crate::dialect::PromptAnswers;
use crate::install::managed::{file_flaw, policy_gap, program_flaw};
use crate::loading::Installed;
use crate::survey::Survey;

/// With one of these, a hook does not leave its calls to the managed hook.
const OWN_OPTIONS: [&str; 3] = ["--policy", "--prices", "--workspace"];

impl Checkup<'_> {
    /// Says nothing if the agent has none.
    pub(super) fn managed_hook(&mut self, agent: Agent, survey: &Survey) {
        let (managed, others): (Vec<_>, Vec<_>) = survey.hooks().into_iter().partition(Installed::is_managed);
        let Some((hook, settings)) = managed.first().zip(agent.profile().managed.as_ref()) else { return };
        let file = hook.layer.file.display();
        let program = hook.found.words.first().map(Path::new);
        match file_flaw(&hook.layer.file).or_else(|| program_flaw(program?)) {
            Some(flaw) => self.add(agent.name(), Status::Problem, flaw),
            None => {
                self.add(agent.name(), Status::Ok, format!("{file} has the managed hook, which only root can change"))
            }
        }
        let limits = settings.limits;
        self.add(agent.name(), Status::Note, format!("where the managed hook does not bind: {limits}"));

        let mut notes: Vec<String> = others.iter().map(|other| note_on_other(other, hook)).collect();
        notes.dedup();
        for note in notes {
            self.add(agent.name(), Status::Note, note);
        }
    }

    pub(super) fn managed_policy(&mut self) {
        if let Some(gap) = policy_gap() {
            self.add("policy", Status::Note, gap);
        }
    }
}

fn note_on_other(other: &Installed, managed: &Installed) -> String {
    let file = other.layer.file.display();
    let is_given = |option: &&str| other.found.words.iter().any(|word| word.split('=').next() == Some(option));
    if let Some(option) = OWN_OPTIONS.into_iter().find(is_given) {
        return format!(
            "the hook in {file} has its own {option}, so it decides each call too, and the call is recorded and counted \
            twice. To stop that, uninstall it."
        );
    }
    let note = format!("the hook in {file} leaves each call to the managed hook, while that runs.");
    if other.found.answers_prompts() && !managed.found.answers_prompts() {
        return format!("{note} Its {} has no effect.", PromptAnswers::FLAG);
    }
    note
}
