//! Budgets and the ledger follow transcripts that do not simply grow. Budgets stop where those cannot be read.

use std::fs;
use std::io::{BufRead, BufReader};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::recorded::{DATABASE, database, edit, file_of, lay_out};
use super::{budgeted, call, lines};
use crate::server::Serving;
use crate::support::{Machine, eventually, reason, said};

const AMPLE: &str = "session_tokens = { deny = 1_000_000 }";

/// What the budget was told at a call.
fn activity(machine: &Machine, transcript: &str) -> Value {
    call(machine, transcript);
    machine.ledger(&[]).pop().unwrap()["activity"].take()
}

fn tokens(machine: &Machine, transcript: &str) -> u64 {
    let activity = activity(machine, transcript);
    assert!(activity["unmeasured"].is_null(), "{activity}");
    activity["session"]["tokens"].as_u64().unwrap()
}

fn assert_asks(machine: &Machine, transcript: &str, cause: &str) {
    let reply = call(machine, transcript);
    assert!(said(&reply) == "ask" && reason(&reply).contains(cause), "{cause}: {reply}");
}

/// Makes the machine's one session older than the time that an agent has to write its transcript.
fn age_session(machine: &Machine) {
    let files = fs::read_dir(machine.path("state/spend")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")) {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(&file, text.replacen("\"began\":\"2", "\"began\":\"1", 1)).unwrap();
    }
}

fn session_where(connection: &Connection, condition: &str) -> String {
    let query = format!("SELECT id FROM session WHERE {condition} ORDER BY time_created");
    connection.query_row(&query, [], |row| row.get(0)).unwrap()
}

/// Writes an answer of version 1. Those with higher numbers are later.
fn answer(connection: &Connection, session: &str, number: i64, input: u64) {
    let data = json!({"role": "assistant", "modelID": "gpt-4.1", "tokens": {"input": input, "output": 0}}).to_string();
    let id = format!("new-{number}");
    connection.execute("DELETE FROM message WHERE id = ?", [&id]).unwrap();
    let time = 1_800_000_000_000 + number;
    connection.execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", (id, session, time, data)).unwrap();
}

#[test]
fn a_budget_has_the_sub_agents_of_a_session_and_none_of_a_forks_copies() {
    for (agent, parts, wanted, open_todos) in [
        ("cline", ["t0d8p/", "t0d8p.messages"], 7_238, 0),
        ("droid", ["537cd9cf", ".jsonl"], 4_210, 0),
        ("droid", ["77f01298", ".jsonl"], 1_151, 0),
        ("kimi", ["session_267366ca", "main/wire"], 8_436, 1),
        ("kimi", ["session_2ba3eab4", "main/wire"], 1_151, 1),
        ("pi", ["01a2cdf4", ".jsonl"], 4_210, 0),
        ("pi", ["01a2cdf6", ".jsonl"], 1_151, 0),
        ("qwen", ["07d41858", "chats/"], 8_436, 1),
        ("qwen", ["0cc31d95", "chats/"], 1_151, 1),
    ] {
        let machine = budgeted(AMPLE);
        lay_out(&machine, agent);
        let activity = activity(&machine, &file_of(&machine, agent, &parts));
        let facts = json!([activity["session"]["tokens"], activity["open_todos"], activity["unmeasured"]]);
        assert_eq!(facts, json!([wanted, open_todos, null]), "{agent} {parts:?}");
    }
}

#[test]
fn droids_total_is_followed_through_changes_of_the_same_size_and_of_the_model() {
    let machine = budgeted(AMPLE);
    lay_out(&machine, "droid");
    let transcript = file_of(&machine, "droid", &["537cd9cf", ".jsonl"]);
    let settings = file_of(&machine, "droid", &["537cd9cf", ".settings"]);
    for (model, input) in [("gpt-4.1", 2_000), ("gpt-4.1", 3_000), ("gpt-5.5", 4_000), ("gpt-4.1", 5_000)] {
        edit(&settings, |json| {
            json["model"] = model.into();
            json["tokenUsage"]["inputTokens"] = input.into();
        });
        assert_eq!(tokens(&machine, &transcript), input + 1_400);
    }
    edit(&settings, |json| json["tokenUsage"]["outputTokens"] = "many".into());
    assert_asks(&machine, &transcript, "could not be counted");
    fs::write(&settings, "{\n\"model\":").unwrap();
    assert_asks(&machine, &transcript, "settings.json cannot be read: it is empty, damaged or cut short");
}

#[test]
fn droid_has_some_time_to_write_its_first_counts() {
    let machine = budgeted(AMPLE);
    lay_out(&machine, "droid");
    fs::remove_file(file_of(&machine, "droid", &["537cd9cf", ".settings"])).unwrap();
    let transcript = file_of(&machine, "droid", &["537cd9cf"]);
    for _ in 0..4 {
        assert_eq!(tokens(&machine, &transcript), 0);
    }
    age_session(&machine);
    assert_asks(&machine, &transcript, "no token counts");
}

#[test]
fn clines_long_history_counts_once_each_time_that_it_is_written() {
    let machine = budgeted(AMPLE);
    lay_out(&machine, "cline");
    let transcript = file_of(&machine, "cline", &["t0d8p.messages"]);
    for round in 1..=2 {
        let new = (0..500).map(|at| json!({"id": format!("{round} {at}"), "metrics": {"inputTokens": 2}}));
        edit(&transcript, |json| json["messages"].as_array_mut().unwrap().extend(new));
        assert_eq!(tokens(&machine, &transcript), 7_238 + round * 1_000);
    }
    let whole = fs::read(&transcript).unwrap();
    for (bytes, cause) in [(&whole[..whole.len() / 2], "cut short"), (b"", "empty"), (b"{\"a\": 1}", "no format")] {
        fs::write(&transcript, bytes).unwrap();
        assert_asks(&machine, &transcript, cause);
        assert_asks(&machine, &transcript, cause);
    }
    fs::write(&transcript, whole).unwrap();
    assert_eq!(tokens(&machine, &transcript), 9_238);
}

#[test]
fn a_count_under_a_new_name_stops_a_budget() {
    let counts = json!({"input": 900, "output": 9});
    for (agent, parts, odd) in [
        ("kimi", ["session_267366ca", "main/wire"], json!({"type": "usage.new", "spent": {"inputOther": 900}})),
        ("kimi", ["session_267366ca", "main/wire"], json!({"type": "usage.record", "usage": {"prompt_tokens": 900}})),
        ("pi", ["01a2cdf4", ".jsonl"], json!({"type": "new", "id": "1", "usage": counts})),
        ("qwen", ["07d41858", "chats/"], json!({"type": "new", "event": {"input_token_count": 900}})),
    ] {
        let machine = budgeted(AMPLE);
        lay_out(&machine, agent);
        let transcript = file_of(&machine, agent, &parts);
        machine.append(&transcript, lines(&[odd]));
        assert_asks(&machine, &transcript, "could not be counted");
    }
}

#[test]
fn opencodes_rows_count_once_as_they_are_filled_in_and_taken_back() {
    let machine = budgeted(AMPLE);
    let writer = database(&machine, &["version-1"]);
    let session = session_where(&writer, "parent_id IS NULL");
    let transcript = format!("{}/{session}", machine.path(DATABASE));
    assert_eq!(tokens(&machine, &transcript), 8_444);
    (0..500).for_each(|number| answer(&writer, &session, number, 2));
    answer(&writer, &session, 500, 0);
    assert_eq!(tokens(&machine, &transcript), 9_444);
    answer(&writer, &session, 500, 100);
    assert_eq!(tokens(&machine, &transcript), 9_544);
    answer(&writer, &session, 501, 6);
    assert_eq!(tokens(&machine, &transcript), 9_550);

    writer.execute_batch("DELETE FROM message WHERE id IN ('new-500', 'new-501')").unwrap();
    assert_eq!(tokens(&machine, &transcript), 9_550);
    answer(&writer, &session, 502, 1_000);
    assert_eq!(tokens(&machine, &transcript), 10_444);

    writer.execute_batch("UPDATE message SET data = '{\"tokens\":{' WHERE id = 'new-502'").unwrap();
    assert_asks(&machine, &transcript, "could not be counted");
}

#[test]
fn a_sub_agent_of_opencode_spends_from_its_sessions_budget() {
    let machine = budgeted("session_tokens = { deny = 9_000 }");
    let writer = database(&machine, &["version-1"]);
    let [root, child] = ["parent_id IS NULL", "parent_id IS NOT NULL"].map(|which| session_where(&writer, which));
    let path_of = |session: &str| format!("{}/{session}", machine.path(DATABASE));
    assert_eq!(tokens(&machine, &path_of(&root)), 8_444);
    let session = &activity(&machine, &path_of(&child))["session"];
    assert_eq!(json!([session["tokens"], session["calls"]]), json!([8_444, 1]));
    answer(&writer, &child, 0, 600);
    assert_eq!([&child, &root].map(|id| said(&call(&machine, &path_of(id))).to_owned()), ["deny", "deny"]);
}

#[test]
fn a_database_without_the_session_or_its_messages_stops_a_budget() {
    let machine = budgeted(AMPLE);
    let missing = format!("{}/ses_missing", machine.path(DATABASE));
    assert_eq!(tokens(&machine, &missing), 0);
    age_session(&machine);
    assert_asks(&machine, &missing, "No such file");
    let writer = database(&machine, &["version-1"]);
    assert_asks(&machine, &missing, "no such session");
    let transcript = format!("{}/{}", machine.path(DATABASE), session_where(&writer, "parent_id IS NULL"));
    writer.execute_batch("DROP TABLE message").unwrap();
    assert_asks(&machine, &transcript, "no such table: message");
}

#[test]
fn a_connected_machine_notes_the_usage_of_each_once() {
    let server = Machine::new();
    let runner = Machine::new();
    let writer = database(&runner, &["version-1"]);
    let mut sessions = Vec::new();
    for which in ["parent_id IS NULL", "parent_id IS NOT NULL"] {
        let id = session_where(&writer, which);
        sessions.push((format!("{}/{id}", runner.path(DATABASE)), id));
    }
    for (agent, id, end) in [
        ("cline", "1798751798114_t0d8p", "t0d8p.messages"),
        ("droid", "537cd9cf-72d2-41d6-8564-d505f4f30673", ".jsonl"),
        ("kimi", "session_267366ca-f3cd-4f40-b5e1-81bcc272621d", "main/wire"),
    ] {
        lay_out(&runner, agent);
        sessions.push((file_of(&runner, agent, &[id, end]), id.into()));
    }
    for (transcript, id) in sessions {
        let mut payload = runner.payload("ls");
        payload["session_id"] = id.into();
        payload["transcript_path"] = transcript.into();
        runner.hook(&payload);
    }

    let token = runner.write("token", server.run(&["token", "add", "ci", "--role", "runner"]).ok());
    let mut serving = Serving(server.start(&["serve", "--listen", "127.0.0.1:0"], ""));
    let mut log = BufReader::new(serving.0.stderr.take().unwrap()).lines();
    let ready = log.next().unwrap().unwrap();
    runner.run(&["connect", ready.rsplit(' ').next().unwrap(), "--token-file", &token]).ok();
    let wanted = 8_444 + 7_238 + 4_210 + 8_436;
    let noted = eventually(|| {
        runner.run(&["sync"]).ok();
        let sum: u64 = runner.ledger(&[]).iter().filter_map(|entry| entry["usage"]["total"].as_u64()).sum();
        (sum >= wanted).then_some(sum)
    });
    assert_eq!(noted, wanted);
}
