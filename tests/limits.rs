//! Input up to the stated limits is read, and input past them is unknown and no trap.

use serde_json::json;

use crate::support::{Machine, said};

fn nest(open: &str, close: &str, levels: usize, inner: &str) -> String {
    [open.repeat(levels), inner.into(), close.repeat(levels)].concat()
}

#[test]
fn commands_within_the_limits_are_read_to_the_end() {
    let forms = [
        ("echo \"$(", ")\""),
        ("( ", " )"),
        ("{ ", "; }"),
        ("if true; then ", "; fi"),
        ("env ", ""),
        ("for i in a; do ", "; done"),
    ];
    let mut cases = Vec::new();
    for (verdict, last) in [("allow", "ls"), ("deny", "git push -f")] {
        cases.extend(forms.map(|(open, close)| (verdict, nest(open, close, 30, last))));
        cases.extend(
            [" && ", "; ", " | ", "\n"].map(|operator| (verdict, format!("ls{operator}").repeat(1_999) + last)),
        );
        cases.push((verdict, format!("cat > a <<EOF\n{}EOF\n{last}", "a line (of text\n".repeat(65_000))));
        cases.push((verdict, format!("echo $(( {} 1 )); {last}", "a = ".repeat(1_990))));
        cases.push((verdict, format!("echo {}; {last}", "word ".repeat(200_000))));
    }
    Machine::new()
        .expect(&[], &cases.iter().map(|(verdict, command)| (*verdict, command.as_str())).collect::<Vec<_>>());
}

#[test]
fn commands_past_the_limits_are_unknown() {
    let forms = [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("if true; then ", "; fi"),
        ("env ", ""),
        ("${x:-", "}"),
        ("$((", "))"),
        ("! ", ""),
        ("eval ", ""),
        ("f() { ", "; }"),
    ];
    let mut commands: Vec<String> = forms.iter().map(|(open, close)| nest(open, close, 5_000, "ls")).collect();
    commands.extend([
        "ls && ".repeat(50_000) + "ls",
        format!("echo {}", "x".repeat(1 << 20)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("echo {}", "{".repeat(100_000)),
        format!("x=aaaaaaaa; {}", "x=$x$x; ".repeat(60)),
        nest("for i in 1 2 3 4 5 6 7 8; do ", "; done", 12, "ls"),
        format!("[[ {} a ]]", "! ".repeat(100_000)),
        format!("[[ {} a ]]", "a && ".repeat(100_000)),
        format!("echo $(( {} 1 ))", "- ".repeat(100_000)),
        format!("(( {} 1 ))", "1 + ".repeat(100_000)),
        format!("if a; then b; {} fi", "elif a; then b; ".repeat(20_000)),
        format!("{} ls", "coproc ".repeat(20_000)),
        format!("{} ls", "function f ".repeat(20_000)),
        "f() { f; f; }; f".into(),
        // Each path is short to read, and slow to judge.
        format!("cat{}", " *a".repeat(20_000)),
        format!("rm -r{}", " \"$x\"/a".repeat(20_000)),
        format!("rm -r{}", format!(" {}", "*/".repeat(1_900)).repeat(200)),
        format!("rm -r{}", format!(" {}", "*a/".repeat(600)).repeat(200)),
        format!("rm -r{}", " */*a".repeat(20_000)),
        // Links and folders multiply the paths of a short command.
        format!("{}cd a; cd b; cd c; {}", "ln -s \"$x\" \"$y\"a; ".repeat(3), "rm -r *; ".repeat(100)),
        format!("echo {}", "a[".repeat(100_000)),
        format!("echo \"$(( {} 1 ))\"", "a ? b : ".repeat(5_000)),
        format!("cat <<EOF\n$(( {} 1 )) $({}ls)\nEOF", "- ".repeat(100_000), "ls && ".repeat(50_000)),
    ]);
    // A deeper workspace makes each path more work, so the depth of the system's temporary folder is kept out.
    let decisions = Machine::new().decide(
        &["--policy", "unattended", "--workspace", "/srv/app"],
        &commands.iter().map(|command| json!(command)).collect::<Vec<_>>(),
    );
    let wrong: Vec<_> = commands
        .iter()
        .zip(decisions)
        .filter(|(_, decision)| decision["rule"] != "unknown")
        .map(|(command, decision)| format!("{command:.40}: {decision}"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_large_file_can_be_written() {
    let machine = Machine::new();
    let mut payload = machine.payload("");
    (payload["tool_name"], payload["tool_input"]) =
        (json!("Write"), json!({"file_path": "big", "content": "x".repeat(32_000_000)}));
    assert_eq!(said(&machine.feed(&["hook", "--deadline", "120"], payload.to_string()).json()), "allow");
    assert!(machine.read("state/ledger/ledger.jsonl").len() < 2_000);
}

#[test]
fn a_trap_denies_and_the_next_call_is_unharmed() {
    let machine = Machine::new();
    let policy = machine
        .write("p.toml", "default = 'allow'\n[[rule]]\nverdict = 'deny'\ntool = 't'\nargs.x.regex = '(a|b){400}c'");
    let calls = [json!({"tool": "t", "args": {"x": "a".repeat(20_000_000)}}), json!("ls")];
    let decisions = machine.decide(&["--policy", &policy], &calls);
    assert_eq!(
        decisions[0],
        json!({"verdict": "deny", "rule": "error", "reason": "the policy engine stopped: the call takes more work than its limit"})
    );
    assert_eq!(decisions[1]["verdict"], "allow");
}
