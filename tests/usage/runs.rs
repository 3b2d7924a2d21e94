//! `callgate run` finds the sessions of an agent whose hook never fired.

use std::fs;

use super::recorded::{database, folder_of, lay_out_changed};
use crate::support::Machine;

/// The recorded times in milliseconds begin so. No test is run before the one, or after the other.
const RECORDED: &str = "17987";
const PAST: &str = "15987";
const FUTURE: &str = "47987";

/// The exit code of a run in which the agent writes its recorded sessions.
fn exit_code(agent: &str, era: &str, project: &str, options: &[&str]) -> i32 {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = ['balanced']\nbudget.session_tokens.deny = 100");
    let project = machine.path(project);
    if agent == "opencode" {
        let change = format!(
            "UPDATE session SET directory = '{project}', time_updated = {FUTURE}00000000, time_created = 0;
             UPDATE message SET time_created = replace(time_created, '{RECORDED}', '{era}')"
        );
        database(&machine, &["version-1"]).execute_batch(&change).unwrap();
    } else {
        let ts = |era| format!("\"ts\": {era}");
        lay_out_changed(&machine, agent, |text| {
            text.replace("/home/dev/project", &project).replace(&ts(RECORDED), &ts(era))
        });
    }
    let folder = machine.path(folder_of(agent));
    let recorded = machine.path("recorded");
    fs::rename(&folder, &recorded).unwrap();
    let script = format!("sleep 0.05; cp -R {recorded} {folder}");
    machine.run(&[&["run", "--agent", agent], options, &["--", "sh", "-c", &script]].concat()).code
}

#[test]
fn calls_in_the_workspace_show_that_a_run_was_ungated() {
    for agent in ["cline", "droid", "kimi", "opencode", "pi", "qwen"] {
        assert_eq!(exit_code(agent, FUTURE, "project", &[]), 78, "{agent}");
        assert_eq!(exit_code(agent, FUTURE, "elsewhere", &["--fail-on", "budget"]), 0, "{agent}");
    }
}

#[test]
fn the_old_calls_of_a_resumed_session_do_not_and_its_budget_is_checked() {
    for agent in ["cline", "opencode"] {
        assert_eq!(exit_code(agent, PAST, "project", &["--fail-on", "budget"]), 79, "{agent}");
    }
}
