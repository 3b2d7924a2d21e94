//! The functions of `callgate.h`, which documents them.

#![allow(unsafe_code, reason = "this is the boundary with C")]

mod boundary;

use std::ffi::{CString, c_char, c_int};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use callgate::progress::Reducer;
use callgate::{Builder, Call, Decision, Gate, Verdict};
use serde_json::json;

use self::boundary::{Bytes, Out, Text, contain, given};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    home: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    tilde: Option<PathBuf>,
    #[serde(default)]
    policies: Vec<PathBuf>,
    policy_text: Option<String>,
    prices: Option<PathBuf>,
}

impl Options {
    fn builder(self) -> Builder {
        let mut builder = Gate::builder();
        for policy in self.policies {
            builder = builder.policy(policy);
        }
        if let Some(text) = self.policy_text {
            builder = builder.policy_text("policy_text", text);
        }
        if let Some(folder) = self.home {
            builder = builder.home(folder);
        }
        if let Some(folder) = self.user_folder {
            builder = builder.user_folder(folder);
        }
        if let Some(folder) = self.tilde {
            builder = builder.tilde(folder);
        }
        if let Some(file) = self.prices {
            builder = builder.prices(file);
        }
        builder
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn callgate_free(text: *mut c_char) {
    // SAFETY: the header asks for NULL, or text that this library gave.
    drop((!text.is_null()).then(|| unsafe { CString::from_raw(text) }));
}

#[unsafe(no_mangle)]
extern "C" fn callgate_open(options: Text, out: Out) -> Option<Box<Gate>> {
    out.give(|| {
        let options: Options = serde_json::from_str(options.optional()?.unwrap_or("{}"))?;
        Ok((Box::new(options.builder().build()?), "null".into()))
    })
}

fn close<T>(value: Option<Box<T>>) {
    let _ = contain(|| Ok(value.map(drop)));
}

#[unsafe(no_mangle)]
extern "C" fn callgate_close(gate: Option<Box<Gate>>) {
    close(gate);
}

fn verdict(gate: Option<&Gate>, call: Text, out: Out, decide: fn(&Gate, &Call) -> Decision) -> c_int {
    let decided = contain(|| {
        let decision = decide(given(gate, "gate")?, &Call::from_json(call.required("call")?.as_bytes())?);
        let mut json = serde_json::to_value(&decision)?;
        (json["request"], json["unrecorded"]) = (json!(decision.request), json!(decision.unrecorded));
        Ok((decision.verdict, json))
    });
    let (verdict, json) =
        decided.unwrap_or_else(|why| (Verdict::Deny, json!({"verdict": "deny", "rule": "error", "reason": why})));
    out.set(&json.to_string());
    match verdict {
        Verdict::Deny => 0,
        Verdict::Ask => 1,
        Verdict::Pass => 2,
        Verdict::Allow => 3,
    }
}

#[unsafe(no_mangle)]
extern "C" fn callgate_check(gate: Option<&Gate>, call: Text, out: Out) -> c_int {
    verdict(gate, call, out, Gate::check)
}

#[unsafe(no_mangle)]
extern "C" fn callgate_decide(gate: Option<&Gate>, call: Text, out: Out) -> c_int {
    verdict(gate, call, out, Gate::decide)
}

#[unsafe(no_mangle)]
extern "C" fn callgate_submit(gate: Option<&Gate>, call: Text, out: Out) -> c_int {
    verdict(gate, call, out, Gate::submit)
}

#[unsafe(no_mangle)]
extern "C" fn callgate_requests(gate: Option<&Gate>, out: Out) -> bool {
    out.json(|| Ok(given(gate, "gate")?.requests()?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_answer(gate: Option<&Gate>, id: Text, answer: Text, by: Text, note: Text, out: Out) -> bool {
    out.json(|| {
        Ok(given(gate, "gate")?.answer(
            id.required("id")?,
            answer.required("answer")?.parse()?,
            by.required("by")?,
            note.optional()?,
        )?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn callgate_ledger(gate: Option<&Gate>, after: u64, limit: usize, out: Out) -> bool {
    out.json(|| Ok(given(gate, "gate")?.ledger(after, limit)?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_modules(gate: Option<&Gate>, out: Out) -> bool {
    out.json(|| Ok(given(gate, "gate")?.modules()?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_module_add(
    gate: Option<&Gate>,
    name: Text,
    wasm: Bytes,
    size: usize,
    signature: Text,
    out: Out,
) -> bool {
    out.json(|| {
        Ok(given(gate, "gate")?.add_module(
            name.required("name")?,
            wasm.of_size(size)?,
            signature.optional()?.map(str::as_bytes),
        )?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn callgate_module_rollback(gate: Option<&Gate>, name: Text, out: Out) -> bool {
    out.json(|| Ok(given(gate, "gate")?.rollback_module(name.required("name")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_module_remove(gate: Option<&Gate>, name: Text, out: Out) -> bool {
    out.json(|| Ok(given(gate, "gate")?.remove_module(name.required("name")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_open(
    gate: Option<&Gate>,
    options: Text,
    snapshot: Text,
    out: Out,
) -> Option<Box<Reducer>> {
    out.give(|| {
        let (gate, options) = (given(gate, "gate")?, serde_json::from_str(options.optional()?.unwrap_or("{}"))?);
        let reducer = match snapshot.optional()? {
            Some(json) => gate.resume(&options, &serde_json::from_str::<Vec<u8>>(json)?),
            None => gate.reducer(&options),
        };
        Ok((Box::new(reducer?), "null".into()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_close(reducer: Option<Box<Reducer>>) {
    close(reducer);
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_feed(
    reducer: Option<&mut Reducer>,
    bytes: Bytes,
    size: usize,
    now: u64,
    out: Out,
) -> bool {
    out.json(|| {
        let reducer = given(reducer, "reducer")?;
        reducer.set_clock(UNIX_EPOCH + Duration::from_millis(now));
        Ok(reducer.feed(bytes.of_size(size)?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_flush(reducer: Option<&mut Reducer>, out: Out) -> bool {
    out.json(|| Ok(given(reducer, "reducer")?.flush()?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_mark_persisted(reducer: Option<&mut Reducer>, out: Out) -> bool {
    out.json(|| Ok(given(reducer, "reducer")?.mark_persisted()?))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_summary(reducer: Option<&mut Reducer>, out: Out) -> bool {
    out.json(|| Ok(given(reducer, "reducer")?.summary()?.to_json()))
}

#[unsafe(no_mangle)]
extern "C" fn callgate_reducer_snapshot(reducer: Option<&mut Reducer>, out: Out) -> bool {
    out.json(|| Ok(given(reducer, "reducer")?.snapshot()?))
}
