//! What the host has told the engine of the machine, and what the engine would like to know: `wit/inquiry.wit`.

use std::cell::RefCell;

use crate::limits;
use crate::wit::exports::callgate::policy::inquiry::Named;
use crate::wit::{Answer, Fact, Question};

#[derive(Default)]
struct Inquiry {
    told: Vec<Fact>,
    open: Vec<Question>,
}

thread_local! {
    static INQUIRY: RefCell<Inquiry> = RefCell::default();
}

/// What the engine has wanted to know since it was last asked, and was not told.
pub fn take_questions() -> Vec<Question> {
    INQUIRY.with_borrow_mut(|inquiry| std::mem::take(&mut inquiry.open))
}

/// Replaces all that the engine has been told.
pub fn tell(facts: Vec<Fact>) {
    INQUIRY.with_borrow_mut(|inquiry| inquiry.told = facts);
}

fn ask(question: Question) -> Answer {
    INQUIRY.with_borrow_mut(|Inquiry { told, open }| {
        if let Some(fact) = told.iter().find(|fact| fact.question == question) {
            return fact.answer.clone();
        }
        if told.len() + open.len() < limits::FACTS && !open.contains(&question) {
            open.push(question);
        }
        Answer::Unknown
    })
}

/// Whether anything is at an absolute path, if that is known.
pub(crate) fn exists(path: &str) -> Option<bool> {
    if path.len() > limits::PATH_BYTES {
        return None;
    }
    match ask(Question::Exists(path.into())) {
        Answer::Yes => Some(true),
        Answer::No => Some(false),
        Answer::Unknown | Answer::Text(_) => None,
    }
}

/// The value of one of the user's variables, if it is set and the host tells it.
pub(crate) fn variable(name: &str) -> Option<String> {
    text_of(ask(Question::Variable(name.into())))
}

fn text_of(answer: Answer) -> Option<String> {
    match answer {
        Answer::Text(value) => Some(value),
        Answer::Unknown | Answer::No | Answer::Yes => None,
    }
}

/// The branch that is checked out in the repository around a folder.
pub(crate) fn branch(folder: &str) -> Option<String> {
    if folder.len() > limits::PATH_BYTES {
        return None;
    }
    text_of(ask(Question::Branch(folder.into())))
}

/// The folders that the user has added to the workspace in an agent's settings.
pub(crate) fn added_folders() -> Vec<String> {
    let question = Question::Other(Named { name: "added-folders".into(), subject: String::new() });
    text_of(ask(question)).unwrap_or_default().lines().map(String::from).collect()
}

/// Whether the host enforces the results of the interface with this name.
pub(crate) fn applies(interface: &str) -> bool {
    ask(Question::Applies(interface.into())) == Answer::Yes
}

pub(crate) fn shell_may_be_zsh() -> bool {
    match ask(Question::Shell) {
        Answer::Text(path) => path.contains("zsh"),
        Answer::No => false,
        Answer::Unknown | Answer::Yes => true,
    }
}
