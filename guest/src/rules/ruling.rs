//! Puts a verdict into words, for people and models.

use super::gaps;
use super::judge::{Cause, Hit, Judge};
use super::model::Rule;
use crate::action::{Action, Step, Weight};
use crate::template;
use crate::wit::{Ruling, Verdict};

impl Judge<'_> {
    /// The ruling on a call that does nothing, such as a comment.
    pub(crate) fn no_action(&self) -> Ruling {
        let verdict = if self.index.header.enforces_nothing { Verdict::Pass } else { Verdict::Allow };
        Ruling { verdict, rule: "no-action".into(), reason: "The call does nothing that a rule covers.".into() }
    }

    /// The file or preset that a hit comes from, and the line.
    pub(crate) fn origin(&self, hit: Hit) -> (&str, u32) {
        let origin = match hit.cause {
            Cause::Default(default) => default.origin,
            Cause::Rule(rule) | Cause::Doubt(rule) | Cause::Unreadable(rule) => rule.origin,
            Cause::Silence | Cause::Unknown | Cause::Gap(_) => return ("", 0),
        };
        (self.index.header.source_of(origin), origin.line)
    }

    pub(crate) fn ruling(&self, hit: Hit, step: &Step, tool: &str) -> Ruling {
        let explain = |rule: &Rule| {
            template::render(&rule.reason, |name| match name.trim() {
                "tool_name" => Some(template::quote(tool)),
                "target" => Some(template::quote(&step.action.target())),
                name => {
                    Some(template::quote(&template::argument(self.request.args.nested(name.strip_prefix("args.")?))))
                }
            })
        };
        let summary = || step.action.summary();
        let (rule, mut reason) = match hit.cause {
            Cause::Rule(rule) if rule.reason.is_empty() && hit.verdict == Verdict::Allow => {
                (rule.id.as_str(), "A rule allows this.".into())
            }
            Cause::Rule(rule) if rule.reason.is_empty() => {
                (rule.id.as_str(), format!("The rule matches this: {}.", summary()))
            }
            Cause::Rule(rule) => (rule.id.as_str(), explain(rule)),
            Cause::Doubt(rule) => (
                rule.id.as_str(),
                format!(
                    "This could match the rule, and its text does not settle it: {}. Name the files and options plainly.",
                    summary()
                ),
            ),
            Cause::Unreadable(rule) => (
                rule.id.as_str(),
                format!(
                    "This would {}, which may not be read freely, so what it holds could be lost unseen. Leave it to the user.",
                    summary()
                ),
            ),
            Cause::Gap(number) => {
                let gap = step.action.gaps().get(number).map(gaps::explain).unwrap_or_default();
                ("default", format!("No rule covers this, as {gap}: {}.", summary()))
            }
            Cause::Unknown => (
                "unknown",
                format!(
                    "callgate cannot tell what this does: {}. Write it as plain commands.",
                    template::quote(&step.action.target())
                ),
            ),
            Cause::Silence if hit.verdict == Verdict::Pass => ("observe", "The policy only observes.".into()),
            Cause::Default(_) | Cause::Silence => match &step.action {
                Action::Unknown(_) => ("default", format!("No rule can cover this: {}.", summary())),
                Action::Run(run) if run.altered || run.flags.iter().any(|flag| flag.alters) => (
                    "default",
                    format!("No rule covers this, as a variable or an option makes it run other code: {}.", summary()),
                ),
                _ => ("default", format!("No rule covers this: {}.", summary())),
            },
        };
        if step.weight == Weight::Tentative && hit.verdict == Verdict::Ask {
            reason = format!(
                "If an earlier step such as `cd` goes otherwise, this would {}. Join steps with `&&`. {reason}",
                summary()
            );
        }
        if step.weight == Weight::Guessed {
            reason = format!("This looks as if it would {}. {reason}", summary());
        }
        Ruling { verdict: hit.verdict, rule: rule.into(), reason }
    }
}
