//! A throw-away machine for each test: its own home, state and workspace.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_callgate");

/// A cache with the engine compiled, which every test starts from.
static WARM: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("warm");
    let _ = fs::remove_dir_all(&home);
    let mut command = Command::new(BINARY);
    command.env_clear().env("HOME", "/home/dev").env("CALLGATE_HOME", &home);
    assert!(command.args(["check", "--policy", "balanced", "true"]).output().unwrap().status.success());
    home.join("cache")
});

pub(crate) fn case_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases").join(name).canonicalize().unwrap()
}

pub(crate) fn cases(name: &str) -> Vec<Value> {
    json_lines(&fs::read_to_string(case_file(name)).unwrap())
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails_with(self, cause: &str) {
        assert!(
            self.code != 0 && (self.err.contains(cause) || self.out.contains(cause)),
            "expected {cause:?}: {self:?}"
        );
    }
}

pub(crate) struct Machine {
    _folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) env: Vec<(&'static str, PathBuf)>,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "project/.git", "state/cache"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        for entry in fs::read_dir(&*WARM).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), root.join("state/cache").join(entry.file_name())).unwrap();
        }
        Self { env: vec![("HOME", root.join("home")), ("CALLGATE_HOME", root.join("state"))], root, _folder: folder }
    }

    /// A machine whose user is the one in the recorded cases. Nothing exists in that home.
    pub(crate) fn of_cases() -> Self {
        let mut machine = Self::new();
        machine.env.push(("HOME", "/home/dev".into()));
        machine
    }

    pub(crate) fn builder(&self) -> callgate::Builder {
        callgate::Gate::builder().home(self.root.join("state")).user_folder(self.root.join("home"))
    }

    pub(crate) fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::File::options().append(true).open(self.root.join(name)).unwrap().write_all(content.as_ref()).unwrap();
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.root.join(name).to_str().unwrap().into()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        self.path(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(args)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("CALLGATE_BELL", "off")
            .envs(self.env.iter().cloned())
            .current_dir(self.root.join("project"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn start(&self, args: &[&str], input: impl Into<Vec<u8>>) -> Child {
        let mut child = self.command(args).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
        // A refusal can come before all the input is read.
        std::thread::spawn(move || stdin.write_all(&input));
        child
    }

    pub(crate) fn feed(&self, args: &[&str], input: impl Into<Vec<u8>>) -> Ran {
        Ran::of(self.start(args, input))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    /// The decisions on calls. A string is a shell command.
    pub(crate) fn decide(&self, args: &[&str], calls: &[Value]) -> Vec<Value> {
        let line =
            |call: &Value| format!("{}\n", if call.is_string() { json!({"command": call}) } else { call.clone() });
        let input: String = calls.iter().map(line).collect();
        let decisions = json_lines(&self.feed(&[&["check", "--json", "--calls", "-"], args].concat(), input).ok());
        assert_eq!(decisions.len(), calls.len());
        decisions
    }

    /// Checks pairs of a verdict, or `not-` a verdict, and a call. A call that starts with `{"` is JSON.
    #[track_caller]
    pub(crate) fn expect(&self, args: &[&str], cases: &[(&str, &str)]) {
        let call = |text: &str| if text.starts_with("{\"") { serde_json::from_str(text).unwrap() } else { json!(text) };
        let decisions = self.decide(args, &cases.iter().map(|(_, text)| call(text)).collect::<Vec<_>>());
        let wrong = cases.iter().zip(decisions).filter(|((expected, _), decision)| {
            let is_right = expected
                .strip_prefix("not-")
                .map_or(decision["verdict"] == *expected, |other| decision["verdict"] != other);
            !is_right || decision["rule"] == "error"
        });
        let wrong: Vec<String> =
            wrong.map(|((expected, call), decision)| format!("{expected} {call:.300?}: {decision}")).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// Claude Code's payload for a shell command.
    pub(crate) fn payload(&self, command: &str) -> Value {
        json!({
            "session_id": "s1", "cwd": self.path("project"), "hook_event_name": "PreToolUse", "permission_mode": "default",
            "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "t1",
        })
    }

    pub(crate) fn hook(&self, payload: &Value) -> Value {
        self.feed(&["hook"], payload.to_string()).json()
    }

    pub(crate) fn pending(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["approvals", "list", "--json"]).json()).unwrap()
    }

    /// Decides the one pending request, once there is one.
    pub(crate) fn answer(&self, words: &[&str]) -> Value {
        let pending = eventually(|| Some(self.pending()).filter(|pending| !pending.is_empty()));
        assert_eq!(pending.len(), 1, "{pending:?}");
        self.run(&[&["approvals"], words, &[pending[0]["id"].as_str().unwrap()]].concat()).ok();
        pending[0].clone()
    }

    /// Every file and folder beneath some folders, with each file's bytes.
    pub(crate) fn snapshot(&self, folders: &[&str]) -> Vec<(PathBuf, Option<String>)> {
        let (mut found, mut todo) = (Vec::new(), folders.iter().map(|name| self.root.join(name)).collect::<Vec<_>>());
        while let Some(path) = todo.pop() {
            todo.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            found.push((path.clone(), fs::read_to_string(path).ok()));
        }
        found.sort();
        found
    }

    pub(crate) fn ledger(&self, filters: &[&str]) -> Vec<Value> {
        json_lines(&self.run(&[&["ledger", "show", "--json"], filters].concat()).ok())
    }
}

/// The decision in a reply of any dialect.
pub(crate) fn said(reply: &Value) -> &str {
    let places = [
        &reply["hookSpecificOutput"]["permissionDecision"],
        &reply["permissionDecision"],
        &reply["decision"],
        &reply["permission"],
    ];
    places.into_iter().find_map(Value::as_str).unwrap_or("pass")
}

/// The reason in a reply of any dialect.
pub(crate) fn reason(reply: &Value) -> &str {
    let places = [
        &reply["hookSpecificOutput"]["permissionDecisionReason"],
        &reply["permissionDecisionReason"],
        &reply["reason"],
        &reply["user_message"],
    ];
    places.into_iter().find_map(Value::as_str).unwrap_or_default()
}

/// Waits for something that another process is about to do.
pub(crate) fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let tries = (0..3_000).map(|_| found().ok_or_else(|| std::thread::sleep(std::time::Duration::from_millis(20))));
    tries.flatten().next().ok_or("it did not happen within a minute").unwrap()
}

pub(crate) fn stream(name: &str) -> String {
    fs::read_to_string(case_file(&format!("streams/{name}"))).unwrap()
}

/// A line of Claude Code's transcript for session `s1`, dated now. Under claude-sonnet-4-5, a million tokens cost USD 15.
pub(crate) fn said_by_model(id: &str, model: &str, output: u64, content: &Value) -> String {
    let message = json!({"id": id, "model": model, "content": content, "usage": {"output_tokens": output}});
    format!(
        "{}\n",
        json!({"type": "assistant", "sessionId": "s1", "cwd": "/w", "timestamp": jiff::Timestamp::now(), "message": message})
    )
}

/// The two lines of a tool call and its result in that transcript.
pub(crate) fn tool_lines(id: &str, name: &str, input: &Value, error: Option<&str>) -> String {
    let block = json!({"type": "tool_result", "tool_use_id": id, "is_error": error.is_some(), "content": error.unwrap_or("ok")});
    let result = json!({"type": "user", "sessionId": "s1", "message": {"content": [block]}});
    said_by_model(id, "claude-sonnet-4-5", 1, &json!([{"type": "tool_use", "id": id, "name": name, "input": input}]))
        + &format!("{result}\n")
}
