//! Which folder is the workspace, and whose policy binds it. The repositories are made by git itself.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use callgate::{Call, Verdict};
use serde_json::{Value, json};

use crate::support::{BINARY, Machine, Ran, said};

const POLICY: &str = "[[rule]]\nid = 'private'\nverdict = 'deny'\nread = '{workspace}/private/**'\n\
    [[rule]]\nverdict = 'allow'\nrun = 'deploy'\n";
/// Outside every workspace and every temporary folder. Nothing is run.
const REMOVAL: &str = "rm /usr/bin/git";

fn git(machine: &Machine, folder: &str, words: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", "/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1").current_dir(machine.path(folder));
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]);
    let ran = git.args(words.split(' ')).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

fn repository(machine: &Machine, folder: &str) {
    machine.write(&format!("{folder}/src/a"), "");
    for words in ["init", "add .", "commit -m a"] {
        git(machine, folder, words);
    }
}

/// A repository in the home folder, where nothing counts as temporary, with a policy that is not committed.
fn with_app() -> Machine {
    let machine = Machine::new();
    repository(&machine, "home/app");
    machine.write("home/app/.callgate/policy.toml", POLICY);
    machine
}

/// A payload of the session that starts in this folder.
fn payload(machine: &Machine, folder: &str, command: &str) -> Value {
    let mut payload = machine.payload(command);
    payload["cwd"] = machine.path(folder).into();
    payload["session_id"] = folder.into();
    payload
}

/// Checks the verdicts of the hook and of `check`.
#[track_caller]
fn expect(machine: &Machine, folder: &str, cases: &[(&str, &str)]) {
    machine.expect(&["--cwd", &machine.path(folder)], cases);
    for (verdict, command) in cases {
        let reply = machine.hook(&payload(machine, folder, command));
        assert_eq!(said(&reply), *verdict, "{command}: {reply}");
    }
}

fn run_in(machine: &Machine, folder: impl AsRef<Path>, args: &[&str]) -> Ran {
    Ran::of(machine.command(args).current_dir(machine.root.join(folder)).spawn().unwrap())
}

/// Every spelling of `/`, the home folder and the folder above it, on a machine whose home is a link.
fn wide_folders(machine: &mut Machine) -> Vec<String> {
    machine.write("disk/me/notes/a", "");
    for (link, target) in [("me", "disk/me"), ("top", "/"), ("project/notes", "../disk/me/notes")] {
        symlink(target, machine.path(link)).unwrap();
    }
    machine.env.push(("HOME", machine.path("me").into()));
    let names = ["me", "me/", "disk/me", "disk//me/.", "disk", "", "top", "me/notes/..", "project/notes/.."];
    let absolute = ["/", "//", "/usr/..", "/.."].map(String::from);
    names.iter().map(|name| machine.path(name)).chain(absolute).collect()
}

#[test]
fn no_door_takes_the_root_or_the_home_folder() {
    let mut machine = Machine::new();
    let folders = wide_folders(&mut machine);
    let gate = machine.builder().user_folder(machine.path("me")).build().unwrap();
    let overwrite = format!("echo > {}", machine.path("disk/me/notes/a"));
    for (folder, command) in folders.iter().flat_map(|folder| [(folder, REMOVAL), (folder, &overwrite)]) {
        let here = run_in(&machine, folder, &["check", command]);
        assert!(here.out.starts_with("ask") && here.err.contains("is never a workspace"), "{folder}: {here:?}");
        machine.expect(&["--workspace", folder], &[("ask", command)]);
        expect(&machine, folder, &[("ask", command)]);
        let named = machine.feed(&["hook", "--workspace", folder], machine.payload(command).to_string()).json();
        assert_eq!(said(&named), "ask", "{folder}");
        machine.hook(&json!({
            "hook_event_name": "beforeShellExecution", "cursor_version": "1", "conversation_id": folder,
            "workspace_roots": [machine.path("project"), folder], "command": command,
        }));
        let entry = machine.ledger(&["-n", "1"]).remove(0);
        assert_eq!(
            [&entry["verdict"], &entry["call"]["workspace"]],
            [&json!("ask"), &json!([machine.path("project")])]
        );
        let call = Call::shell(command).workspace(folder);
        assert_eq!([gate.check(&call).verdict, gate.decide(&call).verdict], [Verdict::Ask; 2], "{folder}");
    }
    let relative = Call::shell("cat .ssh/config.bak").workspace(machine.path("me"));
    assert_eq!(gate.check(&relative).verdict, Verdict::Deny);
    assert_eq!(gate.check(&Call::shell(r"rm /mnt/c/Users/me/a").workspace(r"C:\Users\me")).verdict, Verdict::Ask);
    run_in(&machine, "me", &["policy", "init"]).fails_with("policy init --user");
}

#[test]
fn a_run_and_a_proxy_in_the_home_folder_have_no_workspace() {
    let machine = Machine::new();
    let notes = machine.path("home/notes");
    let payload = machine.write("payload.json", payload(&machine, "home", &format!("rm {notes}")).to_string());
    let ran = run_in(
        &machine,
        "home",
        &["run", "--agent", "claude", "--", "sh", "-c", &format!("{BINARY} hook < {payload}")],
    );
    assert!(ran.err.contains("is never a workspace"), "{ran:?}");
    let params = json!({"name": "write_file", "arguments": {"path": notes, "content": ""}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    machine.feed(&["mcp", "--name", "s", "--workspace", &machine.path("home"), "--", "cat"], format!("{request}\n"));
    let rules: Vec<Value> = machine.ledger(&[]).iter().map(|entry| entry["rule"].clone()).collect();
    assert_eq!(rules, ["write-elsewhere"; 2]);
}

#[test]
fn a_session_that_an_earlier_release_pinned_to_the_root_is_outside() {
    let machine = Machine::new();
    machine.hook(&machine.payload("ls"));
    let mut files = fs::read_dir(machine.path("state/sessions")).unwrap().map(|entry| entry.unwrap().path());
    fs::write(files.find(|file| file.extension().is_some()).unwrap(), r#"{"version":1,"workspace":["/"]}"#).unwrap();
    assert_eq!(said(&machine.hook(&machine.payload(REMOVAL))), "ask");
}

#[test]
fn a_dotfiles_repository_in_the_home_folder_is_no_workspace() {
    let mut machine = Machine::new();
    repository(&machine, "home");
    git(&machine, "home", "worktree add trial");
    symlink("home", machine.path("me")).unwrap();
    for home in ["home", "me"] {
        machine.env.push(("HOME", machine.path(home).into()));
        for folder in ["home/src", "me/src", "home/trial"] {
            expect(&machine, folder, &[("allow", "touch b"), ("ask", "touch ../b")]);
        }
    }
}

#[test]
fn a_link_into_a_repository_finds_its_policy() {
    let machine = with_app();
    symlink("app/src", machine.path("home/shortcut")).unwrap();
    expect(&machine, "home/shortcut", &[("deny", "cat ~/app/private/a"), ("deny", "cat ../private/a")]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_name_that_is_not_utf8_is_denied_with_its_cause() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use crate::support::reason;

    let machine = Machine::new();
    let folder = machine.root.join(OsStr::from_bytes(b"project/caf\xe9"));
    fs::create_dir_all(folder.join(".callgate")).unwrap();
    fs::create_dir(folder.join(".git")).unwrap();
    fs::write(folder.join(".callgate/policy.toml"), POLICY).unwrap();
    for args in [&["check", "cat private/a"][..], &["run", "--", "true"], &["mcp", "--name", "s", "--", "true"]] {
        run_in(&machine, &folder, args).fails_with("not UTF-8");
    }
    let reply = machine.hook(&payload(&machine, "project/caf\u{fffd}", "cat private/a"));
    assert!(said(&reply) == "deny" && reason(&reply).contains("not UTF-8"), "{reply}");
    let decision = machine.builder().build().unwrap().check(&Call::shell("ls").workspace(&folder));
    assert!(decision.verdict == Verdict::Deny && decision.reason.contains("not UTF-8"), "{decision:?}");

    symlink(&folder, machine.path("cafe")).unwrap();
    expect(&machine, "cafe", &[("deny", "cat private/a"), ("allow", "ls")]);
}

#[test]
fn a_submodule_is_bound_by_its_superproject() {
    let machine = with_app();
    machine.append("home/app/.callgate/policy.toml", "[[rule]]\nverdict = 'deny'\nwrite = 'vendor/*/src/**'");
    repository(&machine, "home/library");
    git(&machine, "home/app", "submodule add ../library vendor/added");
    git(&machine, "home/app", "clone ../library vendor/cloned");
    git(&machine, "home/app", "submodule add ../library vendor/cloned");
    git(&machine, "home/app/vendor/added", "worktree add ../../../fix");
    for folder in ["home/app/vendor/added", "home/app/vendor/cloned"] {
        expect(&machine, folder, &[("deny", "touch src/b"), ("deny", "cat ../../private/a"), ("allow", "touch b")]);
    }
    expect(&machine, "home/fix", &[("deny", "cat ../app/private/a")]);
    fs::remove_file(machine.path("home/app/.gitmodules")).unwrap();
    expect(&machine, "home/app/vendor/added", &[("deny", "touch src/b")]);
}

#[test]
fn path_rules_bind_each_worktree_for_as_long_as_it_is_one() {
    let machine = with_app();
    let gate = machine.builder().build().unwrap();
    let in_library = |command: &str| gate.check(&Call::shell(command).workspace(machine.path("home/app"))).verdict;
    expect(&machine, "home/app", &[("ask", "touch ../beside/b")]);
    assert_eq!(in_library("touch ../beside/b"), Verdict::Ask);
    git(&machine, "home/app", "worktree add ../beside");
    assert_eq!(in_library("touch ../beside/b"), Verdict::Allow);
    git(&machine, "home/app", "worktree add .claude/worktrees/inner");
    machine
        .write("home/beside/.callgate/policy.toml", "default = 'allow'\n[[rule]]\nverdict = 'allow'\nrun = 'git push'");
    let cases = [
        ("allow", "touch ../beside/b"),
        ("deny", "cat ../beside/private/a"),
        ("deny", "cd .claude/worktrees/inner && cat private/*"),
        ("allow", "cat ../beside/src/private/a"),
        ("ask", "cd ../beside && git push"),
    ];
    expect(&machine, "home/app", &cases);
    git(&machine, "home/app", "worktree remove --force ../beside");
    expect(&machine, "home/app", &[("ask", "touch ../beside/b")]);
    let draft = machine.write("draft.toml", format!("extends = 'balanced'\n{POLICY}"));
    assert_eq!(machine.run(&["policy", "replay", &draft, "--json"]).json()["changes"], json!([]));
}

#[test]
fn a_worktree_has_the_main_checkouts_policy_and_its_trust() {
    let machine = with_app();
    git(&machine, "home/app", "worktree add ../one");
    git(&machine, "home/app", "worktree add ../two");
    let paths = [("deny", "cat private/a"), ("deny", "cat ../two/private/a"), ("allow", "touch ../app/b ../two/b")];
    expect(&machine, "home/one", &paths);
    expect(&machine, "home/one", &[("pass", "deploy")]);
    run_in(&machine, "home/one", &["policy", "trust"]).ok();
    expect(&machine, "home/one", &[("allow", "deploy")]);

    let warnings = || run_in(&machine, "home/one", &["check", "ls"]).err.matches("is not trusted").count();
    machine.write("home/one/.callgate/policy.toml", POLICY);
    assert_eq!(warnings(), 0);
    run_in(&machine, "home/one", &["policy", "trust", "--revoke"]).ok();
    assert_eq!(warnings(), 1);

    run_in(&machine, "home/app", &["policy", "trust"]).ok();
    let own = "[[rule]]\nverdict = 'allow'\nrun = 'release'\n[[rule]]\nverdict = 'deny'\nrun = 'make'";
    machine.write("home/one/.callgate/policy.toml", own);
    expect(&machine, "home/one", &paths);
    expect(&machine, "home/one", &[("allow", "deploy"), ("pass", "release"), ("deny", "make")]);

    // That file is in the workspace now, so an agent can remove it.
    fs::remove_file(machine.path("home/app/.git/worktrees/one/gitdir")).unwrap();
    expect(&machine, "home/one", &[("deny", "cat private/a"), ("pass", "deploy"), ("ask", "touch ../app/b")]);
}

#[test]
fn the_worktrees_of_a_bare_repository_are_found_by_relative_links_too() {
    let machine = with_app();
    git(&machine, "home", "clone --bare app app.git");
    for name in ["one", "two"] {
        git(&machine, "home/app.git", &format!("worktree add ../{name}"));
        machine.write(&format!("home/{name}/.git"), format!("\u{feff}gitdir: ../app.git/worktrees/{name}\r\n"));
        machine.write(&format!("home/app.git/worktrees/{name}/gitdir"), format!("../../../{name}/.git\r\n"));
    }
    machine.write("home/one/.callgate/policy.toml", POLICY);
    expect(
        &machine,
        "home/one",
        &[("deny", "cat ../two/private/a"), ("allow", "touch ../two/b"), ("ask", "touch ../b")],
    );
}

#[test]
fn writing_gits_files_gains_no_root() {
    let machine = with_app();
    repository(&machine, "home/other");
    git(&machine, "home/other", "worktree add ../theirs");
    let outside = [("ask", "touch ../other/b"), ("ask", "touch ../theirs/b"), ("ask", "touch ~/b"), ("ask", REMOVAL)];
    for (name, folder) in [("a", "home/other"), ("b", "home/theirs"), ("c", "home"), ("d", "/usr"), ("e", "/")] {
        machine.write(&format!("home/app/.git/worktrees/{name}/gitdir"), machine.path(&format!("{folder}/.git")));
    }
    machine.write("home/.git", format!("gitdir: {}", machine.path("home/app/.git/worktrees/c")));
    machine.write("home/app/.git/commondir", "../../other/.git");
    symlink(machine.path("home/other/.git/worktrees/theirs"), machine.path("home/app/.git/worktrees/theirs")).unwrap();
    expect(&machine, "home/app", &outside);

    fs::remove_dir_all(machine.path("home/app/.git/worktrees")).unwrap();
    symlink(machine.path("home/other/.git/worktrees"), machine.path("home/app/.git/worktrees")).unwrap();
    expect(&machine, "home/app", &outside);

    fs::remove_dir_all(machine.path("home/app/.git")).unwrap();
    for target in ["../other/.git", "../other/.git/worktrees/theirs", "../other/.git/worktrees/new"] {
        machine.write("home/app/.git", format!("gitdir: {target}"));
        expect(&machine, "home/app", &outside);
    }
}

#[test]
fn an_entry_names_only_the_worktrees_that_its_call_touches() {
    let machine = with_app();
    for number in 100..200 {
        let entry = machine
            .write(&format!("home/app/.git/worktrees/{number}/gitdir"), format!("../../../../tree{number}/.git"));
        machine.write(&format!("home/tree{number}/.git"), format!("gitdir: {}", entry.trim_end_matches("/gitdir")));
    }
    expect(&machine, "home/app", &[("deny", "cat /etc/hosts ../tree199/private/a")]);
    let entry = machine.ledger(&[]).remove(0);
    assert_eq!(entry["call"]["workspace"], json!([machine.path("home/app")]));
    assert_eq!(entry["call"]["related"], json!([machine.path("home/tree199")]));
    assert!(!entry.to_string().contains("tree100"), "{entry}");
}
