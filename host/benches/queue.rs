//! `cargo bench --bench queue`: a whole hook that asks, beside a full queue and beside one of a tenth the size.
//!
//! The two take turns, so that a busy machine slows them alike. It fails if a ratio is above [`MOST`].

#![allow(clippy::unwrap_used, reason = "a benchmark stops at any failure")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use callgate::{Answer, Call, Extent, Gate};
use serde_json::json;

const RUNS: usize = 200;
const MOST: f64 = 1.5;
/// With the request of the measured call, a tenth of the limit and the limit.
const SIZES: [usize; 2] = [99, 999];

#[derive(Clone, Copy, Debug)]
enum Ask {
    /// It goes to the agent's own prompt.
    Prompted,
    /// It makes a request.
    New,
    /// It joins that request.
    Retried,
    /// It spends the approval of that request.
    Approved,
}

const ASKS: [Ask; 4] = [Ask::Prompted, Ask::New, Ask::Retried, Ask::Approved];

struct Machine {
    folder: PathBuf,
    gate: Gate,
}

impl Machine {
    /// Half of the requests are of the measured session, and half are of the measured call in other sessions.
    fn with_pending(folder: PathBuf, requests: usize) -> Self {
        fs::create_dir_all(folder.join("project/.git")).unwrap();
        let gate = Gate::builder().home(folder.join("state")).user_folder(folder.join("home")).build().unwrap();
        for number in 0..requests {
            let call = match number % 2 {
                0 => Call::shell(&format!("git push origin topic-{number}")).session("measured"),
                _ => Call::shell("git push").session(format!("other-{number}")),
            };
            gate.submit(&call.cwd(folder.join("project")));
        }
        assert_eq!(gate.requests().unwrap().len(), requests);
        Self { folder, gate }
    }

    /// Gives its time and its reply.
    fn hook(&self, policy: &Path) -> (Duration, String) {
        let payload = json!({
            "session_id": "measured", "cwd": self.folder.join("project"), "hook_event_name": "PreToolUse",
            "permission_mode": "default", "tool_name": "Bash", "tool_input": {"command": "git push"},
        });
        let file = self.folder.join("payload.json");
        fs::write(&file, payload.to_string()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_callgate"));
        command.args(["hook", "claude", "--deadline", "60", "--policy"]).arg(policy).stdin(File::open(file).unwrap());
        command.env_clear().env("HOME", self.folder.join("home")).env("CALLGATE_HOME", self.folder.join("state"));
        command.env("PATH", "/usr/bin:/bin").env("CALLGATE_BELL", "off");
        let start = Instant::now();
        let output = command.output().unwrap();
        (start.elapsed(), String::from_utf8(output.stdout).unwrap())
    }

    /// The time of each of [`ASKS`]. It leaves the queue as it was.
    fn round(&self, queueing: &Path) -> [Duration; 4] {
        let (prompted, reply) = self.hook(Path::new("balanced"));
        assert!(reply.contains("\"ask\""), "{reply}");
        let (new, reply) = self.hook(queueing);
        let id = reply.split("approvals approve ").nth(1).ok_or(&reply).unwrap().split(' ').next().unwrap();
        let (retried, again) = self.hook(queueing);
        assert_eq!(again, reply);
        self.gate.answer(id, Answer::Approve(Extent::Once), "bench", None).unwrap();
        let (approved, allowed) = self.hook(queueing);
        assert!(allowed.contains("\"allow\""), "{allowed}");
        fs::remove_file(self.folder.join(format!("state/approvals/{id}.json"))).unwrap();
        // The queue notices that now, and not within a measured call.
        self.hook(Path::new("balanced"));
        [prompted, new, retried, approved]
    }
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

fn main() -> ExitCode {
    let folder = tempfile::tempdir().unwrap();
    let queueing = folder.path().join("queueing.toml");
    fs::write(&queueing, "extends = ['balanced']\napprovals.mode = 'queue'").unwrap();
    let machines = SIZES.map(|size| Machine::with_pending(folder.path().join(size.to_string()), size));
    let rounds: Vec<_> = (0..RUNS).map(|_| machines.each_ref().map(|machine| machine.round(&queueing))).collect();
    println!("An ask beside {} pending requests, against {} (median of {RUNS}):", SIZES[1], SIZES[0]);
    let mut is_flat = true;
    for (kind, ask) in ASKS.iter().enumerate() {
        let [small, full] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side][kind]).collect()));
        println!(
            "  {:9} {:6.2} ms against {:6.2} ms  {:.2} times",
            format!("{ask:?}"),
            full * 1e3,
            small * 1e3,
            full / small
        );
        is_flat &= full / small <= MOST;
    }
    if is_flat { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
