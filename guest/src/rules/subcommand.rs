//! The words that say what a command does, as opposed to the names and values that it does it to.

use super::model::Side;
use crate::invocation::Invocation;
use crate::listed::is_in;
use crate::wild::{self, Fit, WildStr, WildString};

/// No program nests its subcommands deeper, even with some options' values among them.
const DEPTH: usize = 12;

/// What follows one of these is a name or free text: `gh pr checkout delete-button`.
const VERBS: &str = "add apply cat checkout checks clone close comment copy cp create delete describe destroy diff
    download edit exec find get grep help info init inspect install invoke list ls merge mv new open publish pull purge
    push put read remove rename restart review rm set show ssh start status stop tail test update upload view watch write";

/// Verbs that also name a group of commands when they come first: `gcloud run services delete`.
const LATER_VERBS: &str = "build deploy log logs query run search send sync";

/// How likely a word is to be the value of an option that is not listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// It follows a global option, as subcommands often do: `tool --quiet delete`.
    Slight,
    /// It follows an option of the subcommand: `tool revision --name delete`.
    Strong,
}

struct Word<'a> {
    text: &'a WildStr,
    doubt: Doubt,
}

/// A run's plain operands, up to and including its verb. `apps:destroy` is two words.
pub(super) struct Subcommand<'a> {
    words: Vec<Word<'a>>,
    /// An unknown word stands where the subcommand could go on.
    is_open: bool,
}

impl<'a> Subcommand<'a> {
    pub(super) fn of(run: &'a Invocation) -> Self {
        let mut this = Self { words: Vec::new(), is_open: false };
        let dashes = run.words().iter().position(|word| word == "--").unwrap_or(usize::MAX);
        for &operand in run.operands.iter().take(DEPTH).take_while(|operand| operand.at < dashes) {
            let word = run.operand(operand);
            this.is_open |= !word.is_exact();
            if !is_plain(word) {
                continue;
            }
            let is_first = this.words.iter().all(|word| word.doubt != Doubt::None);
            let doubt = match (operand.doubtful, is_first) {
                (false, _) => Doubt::None,
                (true, true) => Doubt::Slight,
                (true, false) => Doubt::Strong,
            };
            this.words.extend(word.split(':').take(DEPTH).map(|text| Word { text, doubt }));
            let last = word.rsplit(':').next().unwrap_or_default();
            if doubt == Doubt::None && (is_in(VERBS, last) || !is_first && is_in(LATER_VERBS, last)) {
                break;
            }
        }
        this
    }

    /// Whether it holds the words of a phrase, one after the other and in any case.
    pub(super) fn fit(&self, phrase: &WildStr, side: Side) -> Fit {
        let length = phrase.split(' ').count();
        let fits = self.words.windows(length).map(|words| {
            let is_same =
                phrase.split(' ').zip(words).all(|(wanted, word)| wild::covers(wanted, &word.text.fold_case()));
            let doubt = words.iter().map(|word| word.doubt).max().unwrap_or(Doubt::None);
            let is_sure = match side {
                Side::Strict => doubt < Doubt::Strong,
                Side::Lenient => doubt == Doubt::None && !self.is_open,
            };
            if is_sure { is_same.into() } else { Fit::maybe(is_same) }
        });
        Fit::any(fits).max(Fit::maybe(self.is_open))
    }
}

/// Reads the phrases that a pattern stands for, with one space between their words.
pub(super) fn phrases(text: &str) -> Result<Vec<WildString>, String> {
    let read_one = |glob: WildString| {
        let words = glob.split_where(|c| c == ':' || c.is_whitespace()).filter(|word| !word.is_empty());
        let phrase = WildString::join(words, ' ');
        if phrase.is_empty() || phrase.split(' ').any(|word| word.starts_with('-')) {
            return Err("it must be one or more words. Options go in `flags`".to_owned());
        }
        Ok(phrase)
    };
    wild::globs::expand(&wild::fold_case(text), wild::globs::Subject::Word)?.into_iter().map(read_one).collect()
}

/// Whether a word is spelled as subcommands are, and so is no path, URL or sentence.
fn is_plain(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':'))
}
