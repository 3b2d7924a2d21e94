//! Which programs are wrapped, and what a confined one may do. `tests/external` tries it with the kernel.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::confinement::{Answer as FileAnswer, FileUse, Operation};
use callgate_engine::wit::{Answer, Call, Fact, Layer, Machine, Question, Ruling, Source, Verdict};
use callgate_engine::{Plan, Policy, compile, inquiry};
use serde_json::Value;
use support::{nowhere, policy, shell};

const WORKSPACE: &str = "/home/dev/project";
const CONFINED: &str = r#"extends = ["confined"]"#;

fn decide_confining(policy: &Policy, call: &Call) -> Ruling {
    let question = Question::Applies("callgate:policy/confinement@0.1.0".into());
    inquiry::tell(vec![Fact { question, answer: Answer::Yes }]);
    let ruling = policy.decide(call, &nowhere).ruling;
    inquiry::tell(Vec::new());
    ruling
}

/// The verdict, and the command as it would run, with `[files]` and `[offline]` for the wrappers.
fn outcome(policy: &Policy, command: &str) -> (Verdict, String) {
    let call = shell(command, WORKSPACE);
    let rewritten = policy.rewrite(&call, &["callgate", "exec", "--ticket", "/t"].map(String::from), &nowhere);
    let args: Value = serde_json::from_str(rewritten.as_ref().map_or(&call.args, |rewritten| &rewritten.args)).unwrap();
    let run = args["command"].as_str().unwrap().replace("callgate exec --ticket /t --offline --", "[offline]");
    (decide_confining(policy, &call).verdict, run.replace("callgate exec --ticket /t --", "[files]"))
}

/// Each case is a command as it should run.
#[track_caller]
fn expect(policy: &Policy, verdict: Verdict, cases: &[&str]) {
    for case in cases {
        let command = case.replace("[files] ", "").replace("[offline] ", "");
        assert_eq!(outcome(policy, &command), (verdict, (*case).into()));
    }
}

#[test]
fn only_the_programs_that_need_it_are_wrapped() {
    let cases = [
        "git commit -m 'pytest' && ls",
        "cd api && [files] pytest -q 2>&1 | tail -5",
        "echo 'ünï✓' && CI=1 [files] cargo test; [offline] python3 x.py > out.txt",
        "2>/dev/null [files] timeout 60 npm test",
        "time [files] go test ./...",
        "exec [offline] ./scripts/check.sh",
        "[files] bash -c 'cd web && npm test'",
        "bash -c 'git status'",
        "[offline] python3 - <<'EOF'\nprint('pytest')\nEOF\n[files] pytest",
        "for n in 1 2; do [offline] node x.js \"$n\"; done",
        "if [files] make test; then echo ok; else [offline] make generate; fi",
        "check() { [files] ruff check .; }; check",
        "echo \"$([offline] python3 -c 'print(1)')\"; diff <([offline] node a.js) b",
        "[files] python3 -m pytest; [files] python3 manage.py test app; [files] node --test a.js",
        "[files] uv run pytest; [offline] uv run python x.py --callback-url=x",
        "[files] .venv/bin/pytest; [offline] .venv/bin/python x.py; [files] ./gradlew test",
        "[files] grep -rn KEY .; grep KEY a.txt; [files] rg --hidden KEY",
        "git --version; [files] cargo --version; rtk git commit -m x",
    ];
    expect(&policy(CONFINED), Verdict::Allow, &cases);
}

#[test]
fn what_is_allowed_stays_confined_beside_what_is_not() {
    let policy = policy(CONFINED);
    expect(&policy, Verdict::Pass, &["[files] pytest; frobnicate", "[files] pytest; node --env-file=.env seed.js"]);
    expect(&policy, Verdict::Ask, &["[files] pytest && git push", "python3 -c 'open(\".env\").read()'"]);
    expect(&policy, Verdict::Deny, &["pytest; cat .env"]);
}

#[test]
fn the_whole_command_is_wrapped_where_its_programs_cannot_be() {
    let policy = policy(CONFINED);
    for (command, expected) in [
        (
            "cd api && source .venv/bin/activate && pytest",
            "cd api && [files] bash -c 'source .venv/bin/activate && pytest'",
        ),
        ("echo $(pytest) '$(pytest)'", r"[files] bash -c 'echo $(pytest) '\''$(pytest)'\'''"),
        ("COPY=$API_KEY python3 x.py", "[offline] bash -c 'COPY=$API_KEY python3 x.py'"),
        ("export COPY=${API_KEY:3}; pytest", "[files] bash -c 'export COPY=${API_KEY:3}; pytest'"),
        ("callgate() { ls; }; pytest", "[files] bash -c 'callgate() { ls; }; pytest'"),
        ("node a.js & curl localhost:3000", "[offline] bash -c 'node a.js & curl localhost:3000'"),
    ] {
        assert_eq!(outcome(&policy, command), (Verdict::Allow, expected.into()));
    }
    let cases = ["source .venv/bin/activate", "trap pytest EXIT; git commit -m x", "timeout 5 callgate exec -- pytest"];
    expect(&policy, Verdict::Pass, &cases);
}

#[test]
fn a_secret_variable_that_the_command_spells_out_is_handed_on() {
    let policy = policy(CONFINED);
    assert_eq!(outcome(&policy, "API_KEY='a b' pytest").1, "API_KEY='a b' [files] env 'API_KEY=a b' pytest");
    expect(&policy, Verdict::Allow, &["export API_KEY; [files] pytest", "true || export API_KEY=x; [files] pytest"]);
    expect(
        &policy,
        Verdict::Pass,
        &["python3 x.py \"$API_KEY\"", "python3 x.py <<<$API_KEY", "COPY=$API_KEY callgate exec -- pytest"],
    );
}

#[test]
fn a_model_that_copies_the_wrapper_gains_nothing() {
    let policy = policy(CONFINED);
    for (command, expected) in [
        ("callgate exec -- python3 x.py", "[offline] python3 x.py"),
        ("callgate exec --offline -- pytest", "[offline] pytest"),
        ("callgate exec --ticket ./mine -- ls", "[files] ls"),
        ("callgate exec --ticket /t --offline -- python3 x.py", "[offline] python3 x.py"),
    ] {
        assert_eq!(outcome(&policy, command), (Verdict::Allow, expected.into()));
    }
    let denied = [
        "callgate exec -- cat .env",
        "callgate exec --unconfined -- git push -f",
        "callgate exec --policy unattended -- ls",
        "callgate exec --workspace / -- ls",
        "callgate exec --keep GH_TOKEN -- ls",
        "callgate exec $OPTION -- ls",
        "callgate exec -- callgate approvals approve 7",
        "./callgate exec -- ls",
    ];
    expect(&policy, Verdict::Deny, &denied);
    expect(
        &policy,
        Verdict::Ask,
        &["callgate exec --unconfined -- pytest && [files] pytest", "callgate exec -- git push"],
    );
    let passed = ["callgate exec -- frobnicate", "CALLGATE_HOME=x callgate exec -- pytest", "LD_PRELOAD=x.so pytest"];
    expect(&policy, Verdict::Pass, &passed);
}

#[test]
fn a_host_that_does_not_confine_gets_a_pass() {
    let policy = policy(CONFINED);
    for command in ["pytest", "python3 x.py", "ls && grep -r x .", "callgate exec -- ls"] {
        assert_eq!(policy.decide(&shell(command, WORKSPACE), &nowhere).ruling.verdict, Verdict::Pass, "{command}");
    }
    assert_eq!(policy.inspect(&shell("pytest", WORKSPACE), &nowhere)[0].ruling.verdict, Verdict::Pass);
    let as_words = Call { args: r#"{"command": ["pytest"]}"#.into(), ..shell("", WORKSPACE) };
    assert_eq!(decide_confining(&policy, &as_words).verdict, Verdict::Pass);
}

#[test]
fn the_strictest_confinement_counts_until_it_is_lifted() {
    let text = r#"
        extends = ["confined"]
        override.install-locked.confine = "none"
        rule = [
            { verdict = "allow", run = ["pytest", "python3 plain.py"] },
            { verdict = "allow", run = "cargo test", confine = "offline" },
            { verdict = "allow", run = "python3 fetch.py", confine = "files", lifts = "scripts" },
            { verdict = "allow", run = "python3 trusted.py", lifts = "scripts" },
        ]"#;
    let cases = [
        "[files] pytest",
        "[offline] python3 plain.py",
        "[offline] cargo test",
        "[files] python3 fetch.py",
        "python3 trusted.py",
        "npm ci",
    ];
    expect(&policy(text), Verdict::Allow, &cases);
    expect(
        &policy(r#"extends = ["quiet", "confined"]"#),
        Verdict::Allow,
        &["[files] python3 x.py", "[files] pnpm add zod"],
    );
}

fn layered(admins: &str, users: &str) -> Policy {
    let source = |layer, text: &str| Source { layer, name: "test".into(), text: Some(text.into()), supplement: false };
    let machine = Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: Vec::new() };
    Policy::load(compile(&[source(Layer::Admin, admins), source(Layer::User, users)]).unwrap(), &machine, &nowhere)
        .unwrap()
}

#[test]
fn a_user_lifts_nothing_of_an_admins() {
    let users = r#"
        extends = ["confined"]
        override.build-and-test.confine = "none"
        rule = [{ verdict = "allow", purpose = "confined", read = "**/.env" }]"#;
    let policy = layered(CONFINED, users);
    expect(&policy, Verdict::Allow, &["[files] pytest"]);
    assert_eq!(refusal(&policy, Operation::Read, ".env").as_deref(), Some("secrets"));
}

#[test]
fn a_fault_in_confine_is_named() {
    for (rule, message) in [
        (r#"verdict = "ask", confine = "files""#, "`confine` is only for a rule with"),
        (r#"verdict = "allow", confine = "network""#, r#"`confine` must be "files", "offline" or "none""#),
        (r#"verdict = "allow", confine = true"#, "`confine` must be"),
    ] {
        let text = Some(format!(r#"rule = [{{ run = "x", {rule} }}]"#));
        let problem =
            compile(&[Source { layer: Layer::User, name: "test".into(), text, supplement: false }]).unwrap_err();
        assert!(problem.message.contains(message), "{problem:?}");
    }
}

#[test]
fn confined_stops_all_that_balanced_must_and_allows_all_that_it_does() {
    let (balanced, confined) = (policy(r#"extends = ["balanced"]"#), policy(CONFINED));
    let read = |name| std::fs::read_to_string(format!("{}/../tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let labelled = [read("must-stop.jsonl"), read("must-flow.jsonl")].concat();
    let in_json = labelled
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).unwrap()["command"].as_str().map(String::from));
    let texts = [read("packs.txt"), read("balanced.txt"), read("understood.txt")].concat();
    let in_text =
        texts.lines().filter(|line| !line.starts_with('#')).filter_map(|line| Some(line.get(10..)?.replace('⏎', "\n")));
    let mut wrong = Vec::new();
    for command in in_json.chain(in_text) {
        let before = balanced.decide(&shell(&command, WORKSPACE), &nowhere).ruling.verdict;
        let (after, run) = outcome(&confined, &command);
        let is_right = match before {
            Verdict::Pass => after == Verdict::Pass || after == Verdict::Allow && run != command,
            Verdict::Allow if command.ends_with("/activate") => after == Verdict::Pass,
            Verdict::Allow => after == Verdict::Allow && !run.contains("[offline]"),
            stopped => after == stopped,
        };
        if !is_right {
            wrong.push(format!("{before:?} became {after:?}: {run}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn answer(policy: &Policy, command: &str, operation: Operation, path: &str) -> FileAnswer {
    let path = match path.strip_prefix('~') {
        Some(rest) => format!("/home/dev{rest}"),
        None if path.starts_with('/') => path.into(),
        None => format!("{WORKSPACE}/{path}"),
    };
    let file = FileUse { operation, path, real: None, is_whole: false, is_own: false };
    Plan::derive(policy, shell(command, WORKSPACE), &nowhere).judge(policy, &file, &nowhere)
}

fn refusal(policy: &Policy, operation: Operation, path: &str) -> Option<String> {
    if let FileAnswer::Refused(rule) = answer(policy, "./script", operation, path) { Some(rule) } else { None }
}

#[test]
fn the_plan_follows_the_rules_on_paths() {
    use Operation::{Delete, MakeFolder, Read, Write};
    let policy = policy(CONFINED);
    for (operation, path, rule) in [
        (Read, "src/a.py", None),
        (Read, "~/.gitconfig", None),
        (Read, "~/go/pkg/mod/x/testdata/server.key", None),
        (Read, "/usr/lib/ssl/certs/Some_Root_G2.pem", None),
        (Read, "node_modules/x/.env", Some("secrets")),
        (Read, "/srv/other/id_rsa", Some("secrets-named")),
        (Write, "/tmp/test/.git/config", None),
        (Write, "node_modules/.bin/tsc", None),
        (Write, "~/.cargo/registry/src/x/.claude/settings.json", None),
        (Write, ".git/worktrees/topic/index", None),
        (MakeFolder, "~/.cache", None),
        (Write, "~/.cache", Some("write-elsewhere")),
        (Write, "~/.cargo/bin/git", Some("write-elsewhere")),
        (Write, ".git/hooks/node_modules/x", Some("git-internals")),
        (Write, ".claude/skills/vendor/SKILL.md", Some("runs-later")),
        (Write, ".github/workflows/ci.yml", Some("runs-later")),
        (Write, "node_modules/x/.callgate/policy.toml", Some("gate-files")),
        (Delete, "src/a.py", None),
        (Delete, ".git/index", Some("git-internals")),
    ] {
        assert_eq!(refusal(&policy, operation, path).as_deref(), rule, "{operation:?} {path}");
    }
    assert!(matches!(answer(&policy, "npm test", Read, ".env"), FileAnswer::Replaced(text) if text.starts_with('#')));
    assert!(matches!(answer(&policy, "npm test", Read, "~/.ssh/id_rsa"), FileAnswer::Refused(_)));
}

#[test]
fn a_default_binds_all_but_reads_of_the_system() {
    let policy = policy(r#"default = "deny""#);
    let refusals = ["/usr/lib/libc.so", "src/a.py", "~/notes"].map(|path| refusal(&policy, Operation::Read, path));
    assert_eq!(refusals, [None, Some("default".into()), Some("default".into())]);
    let names = ["PATH", "GH_TOKEN"].map(String::from).into();
    assert_eq!(policy.withheld(names, &nowhere), ["GH_TOKEN"]);
}

#[test]
fn nothing_that_runs_unconfined_can_be_planted_on_the_path() {
    let policy = policy(CONFINED);
    let answer = Answer::Text(format!("{WORKSPACE}/.venv/bin:/usr/bin"));
    inquiry::tell(vec![Fact { question: Question::Variable("PATH".into()), answer }]);
    let is_refused = |path: String| refusal(&policy, Operation::Write, &path).is_some();
    for name in ["git", "ls", "bash", "timeout", "callgate"] {
        assert!(is_refused(format!(".venv/bin/{name}")) && !is_refused(format!("node_modules/.bin/{name}")), "{name}");
    }
    for name in ["python3", "pip", "pytest", "ruff", "activate", "my-tool"] {
        assert!(!is_refused(format!(".venv/bin/{name}")), "{name}");
    }
    inquiry::tell(Vec::new());
}

#[test]
fn a_variable_cannot_make_a_cache_of_the_home_or_the_workspace() {
    let policy = policy(CONFINED);
    let fact = |name: &str, value: &str| Fact {
        question: Question::Variable(name.into()),
        answer: Answer::Text(value.into()),
    };
    inquiry::tell(vec![
        fact("GOCACHE", "/data/go"),
        fact("UV_CACHE_DIR", "/home"),
        fact("CARGO_TARGET_DIR", WORKSPACE),
        fact("PIP_CACHE_DIR", "/"),
    ]);
    let refusals =
        ["/data/go/a", "~/.bashrc", ".git/config"].map(|path| refusal(&policy, Operation::Write, path).is_some());
    inquiry::tell(Vec::new());
    assert_eq!(refusals, [false, true, true]);
}
