//! Which variant of `Error` each failure gives, and what is in it.

use std::error::Error as _;
use std::fmt::Debug;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::thread;

use callgate::progress::Options;
use callgate::runner::{build_state, merge_policies};
use callgate::{Answer, Call, Error, Extent, ServerFailure};
use serde_json::{from_value, json};

use crate::released::{fixture, gate, shell};
use crate::support::Machine;

#[track_caller]
fn assert_input(result: Result<impl Debug, Error>) {
    assert!(matches!(result, Err(Error::Input(_))), "{result:?}");
}

#[track_caller]
fn assert_module(result: Result<impl Debug, Error>, expected: &str) {
    let error = result.unwrap_err();
    let shown = error.to_string();
    let Error::Module { name, message, .. } = error else { panic!("{error:?}") };
    let [name, message]: [String; 2] = [name, message];
    assert_eq!(name, expected);
    assert_eq!(shown, format!("module `{name}`: {message}"));
}

#[track_caller]
fn assert_file(result: Result<impl Debug, Error>, expected: &str) {
    let error = result.unwrap_err();
    let shown = error.to_string();
    let Error::File { path, cause, .. } = error else { panic!("{error:?}") };
    let (path, cause): (PathBuf, io::Error) = (path, cause);
    assert_eq!(path.to_str(), Some(expected));
    assert_eq!(shown, format!("{expected}: {cause}"));
}

#[test]
fn a_caller_can_make_two_variants() {
    let input: fn(String) -> Error = Error::Input;
    let engine: fn(String) -> Error = Error::Engine;
    assert_eq!(input("why".into()).to_string(), "why");
    assert_eq!(engine("why".into()).to_string(), "the policy engine stopped: why");
    assert!(input("why".into()).source().is_none());
}

#[test]
fn a_fault_in_a_policy_names_its_place() {
    let machine = Machine::new();
    let error = machine.builder().policy_text("own", "\ndefault = 'maybe'").build().unwrap_err();
    let shown = error.to_string();
    let Error::Policy { file, line, message, .. } = error else { panic!("{error:?}") };
    let [file, message]: [String; 2] = [file, message];
    assert_eq!(file, "own");
    assert_eq!(line, 2_u32);
    assert_eq!(shown, format!("own:2: {message}"));

    let error = machine.builder().policy("no-such-preset").build().unwrap_err();
    assert!(matches!(error, Error::Policy { line: 0, .. }), "{error:?}");
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    let machine = Machine::new();
    let missing = machine.path("missing/file.toml");
    assert_file(machine.builder().policy(&missing).build(), &missing);

    let gate = machine.builder().prices(&missing).build().unwrap();
    assert_file(gate.reducer(&Options::default()), &missing);

    let beneath_a_file = machine.write("plain", "") + "/state.json";
    let turn = build_state(&gate, &json!({}), &json!([]), false).unwrap();
    assert_file(turn.save(&beneath_a_file), &beneath_a_file);
}

#[test]
fn a_bad_call_is_bad_input() {
    let machine = Machine::new();
    assert_input(Call::from_json(b"not JSON"));
    assert_input(Call::from_json(b"{}"));
    assert_input(gate(&machine).explain(&Call::new("Bash", " ".repeat((32 << 20) + 1))));
}

#[test]
fn a_bad_answer_is_bad_input() {
    let machine = Machine::new();
    let gate = gate(&machine);
    assert_input("yes".parse::<Answer>());
    assert_input(gate.answer("0123456789", Answer::Deny, "ada", None));
    assert_input(gate.answer("not an id", Answer::Deny, "ada", None));

    let id = gate.submit(&shell("git push")).request.unwrap();
    gate.answer(&id, Answer::Skip, "ada", None).unwrap();
    assert_input(gate.answer(&id, Answer::Approve(Extent::Once), "ada", None));

    let unreadable = gate.submit(&shell("$PROGRAM")).request.unwrap();
    assert_input(gate.answer(&unreadable, Answer::Approve(Extent::Lease), "ada", None));
}

#[test]
fn a_bad_document_is_bad_input() {
    let machine = Machine::new();
    let gate = gate(&machine);
    assert_input(gate.reducer(&from_value(json!({"prices": "{"})).unwrap()));
    assert_input(gate.reducer(&from_value(json!({"approval": "{"})).unwrap()));
    assert_input(gate.resume(&Options::default(), b"not a snapshot"));
    assert_input(merge_policies(&gate, &json!(1), false));
    assert_input(build_state(&gate, &json!({}), &json!(1), false));
}

#[test]
fn a_limit_of_the_sandbox_stops_the_engine() {
    let machine = Machine::new();
    let policy = "[[rule]]\nverdict = 'deny'\ntool = 't'\nargs.x.regex = '(a|b){400}c'";
    let gate = machine.builder().policy_text("own", policy).build().unwrap();
    let result = gate.explain(&Call::new("t", json!({"x": "a".repeat(20_000_000)})));
    assert!(matches!(result, Err(Error::Engine(_))), "{result:?}");
}

#[test]
fn a_refused_change_of_modules_names_the_module() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let wasm = fixture("rule.wasm");
    assert_module(gate.add_module("scan", b"not WebAssembly", None), "scan");
    assert_module(gate.add_module("scan", &wasm, Some(b"not a signature")), "scan");
    assert_module(gate.add_module("a/b", &wasm, None), "a/b");
    assert_module(gate.rollback_module("absent"), "absent");
    assert_module(gate.remove_module("absent"), "absent");
    assert_module(machine.builder().policy_text("own", "modules.required = ['scan']").build(), "scan");
}

/// Starts a stand-in for a team server, which gives every request this status and no body. Gives its URL.
fn server_that_says(status: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let reply = format!("HTTP/1.1 {status} X\r\nretry-after: 0\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut head = BufReader::new(&stream).lines().map_while(Result::ok);
            if head.any(|line| line.is_empty()) {
                stream.write_all(reply.as_bytes()).unwrap();
            }
        }
    });
    url
}

#[test]
fn a_server_fails_in_one_of_four_ways() {
    for (sent, expected_failure, expected_status, words) in [
        (403, ServerFailure::Rejected, Some(403_u16), "rejected the request"),
        (429, ServerFailure::Shed, Some(429), "shed the request"),
        (503, ServerFailure::Unavailable, Some(503), "is unavailable"),
        (200, ServerFailure::BadResponse, None, "gave a bad response"),
    ] {
        let machine = Machine::new();
        let gate = gate(&machine);
        let settings = json!({"version": 1, "url": server_that_says(sent), "token_file": machine.write("token", "t")});
        machine.write("state/server.json", settings.to_string());

        let error = gate.requests().unwrap_err();
        let shown = error.to_string();
        let Error::Server { failure, status, detail, .. } = error else { panic!("{error:?}") };
        let detail: String = detail;
        assert_eq!(failure, expected_failure);
        assert_eq!(status, expected_status);
        assert_eq!(failure.to_string(), words);
        assert_eq!(shown, format!("the server {words}: {detail}"));
    }
}
