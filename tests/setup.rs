//! `install` and `uninstall` with no agent named.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use callgate_agents::Agent;
use serde_json::{Value, json};

use crate::support::{Machine, Ran, said, stream, tool_lines};

/// A machine with these programs on its `PATH`, and no others.
fn with_programs(names: &[&str]) -> Machine {
    let mut machine = Machine::new();
    machine.env.push(("PATH", machine.root.join("bin")));
    for name in names {
        let program = machine.write(&format!("bin/{name}"), format!("#!/bin/sh\n: > {}\n", machine.path("home/ran")));
        fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    }
    machine
}

fn make_old(machine: &Machine, name: &str, days: u64) {
    let time = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
    File::open(machine.root.join(name)).unwrap().set_modified(time).unwrap();
}

fn run_in(machine: &Machine, folder: &str, args: &[&str]) -> Ran {
    Ran::of(machine.command(args).current_dir(machine.root.join(folder)).spawn().unwrap())
}

/// One field of each agent in a list, by the agent's name.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| (item["agent"].as_str().unwrap(), item[field].clone())).collect()
}

fn failed_json(ran: Ran) -> Value {
    assert_eq!(ran.code, 1, "{ran:?}");
    serde_json::from_str(&ran.out).unwrap()
}

/// A transcript of Claude Code's, of a session that ran these commands in a folder.
fn session(machine: &Machine, id: &str, folder: &str, commands: &[&str]) -> String {
    let call = |(at, command)| tool_lines(&format!("{id}-{at}"), "Bash", &json!({"command": command}), None);
    let lines: String = commands.iter().enumerate().map(call).collect();
    lines.replace("\"s1\"", &json!(id).to_string()).replace("\"/w\"", &json!(machine.path(folder)).to_string())
}

fn replayed(machine: &Machine) -> Value {
    machine.run(&["install", "--dry-run", "--json"]).json()["replay"].take()
}

fn verdicts(counts: &Value) -> Value {
    json!([counts["allow"], counts["pass"], counts["ask"], counts["deny"]])
}

#[test]
fn every_agent_is_installed_once_and_taken_out_to_the_byte() {
    let names: Vec<_> = Agent::all().map(Agent::name).collect();
    for scope in [&[][..], &["--user"]] {
        let machine = with_programs(&names);
        // Some names count only with the agent's folder, which the user's hook makes.
        let folders = with_programs(&[]);
        for name in &names {
            folders.run(&["install", name, "--user"]).ok();
        }
        for (path, _) in folders.snapshot(&["home"]).iter().filter(|(path, _)| path.is_dir()) {
            fs::create_dir_all(machine.root.join(path.strip_prefix(&folders.root).unwrap())).unwrap();
        }
        machine.write("project/.git/info/exclude", "# mine\n");
        let run = |words: &[&str]| machine.run(&[words, scope, &["--json"]].concat()).json();
        let look = || machine.snapshot(&["project", "home"]);
        let before = look();

        let plan = run(&["install", "--dry-run"]);
        assert_eq!((look(), &plan["doctor"]), (before.clone(), &Value::Null));
        let done = run(&["install"]);
        assert_eq!(done["agents"].as_array().unwrap().len(), names.len(), "{done}");
        for planned in plan["agents"].as_array().unwrap() {
            assert_eq!(planned["text"], fs::read_to_string(planned["file"].as_str().unwrap()).unwrap());
        }
        let once = look();
        assert_eq!(json!([done["changed"], run(&["install"])["changed"]]), json!([true, false]));
        assert_eq!(each(&run(&["uninstall", "--dry-run"])["agents"], "file"), each(&done["agents"], "file"));
        assert_eq!(look(), once);

        run(&["uninstall"]);
        assert_eq!(look(), before);
        assert_eq!(run(&["uninstall"])["agents"], json!([]));
    }
}

#[test]
fn an_agent_is_found_by_its_program_or_by_a_folder_in_use() {
    let machine = with_programs(&["claude"]);
    machine.write("bin/copilot", "This cannot be run.");
    machine.write("home/.codex/sessions/today", "");
    machine.write("home/.gemini/settings.json", "{}");
    for old in ["home/.gemini/settings.json", "home/.gemini", "home/.codex/sessions", "home/.codex"] {
        make_old(&machine, old, 100);
    }
    let ran = machine.run(&["install", "--json"]);
    assert!(ran.err.contains("~/.gemini has not changed for 90 days. If you use it, run: callgate install gemini"));
    let result = ran.json();
    let found_by = json!({"claude": machine.path("bin/claude"), "codex": machine.path("home/.codex")});
    assert_eq!(each(&result["agents"], "found_by"), found_by);
    assert_eq!(result["left_out"][0]["agent"], "gemini");
    assert!(!machine.root.join("project/.gemini").exists() && !machine.root.join("home/ran").exists());
}

#[test]
fn a_common_name_on_the_path_counts_only_with_the_agents_folder() {
    let machine = with_programs(&["pi", "droid"]);
    machine.run(&["install"]).fails_with("bin/droid may be another program");
    fs::create_dir_all(machine.root.join("home/.pi/agent")).unwrap();
    let result = machine.run(&["install", "--json"]).json();
    assert_eq!(each(&result["agents"], "found_by"), json!({"pi": machine.path("bin/pi")}));
    assert_eq!(result["left_out"][0]["agent"], "droid");
}

#[test]
fn an_agent_with_no_project_hook_gets_the_users_and_that_is_said() {
    let machine = with_programs(&["claude", "kimi"]);
    assert!(machine.run(&["install"]).ok().contains("It has no hooks for one project, so this one is for every"));
    let result = machine.run(&["install", "--json"]).json();
    assert_eq!(each(&result["agents"], "scope"), json!({"claude": "project", "kimi": "user"}));
    assert_eq!(each(&result["agents"], "standing"), json!({"claude": "gated", "kimi": "gated"}));
    assert!(machine.run(&["uninstall"]).ok().contains("That was for every project, since kimi"));
}

#[test]
fn with_no_agent_nothing_changes_and_the_names_are_given() {
    let machine = with_programs(&[]);
    let before = machine.snapshot(&["project", "home"]);
    machine.run(&["install"]).fails_with("or name it: callgate install AGENT. The agents are claude, codex");
    assert_eq!(machine.run(&["uninstall"]).ok(), "No agent has the hook in this project.\n");
    assert_eq!(machine.snapshot(&["project", "home"]), before);
}

#[test]
fn where_there_is_no_project_the_hook_is_the_users() {
    let machine = with_programs(&["claude"]);
    symlink("home", machine.root.join("link")).unwrap();
    for folder in ["home", "link", "/"] {
        let said = run_in(&machine, folder, &["install"]).ok();
        assert!(said.contains("is not a project") && said.contains("~/.claude/settings.json (a new file)"), "{said}");
        assert!(said.contains("claude    gated") && said.contains("callgate uninstall --user"), "{said}");
        let in_project = machine.run(&["uninstall"]).ok();
        assert!(in_project.contains("still in your own settings, for claude"), "{in_project}");
        run_in(&machine, folder, &["uninstall"]).ok();
        assert_eq!(machine.snapshot(&["home"]).len(), 1);
    }
    machine.write("home/Downloads/package", "");
    assert!(run_in(&machine, "home/Downloads", &["install"]).ok().contains("run: callgate install --user"));
}

#[test]
fn from_a_subfolder_the_hook_goes_to_the_root_and_its_gaps_are_told() {
    let machine = with_programs(&["gemini"]);
    machine.write("project/src/a.py", "");
    let ran = run_in(&machine, "project/src", &["install"]);
    assert!(ran.err.contains("warning for gemini: the agent has no hook when it is started in a subfolder"), "{ran:?}");
    assert!(ran.ok().contains(" .gemini/settings.json (a new file)"));
}

#[test]
fn one_agents_broken_settings_do_not_stop_the_others() {
    let machine = with_programs(&["claude", "cursor", "gemini"]);
    machine.write("project/.cursor/hooks.json", "{oops");
    machine.write("project/.gemini", "A file is in the folder's place.");
    for words in [&["install", "--dry-run"][..], &["install"]] {
        machine.run(words).fails_with("not valid JSON");
    }
    let result = failed_json(machine.run(&["install", "--json"]));
    assert_eq!(each(&result["agents"], "standing"), json!({"claude": "gated", "cursor": "broken", "gemini": "broken"}));
    assert_eq!(machine.read("project/.cursor/hooks.json"), "{oops");

    let result = failed_json(machine.run(&["uninstall", "--json"]));
    assert_eq!(each(&result["agents"], "changed")["claude"], true);
    assert!(!machine.root.join("project/.claude").exists());
}

#[test]
fn a_step_of_trust_is_neither_a_failure_nor_called_gated() {
    let machine = with_programs(&["claude", "codex", "gemini", "copilot"]);
    let result = machine.run(&["install", "--json"]).json();
    let standings = json!({"claude": "gated", "codex": "untrusted", "gemini": "unsure", "copilot": "untrusted"});
    assert_eq!(each(&result["agents"], "standing"), standings);
    assert_eq!(json!([result["ok"], result["doctor"]["ok"]]), json!([true, false]));
    let said = machine.run(&["install"]).ok();
    assert!(said.contains("codex     not gated yet") && said.contains("trust the hook in /hooks"), "{said}");

    machine.write("home/.gemini/trustedFolders.json", json!({machine.path("project"): "TRUST_FOLDER"}).to_string());
    machine.write("home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    let standings = each(&failed_json(machine.run(&["install", "--json"]))["agents"], "standing");
    assert_eq!(json!([standings["gemini"], standings["claude"]]), json!(["gated", "broken"]));
}

#[test]
fn a_committed_hook_for_an_agent_that_is_not_here_is_no_alarm() {
    let machine = with_programs(&["claude"]);
    machine.run(&["install", "codex"]).ok();
    assert!(!machine.run(&["install"]).ok().contains("codex"));
    assert_eq!(each(&machine.run(&["uninstall", "--json"]).json()["agents"], "changed")["codex"], true);
}

#[test]
fn options_reach_the_hooks_and_the_replay() {
    let machine = with_programs(&["claude", "codex"]);
    machine.write("home/.claude/projects/p/a.jsonl", session(&machine, "a", "project", &["touch x"]));
    let before = machine.snapshot(&["project", "home"]);
    machine.run(&["install", "--policy", "absent.toml"]).fails_with("absent.toml");
    assert_eq!(machine.snapshot(&["project", "home"]), before);

    let result = machine.run(&["install", "--json", "--policy", "read-only", "--answer-prompts"]).json();
    assert_eq!(verdicts(&result["replay"]), json!([0, 0, 0, 1]));
    let commands = each(&result["agents"], "command");
    assert!(commands["codex"].as_str().unwrap().ends_with("--policy read-only --answer-prompts"));
    let words: Vec<_> = commands["claude"].as_str().unwrap().split(' ').skip(1).collect();
    assert_eq!(said(&machine.feed(&words, machine.payload("touch x").to_string()).json()), "deny");
    assert!(machine.run(&["install"]).ok().contains("it replaces the earlier hook"));
}

#[test]
fn past_calls_are_judged_once_each_in_its_own_workspace_and_none_is_shown_or_recorded() {
    let machine = with_programs(&["claude"]);
    machine.write("home/other/.git/HEAD", "");
    machine.write("home/other/.callgate/policy.toml", "[[rule]]\nid = 'no-ls'\nverdict = 'deny'\nrun = 'ls'");
    let edit = format!("touch {}", machine.path("home/other/a"));
    let here = session(&machine, "a", "project", &["ls", &edit, "shopctl --token hunter2hunter2 up", "cat .env"]);
    machine.write("home/.claude/projects/p/a.jsonl", &here);
    machine.write("home/.claude/projects/p/resumed.jsonl", &here);
    machine.write("home/.claude/projects/q/b.jsonl", session(&machine, "b", "home/other", &["ls", &edit]));

    let replay = replayed(&machine);
    assert_eq!((verdicts(&replay), &replay["calls"]), (json!([2, 1, 1, 2]), &json!(6)));
    assert_eq!(replay["denied_by"], json!({"no-ls": 1, "secrets": 1}));
    assert_eq!(machine.ledger(&[]).len(), 0);

    let ran = machine.run(&["install"]);
    assert!(ran.out.contains("6 calls from 3 transcripts") && ran.out.contains("33.3%  no-ls 1, secrets 1"), "{ran:?}");
    assert!(!format!("{ran:?}{replay}").contains("hunter2"));
    assert_eq!(machine.ledger(&[]).len(), 1, "only the sample call of the check-up");
}

#[test]
fn each_agents_calls_count_as_in_policy_replay() {
    let machine = with_programs(&["claude"]);
    let folders = [
        ("claude", ".claude/projects/p"),
        ("codex", ".codex/sessions/2026"),
        ("copilot", ".copilot/session-state/s"),
        ("gemini", ".gemini/tmp/p/chats"),
    ];
    for (agent, folder) in folders {
        machine.write(&format!("home/{folder}/session.jsonl"), stream(&format!("{agent}.jsonl")));
    }
    let replay = replayed(&machine);
    for (agent, folder) in folders {
        let alone = machine.run(&["policy", "replay", "--json", &machine.path(&format!("home/{folder}"))]).json();
        assert_ne!(alone["calls"], 0);
        assert_eq!(verdicts(&replay["agents"][agent]), verdicts(&alone["after"]), "{agent}");
    }

    // Gemini names a session's project only in a file beside it.
    assert_ne!(replay["unplaced"], 0);
    machine.write("home/other/.callgate/policy.toml", "[[rule]]\nid = 'none'\nverdict = 'deny'\nrun = '*'");
    machine.write("home/.gemini/tmp/p/.project_root", machine.path("home/other"));
    let placed = replayed(&machine);
    assert_eq!(placed["unplaced"], 0);
    assert!(placed["denied_by"]["none"].as_u64() > Some(0), "{placed}");
}

#[test]
fn damaged_and_huge_transcripts_are_named_and_the_rest_count() {
    let machine = with_programs(&["claude"]);
    let write = |name: &str, bytes: &[u8]| machine.write(&format!("home/.claude/projects/p/{name}.jsonl"), bytes);
    let lines = |id| session(&machine, id, "project", &["ls"]);
    write("windows", format!("\u{feff}\r\n{}", lines("a").replace('\n', "\r\n")).as_bytes());
    write("torn", format!("{{oops\n{}{{\"type\":\"assi", lines("b")).as_bytes());
    let garbage = write("garbage\u{1b}[2J", b"\x00\xff\x01\n");
    let huge = write("huge", lines("c").as_bytes());
    File::options().write(true).open(&huge).unwrap().set_len(4 << 30).unwrap();
    machine.write("home/other/.callgate/policy.toml", "[[oops");
    write("bad-policy", session(&machine, "d", "home/other", &["ls"]).as_bytes());

    let replay = replayed(&machine);
    assert_eq!(json!([verdicts(&replay), replay["unjudged"]]), json!([[2, 0, 0, 0], 1]));
    assert_eq!(replay["damaged"], json!([machine.path("home/.claude/projects/p/torn.jsonl")]));
    let causes = json!({garbage: "it is in no format that callgate knows", huge: "it is larger than 128 MiB"});
    assert_eq!(replay["left_out"], causes);
    let said = machine.run(&["install"]).ok();
    assert!(said.contains("2 calls from 3 of the 5 transcripts") && said.contains("Could not judge 1 more"), "{said}");
    assert!(said.contains("Left out ~/.claude/projects/p/huge.jsonl") && !said.contains('\u{1b}'), "{said}");
}

#[test]
fn of_many_transcripts_the_newest_are_read() {
    let machine = with_programs(&["claude"]);
    for number in 0..220 {
        // The oldest come first by their names.
        let name = format!("home/.claude/projects/p/{number:03}.jsonl");
        let command = if number < 20 { "cat .env" } else { "ls" };
        machine.write(&name, session(&machine, &number.to_string(), "project", &[command]));
        make_old(&machine, &name, 220 - number);
    }
    let replay = replayed(&machine);
    assert_eq!(json!([replay["transcripts_found"], replay["deny"]]), json!([220, 0]));
    assert!(replay["allow"] == 200 || replay["out_of_time"] == true, "{replay}");
}
