//! The team server on the state folder, with one runner. tests/external has its whole suite, on both stores.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::Value;

use crate::support::{Machine, eventually, reason, said};

pub(crate) struct Serving(pub(crate) Child);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_runner_asks_an_approver_decides_and_the_ledger_arrives() {
    let (server, runner) = (Machine::new(), Machine::new());
    let [asker, approver] = ["runner", "approver"].map(|role| server.run(&["token", "add", role, "--role", role]).ok());
    let policy = server.write("fleet.toml", "extends = ['balanced']\napprovals.mode = 'queue'");
    let mut serving = Serving(server.start(&["serve", "--listen", "127.0.0.1:0", "--policy", &policy], ""));
    let ready = BufReader::new(serving.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let url = ready.rsplit(' ').next().unwrap();
    let get = |path: &str, token: &str| {
        let (mut stream, mut response) =
            (TcpStream::connect(url.trim_start_matches("http://").trim_end_matches('/')).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\nAuthorization: Bearer {}\r\n\r\n", token.trim()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].to_owned(), serde_json::from_str::<Value>(response.split_once("\r\n\r\n").unwrap().1).unwrap())
    };
    assert_eq!([get("/healthz", "").0, get("/v1/approvals", "").0, get("/v1/ledger", &asker).0], ["200", "401", "403"]);

    runner.run(&["connect", url, "--token-file", &runner.write("token", &asker)]).ok();
    let push = || runner.hook(&runner.payload("git push"));
    assert!(reason(&push()).contains("held this call"));
    let id = get("/v1/approvals", &approver).1[0]["id"].as_str().unwrap().to_owned();
    runner.run(&["approvals", "approve", &id]).fails_with("the role runner may not");
    server.run(&["approvals", "approve", &id, "--server", url, "--token-file", &server.write("token", &approver)]).ok();
    assert_eq!([said(&push()), said(&push())], ["allow", "deny"]);
    eventually(|| (get("/v1/ledger?q=git+push", &approver).1.as_array()?.len() == 4).then_some(()));
    drop(serving);
    assert!(reason(&push()).contains("the server is unavailable"));
}
