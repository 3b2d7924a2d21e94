//! Servers that log, stall or linger.

use std::fs::File;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Session, call};
use crate::support::{Machine, eventually};

/// Longer than the proxy waits for a sound answer after a broken one.
const A_WHILE: Duration = Duration::from_secs(3);

fn answer(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": {}})
}

fn large_call(id: u32, bytes: usize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "ping", "params": {"text": "x".repeat(bytes)}})
}

#[test]
fn what_a_server_logs_fails_no_call() {
    let mut session = Session::new("");
    session.client.send(call(1, "ok"));
    session.server.next();
    for line in [
        "Working…",
        "[INFO] started",
        "{",
        "{'id': 1}",
        r#"{"id":1}"#,
        r#"{"level":30,"id":1,"msg":"started"}"#,
        r#"{"id":1,"name":"cut sho"#,
        r#"got {"jsonrpc":"2.0","id":1,"result":"#,
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/ca"#,
        r#"{"jsonrpc":"2.0","id":7,"resu"#,
    ] {
        session.server.send(line);
    }
    sleep(A_WHILE);
    session.server.send(answer(1));
    assert_eq!(session.client.next(), answer(1));
}

#[test]
fn a_broken_answer_fails_only_its_own_call() {
    let mut session = Session::new("");
    for id in [1, 2] {
        session.client.send(call(id, "ok"));
        session.server.next();
    }
    session.server.send(r#"{"result":{"score":NaN},"jsonrpc":"2.0","id":2}"#);
    sleep(A_WHILE);
    session.server.send(answer(1));
    assert_eq!(session.client.next(), answer(1));
    let error = session.client.next();
    assert_eq!((&error["id"], &error["error"]["code"]), (&json!(2), &json!(-32603)));
}

#[test]
fn a_server_that_does_not_read_holds_up_nothing_else() {
    let mut session = Session::new("");
    session.client.send(large_call(1, 1 << 20));
    session.client.send(call(2, "ok"));
    session.client.send(call(3, "ok"));
    let cancellation = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}});
    session.client.send(&cancellation);
    session.client.send(call(4, "wipe"));
    assert_eq!(session.client.next()["id"], 4);

    assert_eq!(session.server.next(), large_call(1, 1 << 20));
    assert_eq!(session.server.next(), call(3, "ok"));
    assert_eq!(session.server.next(), cancellation);
    session.is_quiet();
}

#[test]
fn only_so_much_waits_for_a_server_and_the_proxy_still_ends() {
    let Session { machine: _machine, mut proxy, mut client, server: _server } = Session::new("");
    for id in 1..=3 {
        client.send(large_call(id, 22 << 20));
    }
    let error = client.next();
    assert_eq!((&error["id"], &error["error"]["message"]), (&json!(3), &json!("callgate: the server no longer reads")));
    signal(&proxy, "TERM");
    assert_eq!([&client.next()["id"], &client.next()["id"]], [1, 2]);
    assert!(proxy.wait().unwrap().success());
}

fn signal(process: &Child, name: &str) {
    let script = format!("kill -s {name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[test]
fn a_server_behind_a_shell_ends_with_the_proxy() {
    let machine = Machine::new();
    let script = "sh -c 'trap \"\" TERM; echo started >&2; sleep 600'; true";
    let proxies = [None, Some("TERM"), Some("KILL")].map(|ending| {
        let mut proxy = machine.command(&["mcp", "--name", "s", "--", "sh", "-c", script]).spawn().unwrap();
        let mut started = [0; 8];
        std::io::Read::read_exact(proxy.stderr.as_mut().unwrap(), &mut started).unwrap();
        assert_eq!(&started, b"started\n");
        if let Some(name) = ending {
            signal(&proxy, name);
        }
        // Stderr reaches its end only when every process that shares it is gone.
        std::thread::spawn(|| proxy.wait_with_output().unwrap())
    });
    for proxy in proxies {
        eventually(|| proxy.is_finished().then_some(()));
    }
}

#[test]
fn a_call_is_recorded_although_its_server_ends_at_once() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'allow'");
    machine.hook(&machine.payload("ls"));
    let lock = File::open(machine.root.join("state/ledger/lock")).unwrap();
    lock.lock().unwrap();
    let ran = machine.root.join("ran");
    let server = format!("read -r line; touch {}", ran.display());
    let mut proxy = machine.start(&["mcp", "--name", "s", "--", "sh", "-c", &server], format!("{}\n", call(1, "ok")));
    eventually(|| ran.exists().then_some(()));
    // Time for the proxy to see that its server has ended.
    sleep(Duration::from_millis(300));
    drop(lock);
    proxy.wait().unwrap();
    assert_eq!(machine.ledger(&["--agent", "mcp"]).len(), 1);
}
