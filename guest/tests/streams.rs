//! Laws that hold for every stream.

#[allow(dead_code, reason = "only its seed is used here")]
mod support;

use callgate_engine::Reducer;
use callgate_engine::wit::progress::{Options, Reading, Summary};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const SAMPLES: &[&str] = &[
    include_str!("../../tests/cases/streams/claude.jsonl"),
    include_str!("../../tests/cases/streams/codex.jsonl"),
    include_str!("../../tests/cases/streams/gemini.jsonl"),
    include_str!("../../tests/cases/streams/langgraph.jsonl"),
    include_str!("../../tests/cases/streams/cursor-stream.jsonl"),
    include_str!("../../tests/cases/streams/opencode.jsonl"),
    include_str!("../../tests/cases/sessions/cline/1798751798114_t0d8p/1798751798114_t0d8p.messages.json"),
    include_str!("../../tests/cases/sessions/droid/-home-dev-project/77f01298-8e6a-40aa-9edd-14601a95fffb.jsonl"),
    include_str!("../../tests/cases/sessions/qwen/-home-dev-project/chats/0cc31d95-9556-49d1-8d3c-3b5b9fc376eb.jsonl"),
    include_str!(concat!(
        "../../tests/cases/sessions/kimi/wd_project_7406c428f326/",
        "session_267366ca-f3cd-4f40-b5e1-81bcc272621d/agents/main/wire.jsonl"
    )),
    include_str!(concat!(
        "../../tests/cases/sessions/pi/--home-dev-project--/",
        "2026-12-31T21-17-09-367Z_01a2cdf6-bd76-726f-9093-6d470e4b20af.jsonl"
    )),
    "{\n\"sessionId\": \"g\", \"projectHash\": \"p\", \"messages\": [\n{\"type\":\"gemini\",\"tokens\":{\"input\":3}}\n]\n}\n",
];

fn open(snapshot: Option<&[u8]>) -> Result<Reducer, String> {
    let options = Options {
        prices: None,
        model: None,
        utc_offset: 0,
        turns: true,
        calls: true,
        texts: true,
        bounded: false,
        approval: None,
    };
    Reducer::open(options, snapshot)
}

fn whole(bytes: &[u8]) -> Result<(Reading, Summary), String> {
    let mut reducer = open(None)?;
    reducer.feed(bytes, 0);
    Ok((reducer.flush(0), reducer.summary()))
}

/// A chunk that cannot be decoded is passed on whole. The figures stay right, and only one core does all the work.
#[test]
fn a_sound_transcript_is_decoded_and_not_passed_on() {
    for sample in &SAMPLES[..2] {
        let decoded = open(None).unwrap().decode(sample.as_bytes());
        assert!(decoded.len() < sample.len() / 2, "{} of {}", decoded.len(), sample.len());
    }
}

proptest! {
    #![proptest_config(support::seeded(120))]

    #[test]
    fn damage_chunks_threads_and_snapshots_agree(
        sample in select(SAMPLES),
        damage in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        size in prop_oneof![1..40_usize, 2_000..20_000_usize],
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let (mut reducer, mut decoder) = (open(None).unwrap(), open(None).unwrap());
        for (at, chunk) in bytes.chunks(size).enumerate() {
            reducer.fold(&decoder.decode(chunk), 0).unwrap();
            if at % 400 == 2 {
                reducer = open(Some(&reducer.snapshot())).unwrap();
            }
        }
        prop_assert_eq!((reducer.flush(0), reducer.summary()), whole(&bytes).unwrap());
    }
}

proptest! {
    #![proptest_config(support::seeded(20_000))]

    #[test]
    fn a_line_is_broken_exactly_when_serde_json_refuses_it(
        pieces in prop::collection::vec(select(&["{", "}", "[", "]", ",", ":", "\"a\"", "\"k\":", "\"", "\\", "\\u00e9", "0", "-", "1.5", "e3", "null", "tru", " ", "\t", "long text é"][..]), 0..7),
    ) {
        let line = format!("{{\"x\":{}}}\n", pieces.concat());
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok();
        prop_assert_eq!(whole(line.as_bytes()).unwrap().0.broken, u64::from(!is_json), "{}", line);
    }

    #[test]
    fn escapes_are_read_alike_at_every_place_in_a_block(
        pieces in prop::collection::vec(prop_oneof![
            40 => select(&["a", "n", "é", "\\n", "\\\"", "\\\\", "\\t", "\\r", "\\u00e9"][..]),
            1 => select(&["\"", "\\", "\t", "\",\""][..]),
        ], 0..50),
    ) {
        let line = format!("{{\"x\":[\"{}\"],\"padding\":\"for a whole block\"}}\n", pieces.concat());
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok();
        prop_assert_eq!(whole(line.as_bytes()).unwrap().0.broken, u64::from(!is_json), "{}", line);
    }
}
