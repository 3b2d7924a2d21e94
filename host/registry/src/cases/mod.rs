//! Example calls for a rule module, each with what the module must say.

mod reading;

use std::fmt;
use std::path::Path;

use callgate_core::swap::{Isolated, Judged};
use callgate_core::wit::Action;
use callgate_core::{Call, Error, Verdict, files};
use serde::{Deserialize, Serialize};

pub use self::reading::parse;

/// Where the cases are, beside their module, unless a file is named.
pub const USUAL_FILE: &str = "cases.toml";
const MEBIBYTES: usize = 16;

/// What a module can say about a call.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Nothing,
    Ask,
    Deny,
    /// It trapped, met a limit or gave a bad reason. No case can expect that.
    #[serde(skip_deserializing)]
    Error,
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Nothing => "nothing",
            Self::Ask => "ask",
            Self::Deny => "deny",
            Self::Error => "an error",
        })
    }
}

pub struct Case {
    line: usize,
    name: String,
    call: Call,
    expected: Answer,
    expected_reason: Option<String>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub line: usize,
    pub name: String,
    pub passed: bool,
    pub expected: Answer,
    /// What the reason must contain.
    pub expected_reason: Option<String>,
    pub got: Answer,
    pub reason: Option<String>,
    /// What the module was shown beside the call.
    pub actions: Vec<Action>,
}

#[derive(Serialize)]
pub struct Report {
    pub passed: u64,
    pub failed: u64,
    pub cases: Vec<Outcome>,
}

pub fn read(path: &Path) -> Result<Vec<Case>, Error> {
    parse(&files::read_named(path, MEBIBYTES)?).map_err(|why| Error::bad_file(path, why))
}

pub fn run(cases: Vec<Case>, module: &mut Isolated) -> Result<Report, Error> {
    let mut report = Report { passed: 0, failed: 0, cases: Vec::new() };
    for case in cases {
        let judged = module.judge(&case.call).map_err(|error| Error::Input(format!("line {}: {error}", case.line)))?;
        let outcome = compare(case, judged);
        report.passed += u64::from(outcome.passed);
        report.failed += u64::from(!outcome.passed);
        report.cases.push(outcome);
    }
    Ok(report)
}

fn compare(case: Case, Judged { actions, objection }: Judged) -> Outcome {
    let Case { line, name, expected, expected_reason, .. } = case;
    let (got, reason) = match objection {
        Ok(None) => (Answer::Nothing, None),
        Ok(Some(objection)) if objection.verdict == Verdict::Ask => (Answer::Ask, Some(objection.reason)),
        Ok(Some(objection)) => (Answer::Deny, Some(objection.reason)),
        Err(error) => (Answer::Error, Some(error.to_string())),
    };
    let has_part = |part: &String| reason.as_ref().is_some_and(|reason| reason.contains(part));
    let passed = got == expected && expected_reason.as_ref().is_none_or(has_part);
    Outcome { line, name, passed, expected, expected_reason, got, reason, actions }
}
