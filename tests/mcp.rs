//! The MCP proxy over stdio. The test plays the client, and through two pipes the server too.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command};

use serde_json::{Value, json};

use crate::support::{Machine, eventually};

mod held;
mod servers;

const POLICY: &str = "default = 'ask'\nrule = [{ verdict = 'allow', mcp = 's/*', read_only = true }, { verdict = 'allow', mcp = 's/ok' }, { verdict = 'deny', mcp = 's/wipe' }]";

struct End<W, R>(W, BufReader<R>);

impl<W: Write, R: std::io::Read> End<W, R> {
    fn send(&mut self, message: impl ToString) {
        writeln!(self.0, "{}", message.to_string()).unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }
}

struct Session {
    machine: Machine,
    proxy: Child,
    client: End<ChildStdin, ChildStdout>,
    server: End<File, File>,
}

impl Session {
    fn new(settings: &str) -> Self {
        let machine = Machine::new();
        machine.write("state/policy.toml", format!("{POLICY}\n{settings}"));
        let [up, down] = ["up", "down"].map(|name| machine.path(name));
        assert!(Command::new("mkfifo").args([&up, &down]).status().unwrap().success());
        let script = format!("exec 3<&0; cat <&3 > {up} & exec cat {down}");
        let mut proxy = machine.command(&["mcp", "--name", "s", "--", "sh", "-c", &script]).spawn().unwrap();
        let client = End(proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()));
        let server = End(File::options().write(true).open(down).unwrap(), BufReader::new(File::open(up).unwrap()));
        Self { machine, proxy, client, server }
    }

    /// Shows that nothing else is on its way to either side.
    #[track_caller]
    fn is_quiet(&mut self) {
        self.client.send(json!({"jsonrpc": "2.0", "id": "quiet", "method": "ping"}));
        assert_eq!(self.server.next()["id"], "quiet");
        self.server.send(json!({"jsonrpc": "2.0", "id": "quiet", "result": {}}));
        assert_eq!(self.client.next()["id"], "quiet");
    }
}

fn call(id: u32, name: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": {"n": 1}}})
}

#[test]
fn messages_are_relayed_raw_and_calls_are_gated() {
    let mut session = Session::new("");
    let request = r#"{"id":1, "method":"tools/list","extra":12345678901234567890123,"jsonrpc":"2.0"}"#;
    let tools =
        r#"{"id":1,"result":{"tools":[{"name":"look","annotations":{"readOnlyHint":true}},{"name":"post"}]}, "x":1.0}"#;
    session.client.send(format!("\u{feff}{request}\r\n"));
    assert_eq!(session.server.line(), request);
    session.server.send(tools);
    assert_eq!(session.client.line(), tools);
    session.client.send(call(2, "look"));
    assert_eq!(session.server.next(), call(2, "look"));
    session.client.send(call(3, "wipe"));
    assert_eq!(session.client.next()["result"]["isError"], true);
    session.client.send(call(4, "post"));
    assert!(session.client.next()["result"]["content"][0]["text"].as_str().unwrap().contains("approvals approve"));
    session.machine.answer(&["approve"]);
    session.client.send(call(5, "post"));
    assert_eq!(session.server.next(), call(5, "post"));
    session.is_quiet();
}

#[test]
fn nothing_is_forwarded_unread() {
    let mut session = Session::new("");
    let wipe = call(1, "wipe").to_string();
    for line in [
        format!("[{wipe}]"),
        wipe[..30].into(),
        wipe.replace("\"id\":1,", ""),
        wipe.replace("\"name\":\"wipe\"", "\"name\":\"wipe\",\"name\":\"ok\""),
        wipe.replace("\"name\":\"wipe\"", "\"name\":\"ok\",\"Name\":\"wipe\""),
        wipe.replace("\"method\"", "\"result\":1,\"Method\""),
        wipe.replace("wipe", "ok").replace("{\"n\":1}", "{\"n\":1,\"n\":2}"),
        "x".repeat((32 << 20) + 9),
    ] {
        session.client.send(&line);
        assert!(session.client.next()["error"]["code"].is_i64(), "{line:.200}");
    }
    session.client.send(format!("{{\"method\":\"note\",\"x\":\r{wipe}\r}}"));
    assert!(!session.server.line().contains('\r'));
    session.is_quiet();
}

#[test]
fn a_held_call_blocks_no_other_and_can_be_cancelled() {
    let mut session = Session::new("approvals.mode = 'wait'");
    session.client.send(call(1, "post"));
    eventually(|| session.machine.pending().pop());
    session.is_quiet();
    session.client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(session.server.next()["method"], "notifications/cancelled");
    eventually(|| session.machine.ledger(&[]).pop());
    session.client.send(call(2, "post"));
    session.machine.answer(&["approve"]);
    assert_eq!(session.server.next(), call(2, "post"));
    session.is_quiet();
}

#[test]
fn a_client_that_can_is_asked_by_elicitation() {
    let mut session = Session::new("");
    session.client.send(
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}),
    );
    session.server.next();
    for (id, action, refusal) in
        [(1, "accept", None), (2, "decline", Some("Denied by")), (3, "cancel", Some("approvals approve"))]
    {
        session.client.send(call(id, "post"));
        let question = session.client.next();
        assert!(
            question["method"] == "elicitation/create"
                && question["params"]["message"].as_str().unwrap().contains("n: 1"),
            "{question}"
        );
        session.client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}}));
        match refusal {
            None => assert_eq!(session.server.next(), call(id, "post")),
            Some(text) => {
                assert!(session.client.next()["result"]["content"][0]["text"].as_str().unwrap().contains(text))
            }
        }
    }
    session.is_quiet();
}

#[test]
fn an_ask_that_names_approvers_is_never_elicited() {
    let mut session = Session::new("");
    let rule = "rule = { verdict = 'ask', mcp = 's/post', approvers = 'ann' }";
    session.machine.write("project/.callgate/policy.toml", rule);
    session.client.send(
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}),
    );
    session.server.next();
    // The proxy looks at the policy files again after a second.
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    session.client.send(call(1, "post"));
    let reply = session.client.next();
    assert!(reply["result"]["content"][0]["text"].as_str().unwrap().contains("Only ann "), "{reply}");
    assert_eq!(session.machine.pending()[0]["approvers"][0]["names"], json!(["ann"]));
    session.is_quiet();
}

#[test]
fn in_the_new_era_an_answer_is_bound_to_its_call_and_used_once() {
    let mut session = Session::new("");
    let modern = |id, name, state: &Value, responses: Value| {
        let mut call = call(id, name);
        call["params"]["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}});
        if !state.is_null() {
            (call["params"]["requestState"], call["params"]["inputResponses"]) = (state.clone(), responses);
        }
        call
    };
    let accept = || json!({"callgate": {"action": "accept"}});
    let asked = |session: &mut Session, request: Value| {
        session.client.send(request);
        let result = session.client.next()["result"].clone();
        assert_eq!(
            (&result["resultType"], &result["inputRequests"]["callgate"]["method"]),
            (&json!("input_required"), &json!("elicitation/create"))
        );
        result["requestState"].clone()
    };
    let state = asked(&mut session, modern(1, "post", &Value::Null, accept()));
    asked(&mut session, modern(2, "other", &state, accept()));
    asked(&mut session, modern(3, "post", &json!("callgate-forged"), accept()));
    session.client.send(modern(4, "post", &state, accept()));
    assert_eq!(session.server.next(), modern(4, "post", &Value::Null, accept()));
    asked(&mut session, modern(5, "post", &state, accept()));

    // The server's own question does not make the gate ask again.
    session
        .server
        .send(json!({"jsonrpc": "2.0", "id": 4, "result": {"resultType": "input_required", "requestState": "theirs"}}));
    let retry = modern(6, "post", &session.client.next()["result"]["requestState"], json!({"q": 1}));
    session.client.send(&retry);
    assert_eq!(session.server.next(), retry);
    session.client.send(modern(7, "wipe", &Value::Null, accept()));
    assert_eq!(session.client.next()["result"]["resultType"], "complete");
}

#[test]
fn a_hook_and_the_proxy_spend_one_grant() {
    let mut session = Session::new("approvals.mode = 'queue'");
    let mut payload = session.machine.payload("");
    (payload["tool_name"], payload["tool_input"]) = (json!("mcp__s__post"), json!({"n": 1}));
    session.machine.hook(&payload);
    session.machine.answer(&["approve"]);
    session.machine.hook(&payload);
    session.client.send(call(1, "post"));
    assert_eq!(session.server.next(), call(1, "post"));
    session.client.send(call(2, "post"));
    assert_eq!(session.client.next()["result"]["isError"], true);
}

#[test]
fn a_babbling_or_dead_server_gives_errors() {
    let Session { machine: _machine, mut proxy, mut client, mut server } = Session::new("");
    client.send(call(1, "ok"));
    server.next();
    server.send("{\"id\":1,\"resu");
    assert_eq!(client.next()["error"]["message"], "callgate: the server's answer was malformed");
    client.send(call(2, "ok"));
    server.next();
    drop(server);
    assert_eq!(client.next()["id"], 2);
    assert_eq!(proxy.wait().unwrap().code(), Some(1));
}

fn file_call(name: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

#[test]
fn a_dialog_says_that_a_file_is_replaced_and_does_not_show_it() {
    let mut session = Session::new("");
    let file = session.machine.write("project/notes", "present");
    session.client.send(
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}),
    );
    session.client.send(file_call("write_file", json!({"path": "notes", "content": "new"})));
    let message = session.client.next()["params"]["message"].to_string();
    assert!(message.contains(&format!("This replaces {file} (7 bytes)")) && !message.contains("present"), "{message}");
}

#[test]
fn a_relative_path_starts_from_the_folders_of_the_server() {
    let machine = Machine::new();
    machine.write("home/my notes/a", "");
    let home = machine.path("home");
    let roots = json!({"jsonrpc": "2.0", "id": 0, "result": {"roots": [{"uri": format!("file://{home}/my%20notes")}]}});
    let verdict = |arguments: &[&str], before: &Value, path: &str| {
        let call = file_call("read_text_file", json!({"path": path}));
        let command = [&["mcp", "--name", "s", "--", "sh", "-c", "cat > /dev/null", "sh"], arguments].concat();
        let mut proxy = machine.command(&command).spawn().unwrap();
        let entries = machine.ledger(&[]).len();
        write!(proxy.stdin.as_mut().unwrap(), "{before}\n{call}\n").unwrap();
        let entry = eventually(|| machine.ledger(&[]).get(entries).cloned());
        proxy.kill().and_then(|()| proxy.wait()).unwrap();
        entry["verdict"].clone()
    };
    let nothing = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    for arguments in [&["~"][..], &["../home"], &[".", "--root=~"], &["npx server-filesystem \"$HOME\" ."]] {
        assert_eq!(verdict(arguments, &nothing, ".config/gh/hosts.yml"), "deny", "{arguments:?}");
    }
    assert_eq!(verdict(&["server-filesystem", ".", "~"], &nothing, ".config/gh/hosts.yml"), "pass");
    assert_eq!(verdict(&["server-filesystem", ".", "~/my notes"], &nothing, "../.config/gh/hosts.yml"), "deny");
    assert_eq!(verdict(&[], &nothing, "../.config/gh/hosts.yml"), "pass");
    assert_eq!(verdict(&[], &roots, "../.config/gh/hosts.yml"), "deny");
}
