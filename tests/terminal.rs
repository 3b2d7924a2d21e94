//! Help, completions and pipes.

use crate::support::{Machine, Ran, case_file};

#[test]
fn every_example_in_the_help_is_a_valid_command_line() {
    let machine = Machine::new();
    let help = machine.run(&["--help"]).ok();
    let commands = help.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    let pages: String =
        commands.filter(|name| *name != "help").map(|name| machine.run(&[name, "--help"]).ok()).collect();
    let examples: Vec<_> = help
        .lines()
        .chain(pages.lines())
        .filter_map(|line| line.strip_prefix("  callgate ")?.split("   ").next())
        .collect();
    assert!(examples.len() > 20);
    for example in examples {
        let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
        let own = words.iter().map(String::as_str).take_while(|word| *word != "--");
        // An unknown word before it is an error, and nothing is run.
        machine.run(&own.chain(["--help"]).collect::<Vec<_>>()).ok();
    }
    assert!(["bash", "zsh", "fish"].iter().all(|shell| machine.run(&["completions", shell]).ok().contains("rollback")));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let machine = Machine::new();
    machine.hook(&machine.payload("ls"));
    let stream = case_file("streams/claude.jsonl").display().to_string();
    for words in [
        &["check", "ls"][..],
        &["ledger", "show"],
        &["report", &stream],
        &["report", "--json", "--calls", "--texts", "--turns", &stream],
        &["policy", "schema"],
        &["policy", "replay"],
        &["module", "list"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(machine.command(words).stdout(writer).spawn().unwrap());
        // A process that another test is starting can hold the other end for a moment.
        assert!(ran.err.is_empty() && [0, 141].contains(&ran.code), "{words:?}: {ran:?}");
    }
}
