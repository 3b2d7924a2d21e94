//! Installing where an agent keeps its hooks in a plug-in, in a TOML list, or at the top of a JSON file.

use serde_json::{Value, json};

use crate::support::{BINARY, Machine};

const USER_FILES: [(&str, &str); 6] = [
    ("opencode", "home/.config/opencode/plugins/callgate.js"),
    ("qwen", "home/.qwen/settings.json"),
    ("kimi", "home/.kimi-code/config.toml"),
    ("droid", "home/.factory/hooks.json"),
    ("pi", "home/.pi/agent/extensions/callgate.js"),
    ("cline", "home/.cline/plugins/callgate.js"),
];
const KIMIS: &str = "home/.kimi-code/config.toml";
const PLUG_IN: &str = "home/.pi/agent/extensions/callgate.js";

fn install(machine: &Machine, agent: &str) -> Value {
    machine.run(&["install", agent, "--user", "--json"]).json()
}

fn uninstall(machine: &Machine, agent: &str) {
    machine.run(&["uninstall", agent, "--user"]).ok();
}

#[test]
fn each_hook_passes_the_doctor_and_leaves_nothing_behind() {
    for (agent, file) in USER_FILES {
        let machine = Machine::new();
        let before = machine.snapshot(&["home", "project"]);
        assert_eq!(install(&machine, agent)["file"], machine.path(file));
        assert_eq!(install(&machine, agent)["changed"], false, "{agent}");
        assert!(machine.run(&["doctor"]).ok().contains("the hook denied a sample call"), "{agent}");
        assert_eq!(machine.ledger(&[])[0]["agent"], agent);
        uninstall(&machine, agent);
        machine.run(&["run", "--agent", agent, "--", "grep", "-q", "runs-in", &machine.path(file)]).ok();
        assert_eq!(machine.snapshot(&["home", "project"]), before, "{agent}");
    }
}

#[test]
fn what_an_agent_lacks_is_named() {
    let machine = Machine::new();
    machine.run(&["install", "kimi"]).fails_with("kimi loads no hook from a project. Add --user");
    machine.run(&["install", "pi", "--admin", "--dry-run"]).fails_with("pi has no managed hook");
}

#[test]
fn a_toml_list_keeps_the_rest_of_its_file() {
    for text in [
        "# Mine.\ndefault_model = 'k2'\n\n[providers.a]\ntype = 'kimi' # Why.\n",
        "\u{feff}[[hooks]]\r\nevent = 'Stop'\r\ncommand = 'say done'\r\n\r\n[z]\r\na = 1\r\n",
        "hooks = [{ event = 'Stop', command = 'say done' }]\n",
    ] {
        let machine = Machine::new();
        machine.write(KIMIS, text);
        install(&machine, "kimi");
        machine.run(&["doctor"]).ok();
        // After an edit, the file cannot simply be put back.
        machine.append(KIMIS, if text.contains('\r') { "# Later.\r\n" } else { "# Later.\n" });
        uninstall(&machine, "kimi");
        let words = |text: &str| text.replace([' ', '\n'], "");
        assert_eq!(words(&machine.read(KIMIS)).replace("#Later.\r", "").replace("#Later.", ""), words(text));
    }
}

#[test]
fn a_file_that_cannot_take_the_hook_is_left_alone() {
    for (agent, file, text, cause) in [
        ("kimi", KIMIS, "a = 1\nb = 'cut", "line 2 is not valid TOML"),
        ("kimi", KIMIS, "[hooks]\na = 1\n", "its `hooks` is not a list"),
        ("droid", "home/.factory/hooks.json", r#"{"PreToolUse": 1}"#, "its `PreToolUse` is not a list"),
        ("pi", PLUG_IN, "export default function mine() {}\n", "it is not a plug-in as `callgate install` writes it"),
    ] {
        let machine = Machine::new();
        machine.write(file, text);
        machine.run(&["install", agent, "--user"]).fails_with(cause);
        machine.run(&["run", "--agent", agent, "--", "grep", "-q", "runs-in", &machine.path(file)]).ok();
        assert_eq!(machine.read(file), text);
    }
}

#[test]
fn a_plug_in_may_be_saved_again_but_not_changed() {
    let machine = Machine::new();
    install(&machine, "pi");
    let written = machine.read(PLUG_IN);
    machine.write(PLUG_IN, format!("\u{feff}{}\r\n", written.replace('\n', "\r\n")));
    machine.run(&["doctor"]).ok();

    machine.write(PLUG_IN, &written[..written.len() - 10]);
    let checked = machine.run(&["doctor"]);
    assert!(checked.code == 1 && checked.out.contains("it was changed"), "{checked:?}");
    assert_eq!(install(&machine, "pi")["changed"], true);
    assert_eq!(machine.read(PLUG_IN), written);
}

#[test]
fn a_run_shares_the_users_plug_in() {
    let machine = Machine::new();
    install(&machine, "pi");
    let written = machine.read(PLUG_IN);
    let during = machine.run(&["run", "--agent", "pi", "--", "cat", &machine.path(PLUG_IN)]).ok();
    assert!(during.contains(r#""--entry","user""#) && during.contains(r#""--entry","run""#), "{during}");
    assert_eq!(machine.read(PLUG_IN), written);

    machine.run(&["run", "--agent", "pi", "--", BINARY, "uninstall", "pi", "--user"]).ok();
    assert!(!machine.root.join(PLUG_IN).exists());
}

#[test]
fn a_policys_name_stays_text_in_a_plug_in() {
    let machine = Machine::new();
    let policy = machine.write("it's \"odd\"\n];x.toml", "default = 'allow'");
    machine.run(&["install", "pi", "--user", "--policy", &policy]).ok();
    assert!(machine.read(PLUG_IN).contains(&json!(policy).to_string()));
    machine.run(&["doctor"]).ok();
}

#[test]
fn droids_hook_goes_where_it_hides_none_of_the_users() {
    let lists = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "audit"}]}]});
    for (file, value) in
        [("home/.factory/settings.json", json!({"hooks": lists})), ("home/.factory/hooks/hooks.json", lists.clone())]
    {
        let machine = Machine::new();
        machine.write(file, value.to_string());
        assert_eq!(install(&machine, "droid")["file"], machine.path(file));
        machine.run(&["doctor"]).ok();
        uninstall(&machine, "droid");
        assert_eq!(machine.read(file), value.to_string());

        install(&machine, "droid");
        machine.write("home/.factory/hooks.json", lists.to_string());
        assert_eq!(machine.run(&["doctor"]).code, 1, "{file} is hidden now");
    }
}

#[test]
fn a_hook_that_has_lost_its_exit_code_is_a_problem() {
    let or_block = " || { [ $? = 2 ] || echo callgate failed, so this call is blocked. >&2; exit 2; }";
    for (agent, file) in USER_FILES.into_iter().filter(|(_, file)| !file.ends_with(".js")) {
        let machine = Machine::new();
        install(&machine, agent);
        machine.write(file, machine.read(file).replace(or_block, ""));
        let checked = machine.run(&["doctor"]);
        assert!(checked.code == 1 && checked.out.contains("a crash would let the call run"), "{checked:?}");
    }
}
