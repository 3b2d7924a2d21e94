//! Compressed transcripts.

use std::fs;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use super::{budgeted, call, fault, fault_path, inputs, report};
use crate::support::{Machine, reason, said, stream};

const ROLLOUT: &str = "compressed/.codex/sessions/2026/12/18/rollout-a.jsonl.zst";

#[test]
fn a_compressed_rollout_counts_in_a_home_by_name_and_from_a_pipe() {
    let mut machine = Machine::new();
    machine.env.push(("HOME", fault_path("compressed").into()));
    let home = report(&machine, &[]);
    assert_eq!(json!([inputs(&home, "sessions", "id"), home["problems"]]), json!([{"p1": 3_000, "n": 700}, []]));
    assert_eq!(report(&machine, &[&fault_path(ROLLOUT)])["usage"]["input"], 3_000);
    let piped = machine.feed(&["report", "--json", "-"], fs::read(fault_path(ROLLOUT)).unwrap());
    assert_eq!(piped.json()["usage"]["input"], 3_000);
}

#[test]
fn a_rollout_that_is_there_in_both_forms_counts_once() {
    let machine = Machine::new();
    machine.write("t/a.jsonl", fault("fork/p.jsonl"));
    machine.write("t/a.jsonl.zst", fs::read(fault_path(ROLLOUT)).unwrap());
    assert_eq!(report(&machine, &[&machine.path("t")])["usage"]["input"], 3_000);
}

#[test]
fn every_frame_is_read() {
    let machine = Machine::new();
    let text: String = (0..8).map(|round| stream("claude.jsonl").replace("_mock_", &format!("_{round}_"))).collect();
    let mut bytes = b"\x50\x2a\x4d\x18\x02\0\0\0ab".to_vec();
    for part in text.as_bytes().chunks(300_001) {
        bytes.extend(compress_to_vec(part, CompressionLevel::Uncompressed));
    }
    let report = report(&machine, &[&machine.write("a.jsonl.zst", bytes)]);
    assert_eq!(json!([report["usage"]["turns"], report["problems"]]), json!([8 * 16, []]));
}

#[test]
fn a_budget_reads_a_compressed_transcript() {
    let machine = budgeted("session_tokens = { deny = 3300 }");
    assert!(reason(&call(&machine, &fault_path(ROLLOUT))).contains("3300 tokens so far"));
}

#[test]
fn what_cannot_be_unpacked_is_named() {
    let whole = fs::read(fault_path(ROLLOUT)).unwrap();
    let mut flipped = compress_to_vec(fault("fork/p.jsonl").as_bytes(), CompressionLevel::Uncompressed);
    flipped[100] ^= 1;
    for (name, bytes, cause) in [
        ("a.jsonl.zst", &whole[..100], "cut short"),
        ("a.jsonl.zst", &flipped[..], "checksum"),
        ("a.jsonl.gz", b"\x1f\x8b\x08\0", "compressed"),
    ] {
        let machine = budgeted("session_tokens = { deny = 1000000 }");
        machine.write("t/b.jsonl", fault("retired.jsonl"));
        let file = machine.write(&format!("t/{name}"), bytes);
        machine.run(&["report", &file]).fails_with(cause);
        assert_eq!(report(&machine, &[&machine.path("t")])["problems"][0]["file"], file);
        assert!(machine.run(&["report", &machine.path("t")]).ok().contains("Not counted: 1 file"));
        assert_eq!(said(&call(&machine, &file)), "ask");
    }
}
