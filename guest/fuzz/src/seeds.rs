//! Where each fuzzer starts, taken from the tests' cases, and the quick run that stands in for it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

fn in_repository(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder)
}

fn files(folder: &str) -> Vec<PathBuf> {
    let folder = in_repository(folder);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    paths.sort();
    paths
}

fn texts(folder: &str, part: &str) -> Vec<String> {
    let wanted = files(folder).into_iter().filter(|path| path.file_name().unwrap().to_string_lossy().contains(part));
    wanted.map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn lines(folder: &str, part: &str) -> Vec<String> {
    texts(folder, part).iter().flat_map(|text| text.lines().map(String::from)).collect()
}

/// The recorded sessions under a folder: each document whole, and other files three lines at a time.
fn sessions(folder: &Path) -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let seeds = |path: &PathBuf| match path.extension().and_then(|end| end.to_str()) {
        Some("json") => vec![fs::read_to_string(path).unwrap()],
        Some("jsonl") => {
            let text = fs::read_to_string(path).unwrap();
            text.lines().collect::<Vec<_>>().chunks(3).map(|lines| lines.join("\n")).collect()
        }
        _ => sessions(path),
    };
    paths.iter().flat_map(seeds).collect()
}

fn cases(folder: &str, part: &str) -> Vec<Value> {
    lines(folder, part).iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The seeds that were written for a target, since no other case gives them.
fn written(target: &str) -> Vec<String> {
    let text = fs::read_to_string(in_repository("tests/cases/seeds").join(target).with_extension("txt")).unwrap();
    text.split("\n---\n").map(|seed| seed.replace('␌', "\x0c")).collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The inputs that a target starts from. They include every input with which a fuzzer has found a fault.
pub fn of(target: &str) -> Vec<Vec<u8>> {
    let payloads = || cases("tests/cases/payloads", "");
    let seeds: Vec<String> = match target {
        _ if let Some(format) = target.strip_prefix("streams-") => {
            let recorded = sessions(&in_repository("tests/cases/sessions").join(format));
            lines("tests/cases/streams", format).windows(3).map(|lines| lines.join("\n")).chain(recorded).collect()
        }
        "calls" => {
            let listed =
                lines("tests/cases", ".txt").into_iter().filter_map(|line| Some(line.split_once(' ')?.1.trim().into()));
            let tools = payloads()
                .into_iter()
                .map(|payload| format!("@{} {}", plain(&payload["tool_name"]), payload["tool_input"]));
            cases("tests/cases", "shell.jsonl")
                .iter()
                .map(|case| plain(&case["command"]))
                .chain(listed)
                .chain(tools)
                .chain(written("calls"))
                .collect()
        }
        "policies" => {
            let rules = [texts("policies", ".toml"), texts("policies/packs", ".toml")]
                .concat()
                .concat()
                .split("[[rule]]")
                .map(|rule| format!("[[rule]]{rule}"))
                .collect::<Vec<_>>();
            let documented = texts("docs", ".md")
                .concat()
                .split("```toml")
                .skip(1)
                .filter_map(|rest| Some(rest.split_once("```")?.0.into()))
                .collect();
            [
                rules,
                documented,
                written("policies"),
                vec![json!({"permissions": {"allow": ["Bash(npm run test:*)"], "deny": ["Read(./.env)"]}}).to_string()],
            ]
            .concat()
        }
        "redaction" => {
            let listed = lines("guest/tests", "secrets.txt");
            let secrets = listed.iter().filter_map(|line| Some(line.split_once(" ⇒ ")?.0.replace('⏎', "\n")));
            let documents = ["cat <<E\né\nE\n", "*** Begin Patch\n*** Add File: é\n+😀\n*** End Patch"];
            secrets.chain(documents.map(String::from)).collect()
        }
        "runner" => cases("tests/cases", "hook")
            .iter()
            .map(|case| format!("{}\n{}", case["state"], plain(&case["stdin"])))
            .collect(),
        "streams" => {
            let joined = |case: &Value| {
                case["events"].as_array().into_iter().flatten().map(|event| format!("{event}\n")).collect()
            };
            let recorded = lines("tests/cases/streams", "").chunks(3).map(|lines| lines.join("\n")).collect::<Vec<_>>();
            let prices = json!({"m": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "input_cost_per_token_above_200k_tokens": 3e-6}});
            cases("tests/cases", "v3")
                .iter()
                .chain(&cases("tests/cases", "todos"))
                .map(joined)
                .chain(recorded)
                .chain(sessions(&in_repository("tests/cases/sessions")))
                .chain([format!("{prices:#}")])
                .collect()
        }
        "rewrites" => {
            let described = lines("tests/cases", "described.txt");
            let described = described.iter().filter_map(|line| Some(format!("@{}", line.split_once(' ')?.1.trim())));
            return of("calls").into_iter().step_by(4).chain(described.map(Into::into)).collect();
        }
        "answers" | "database" | "git" | "supervisor" => written(target),
        "edits" => [written("edits"), texts("policies/packs", ".toml")].concat(),
        "stores" => {
            let stores = ["approvals", "prompts", "runs", "sessions", "spend", "tickets"];
            let stored = stores.iter().flat_map(|store| files(&format!("tests/fixtures/2/developer/{store}")));
            stored.filter_map(|file| fs::read_to_string(file).ok()).collect()
        }
        "agreement" => return [of("calls"), of("streams")].concat(),
        "payloads" => payloads().iter().map(Value::to_string).chain(lines("tests/cases", "dialects")).collect(),
        "ledger" => {
            let ledgers = ["1/ledger", "2/developer/ledger", "2/runner/ledger"];
            let entries = ledgers.map(|ledger| lines(&format!("tests/fixtures/{ledger}"), ".jsonl")).concat();
            entries.chunks(2).map(|lines| lines.join("\n")).collect()
        }
        "modules" => {
            let indexes = [cases("tests/fixtures/1/modules", ".json"), cases("tests/fixtures/2/modules", ".json")];
            let stored = indexes.concat().into_iter().map(|index| plain(&index["modules"]["guard"][0]["signature"]));
            let files = [texts("tests/fixtures/2/modules", ".sig"), texts("host/registry/templates", "cases")];
            stored.chain(files.concat()).collect()
        }
        "framing" => {
            let call = |payload: Value| json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a", "arguments": payload["tool_input"]}});
            payloads().into_iter().map(|payload| format!("{:#}", call(payload))).collect()
        }
        _ => cases("tests/cases", "install")
            .iter()
            .flat_map(|case| [plain(&case["original"]), plain(&case["merged"])])
            .chain(written("settings"))
            .collect(),
    };
    let found = files("tests/cases/findings")
        .into_iter()
        .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(target));
    seeds.into_iter().map(Into::into).chain(found.map(|path| fs::read(path).unwrap())).collect()
}

/// Runs a check on every seed, and on so many mutations of them. The same ones, every time.
pub fn replay(target: &str, check: fn(&[u8]), rounds: usize) {
    let (seeds, mut state) = (of(target), 0x2545_f491_4f6c_dd1d_u64);
    assert!(seeds.len() > 3, "{target} has no seeds");
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound.max(1)
    };
    let mutations = (0..rounds).map(|_| {
        let (mut bytes, other) = (seeds[below(seeds.len())].clone(), &seeds[below(seeds.len())]);
        let (at, from) = (below(bytes.len()), below(other.len()));
        let piece = other[from..].iter().take(below(24)).copied().chain((below(4) == 0).then(|| below(256) as u8));
        bytes.splice(at..bytes.len().min(at + below(8)), piece);
        bytes
    });
    for bytes in seeds.iter().cloned().chain(mutations) {
        assert!(
            std::panic::catch_unwind(|| check(&bytes)).is_ok(),
            "{target} fails on {:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}
