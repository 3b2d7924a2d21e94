//! Paths through real symlinks.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::Machine;

#[test]
fn a_symlinked_path_takes_the_stricter_verdict() {
    let machine = Machine::new();
    machine.write("home/dotfiles/aws/credentials", "");
    machine.write("home/.ssh/id", "");
    machine.write("project/src/lib.rs", "");
    for (link, target) in [
        ("project/keys", "../home/.ssh"),
        ("project/notes", ".env"),
        ("project/out", "../home/new"),
        ("project/docs", "../home/dotfiles"),
        ("project/source", "src"),
        ("project/loop", "loop"),
        ("project/settings", ".claude/settings.json"),
        ("home/.aws", "dotfiles/aws"),
    ] {
        symlink(target, machine.path(link)).unwrap();
    }
    machine.expect(
        &[],
        &[
            ("deny", "cat keys/id"),
            ("deny", "cat keys/*.key"),
            ("deny", "cd keys && cat id"),
            ("deny", "cat notes"),
            ("deny", "cat docs/../.ssh/id"),
            ("deny", "mkdir new && cat new/../keys/id"),
            ("deny", "cat ~/dotfiles/aws/credentials"),
            ("deny", "mv keys k && cat k/id"),
            ("deny", "rm -r keys/"),
            ("deny", "echo > settings"),
            ("deny", r#"{"tool":"Read","args":{"file_path":"keys/id"}}"#),
            ("ask", "echo x > out"),
            ("ask", "cp a docs"),
            ("allow", "rm keys"),
            ("allow", "cd \"$(git rev-parse --show-toplevel)\" && touch a"),
            ("allow", "echo x > source/lib.rs"),
            ("allow", "cat loop/x"),
            ("allow", "cd src; echo x > ../a"),
        ],
    );
    machine.hook(&machine.payload("cat notes"));
    let paths = machine.ledger(&[])[0]["paths"].to_string();
    assert!(
        paths.contains(&format!(
            r#"{{"path":"{}","real":"{}"}}"#,
            machine.path("project/notes"),
            machine.path("project/.env")
        )),
        "{paths}"
    );
}

#[test]
fn a_linked_workspace_or_temporary_folder_is_itself_under_both_names() {
    let mut machine = Machine::new();
    fs::create_dir_all(machine.path("private/tmp/work")).unwrap();
    symlink("private/tmp", machine.path("tmp")).unwrap();
    machine.env.push(("TMPDIR", machine.path("tmp").into()));
    let policy = machine.write("p.toml", "default = 'ask'\n[[rule]]\nverdict = 'allow'\nwrite = '{workspace}/**'\n[[rule]]\nverdict = 'deny'\nwrite = '{workspace}/locked'");
    let names = [machine.path("tmp/work"), machine.path("private/tmp/work")];
    for workspace in &names {
        for folder in &names {
            let [inside, locked, beside] = ["/a", "/LOCKED", "/../a"].map(|name| format!("> {folder}{name}"));
            machine.expect(
                &["--policy", &policy, "--workspace", workspace],
                &[("allow", &inside), ("deny", &locked), ("ask", &beside)],
            );
        }
    }
}
