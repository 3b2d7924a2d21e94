//! Makes up calls, for trying a module on.

use serde_json::{Value, json};

use crate::call::Call;
use crate::wit::{Activity, Spend};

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
pub(super) struct Dice(pub(super) u64);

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

    pub(super) fn call(&mut self) -> Call {
        let tool = self.pick(TOOLS);
        let mut args = self.object(0);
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
