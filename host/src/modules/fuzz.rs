//! Tries a module on generated calls, without putting it in force.

use serde::Serialize;
use serde_json::{Value, json};

use super::Candidate;
use crate::replay::Past;
use crate::runtime::wit::{Activity, Spend};
use crate::store::modules::Index;
use crate::{Call, Error, Gate, Verdict, text};

/// It stops after so many, since each that loops takes its whole limit.
const FINDINGS: usize = 5;
const TOOLS: &[&str] = &[
    "Bash",
    "Bash",
    "Write",
    "Edit",
    "MultiEdit",
    "Read",
    "Delete",
    "apply_patch",
    "WebFetch",
    "Grep",
    "mcp__db__query",
    "Other",
];
const KEYS: &[&str] =
    &["command", "file_path", "content", "old_string", "new_string", "edits", "url", "input", "query", ""];
const PIECES: &[&str] = &[
    "ls",
    "git",
    "push",
    "rm",
    "cat",
    "npm",
    "pip",
    "install",
    "curl",
    "sudo",
    "sh",
    "-c",
    "-rf",
    "--force",
    "--",
    "-",
    "=",
    "@",
    ".env",
    "..",
    "/",
    "~",
    "src/main.rs",
    "*",
    "$X",
    "$(",
    ")",
    "`",
    "'",
    "\"",
    "\\",
    "|",
    "&&",
    ";",
    ">",
    "<<E\n",
    "\n",
    "\r\n",
    "\0",
    "\u{1b}[2J",
    "é",
    "日本語",
    "🙂",
    "\u{202e}",
    "{",
    "}",
    "%s",
    "https://example.com/a?b",
    "AKIA",
    "ghp_",
    "sk-",
    "-----BEGIN ",
    "0123456789abcdefABCDEF",
    "*** Begin Patch\n*** Add File: a\n+",
];

/// SplitMix64, so that a seed gives the same calls everywhere.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound.max(1) as u64) as usize
    }

    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from[self.below(from.len())]
    }

    fn text(&mut self) -> String {
        let text: String = (0..self.below(9)).flat_map(|_| [self.pick(PIECES), self.pick(&[" ", " ", ""])]).collect();
        if self.below(200) == 0 { text.repeat(1 + self.below(3_000)) } else { text }
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth > 4 { 14 } else { 16 }) {
            0 => [json!(null), json!(true), json!(-1), json!(1e308), json!(u64::MAX)][self.below(5)].clone(),
            14 => (0..self.below(4)).map(|_| self.value(depth + 1)).collect(),
            15 => self.object(depth + 1),
            _ => self.text().into(),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        (0..self.below(4)).map(|_| (self.pick(KEYS), self.value(depth))).collect()
    }

    fn call(&mut self) -> Call {
        let (tool, mut args) = (self.pick(TOOLS), self.object(0));
        if self.below(8) > 0 {
            args[if tool == "Bash" { "command" } else { "file_path" }] = self.text().into();
        }
        let mut call = Call::new(tool, args)
            .agent(self.pick(&["claude", "codex", ""]))
            .workspace(self.pick(&["/home/dev/project", ""]));
        let spend = Spend {
            usd: self.below(500) as f64 / 7.0,
            tokens: u64::MAX >> self.below(64),
            calls: self.below(99) as u64,
            unpriced: Vec::new(),
        };
        let activity = Activity {
            session: spend.clone(),
            day: spend,
            open_todos: self.below(4).checked_sub(1).map(|open| open as u32),
            unmeasured: None,
        };
        call.inner.activity = (self.below(2) == 0).then_some(activity);
        call
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Fuzzed {
    pub(crate) calls: u64,
    /// The calls on which its verdict differs from the built-in engine's alone.
    pub(crate) changed: u64,
    /// Each has `problem`, `tool` and `args`, so that `check --calls` can take it again.
    pub(crate) findings: Vec<Value>,
}

impl Gate {
    pub(crate) fn fuzz(&self, wasm: &[u8], calls: u64, seed: u64) -> Result<Fuzzed, Error> {
        let lock = self.0.store.lock_modules()?;
        let version = self.stage(&Candidate { name: "fuzzed", wasm, ..Candidate::default() });
        let tried = version.and_then(|version| self.trying(&Index::from([("fuzzed".into(), vec![version])]), true));
        let _ = (self.0.store.sweep_modules(), lock);
        let (tried, plain) = (tried?, self.trying(&Index::new(), true)?);
        let (mut dice, mut fuzzed) = (Dice(seed), Fuzzed::default());
        while fuzzed.calls < calls && fuzzed.findings.len() < FINDINGS {
            let past = Past::imagined(dice.call().inner);
            let (base, first) = (plain.replay(&past)?, tried.replay(&past)?);
            let problem = match () {
                () if first.rule == "error" && base.rule != "error" => Some(first.reason.clone()),
                () if first != tried.replay(&past)? => Some("it gives two answers to one call".into()),
                () if ["unknown", "error"].contains(&base.rule.as_str()) && first.verdict < Verdict::Ask => {
                    Some("it lets through a call that cannot be read".into())
                }
                () => None,
            };
            let call = &past.call.inner;
            let args =
                || serde_json::from_str::<Value>(&call.args).unwrap_or_else(|_| text::start(&call.args, 200).into());
            fuzzed
                .findings
                .extend(problem.map(|problem| json!({"problem": problem, "tool": call.tool, "args": args()})));
            (fuzzed.calls, fuzzed.changed) =
                (fuzzed.calls + 1, fuzzed.changed + u64::from(first.verdict != base.verdict));
        }
        Ok(fuzzed)
    }
}
