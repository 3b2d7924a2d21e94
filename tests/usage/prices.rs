//! Models' names, service tiers, and `callgate prices update`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::{budgeted, call, fault, lines, report, report_on, response};
use crate::support::{Machine, reason, said};

/// Of 1,000 input tokens and 100 of output.
fn cost(machine: &Machine, model: &str) -> Value {
    let line = response("m", model, &json!({"input_tokens": 1_000, "output_tokens": 100}));
    report_on(machine, &lines(&[line]))["usage"]["cost_usd"].clone()
}

fn table(models: &[(&str, f64)]) -> String {
    let row = |&(model, usd): &(&str, f64)| {
        (model.into(), json!({"input_cost_per_token": usd / 1_000.0, "output_cost_per_token": 0}))
    };
    Value::Object(models.iter().map(row).collect()).to_string()
}

#[test]
fn hosted_and_retired_models_have_prices() {
    let machine = Machine::new();
    assert_eq!(report_on(&machine, &fault("bedrock.jsonl"))["usage"]["cost_usd"], 0.00495);
    assert_eq!(report_on(&machine, &fault("retired.jsonl"))["usage"]["cost_usd"], 0.0045);
    let profile = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-4-6-v1";
    for (model, usd) in [
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", json!(0.0045)),
        ("anthropic.claude-3-haiku-20240307-v1:0:200k", json!(0.000375)),
        ("us.anthropic.claude-opus-4-6-v1[1m]", json!(0.00825)),
        (profile, json!(0.00825)),
        ("global.openai.gpt-6.3-astra", json!(0.012)),
        ("claude-opus-4-1@20250805", json!(0.0225)),
        ("claude-3-5-sonnet-v2@20241022", json!(0.0045)),
        ("vertex_ai/claude-sonnet-4-6@default", json!(0.0045)),
        ("claude-3-7-sonnet-latest", json!(0.0045)),
        ("claude-opus-4-0", json!(0.0225)),
        ("claude-sonnet-4", json!(0.0045)),
        ("claude-3-5-haiku-20241022", json!(0.0012)),
        ("gemini-3-pro-preview", json!(0.0032)),
        ("codex-mini-latest", json!(0.0021)),
        ("kimi-k2.5", json!(0.0009)),
        ("moonshotai/kimi-k2.5", json!(0.0009)),
        ("qwen3-coder-plus", json!(0.0015)),
        ("claude-opus-4-99", Value::Null),
        ("arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2", Value::Null),
    ] {
        assert_eq!(cost(&machine, model), usd, "{model}");
    }
}

/// A rollout with a request of 1,000 input tokens in each of these tiers.
fn rollout(model: &str, tiers: &[Option<&str>]) -> String {
    let turn = |tier: &Option<&str>| {
        let mut settings = json!({"model": model});
        tier.iter().for_each(|tier| settings["service_tier"] = json!(tier));
        lines(&[
            json!({"type": "event_msg", "payload": {"type": "thread_settings_applied", "thread_settings": settings}}),
            json!({"type": "token_usage_record", "payload": {"usage": {"input_tokens": 1_000}}}),
        ])
    };
    tiers.iter().map(turn).collect()
}

#[test]
fn a_tier_has_its_own_price_or_none() {
    let machine = Machine::new();
    let claude =
        |key: &str, tier| lines(&[response("m", "claude-sonnet-4-6", &json!({"input_tokens": 1_000, key: tier}))]);
    for (text, usd, unpriced) in [
        (rollout("gpt-5.5", &[Some("default")]), json!(0.005), json!([])),
        (rollout("gpt-5.5", &[Some("fast"), None]), json!(0.0175), json!([])),
        (rollout("gpt-6-astra", &[Some("ultrafast")]), json!(0.06), json!([])),
        (rollout("gpt-5.5", &[Some("ultrafast")]), Value::Null, json!(["gpt-5.5 (ultrafast)"])),
        (rollout("gpt-5.5", &[None, Some("warp"), None]), json!(0.01), json!(["gpt-5.5 (warp)"])),
        (claude("service_tier", "batch"), json!(0.0015), json!([])),
        (claude("service_tier", "ultrafast"), Value::Null, json!(["claude-sonnet-4-6 (ultrafast)"])),
        (claude("speed", "fast"), Value::Null, json!(["claude-sonnet-4-6 (fast)"])),
    ] {
        let usage = &report_on(&machine, &text)["usage"];
        assert_eq!([&usage["cost_usd"], &usage["unpriced"]], [&usd, &unpriced], "{text}");
    }
}

#[test]
fn a_budget_asks_about_an_unknown_tier_until_an_update_prices_it() {
    let machine = budgeted("session_usd = { deny = 20 }");
    let file = machine.write("s1.jsonl", rollout("gpt-5.5", &[Some("warp")]));
    assert!(reason(&call(&machine, &file)).contains("gpt-5.5 (warp) is unpriced"));
    let rates = json!({
        "input_cost_per_token": 0, "output_cost_per_token": 0,
        "input_cost_per_token_warp": 0.002, "output_cost_per_token_warp": 0,
    });
    machine.run(&["prices", "update", &machine.write("new.json", json!({"gpt-5.5": rates}).to_string())]).ok();
    assert_eq!(said(&call(&machine, &file)), "allow");
    assert_eq!(report(&machine, &[&file])["usage"]["cost_usd"], 2.0);
}

/// The URL of a server that answers one request.
fn serve(status: &'static str, body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/prices.json", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    });
    url
}

#[test]
fn an_update_goes_behind_the_users_table_and_forgets_no_model() {
    let machine = Machine::new();
    let own = table(&[("ours", 1.0)]);
    machine.write("state/prices.json", &own);
    let first = table(&[("ours", 2.0), ("retiring", 3.0), ("gpt-5.5", 4.0)]);
    machine.run(&["prices", "update", &machine.write("first.json", format!("\u{feff}{first}\r\n"))]).ok();
    let updated = machine.run(&["prices", "update", "--json", &serve("200 OK", table(&[("gpt-5.5", 5.0)]))]).json();
    let file = machine.path("state/prices-published.json");
    assert_eq!(updated, json!({"file": file, "models": 1, "retired": 2, "in_force": true}));
    let costs = ["ours", "retiring", "gpt-5.5", "claude-sonnet-4-6"].map(|model| cost(&machine, model));
    assert_eq!(costs, [1.0, 3.0, 5.0, 0.0045]);
    assert_eq!(machine.read("state/prices.json"), own);
    assert!(report(&machine, &[])["prices"].as_str().unwrap().contains("updated on"));
}

#[test]
fn a_failed_update_changes_nothing_and_a_good_one_mends_the_copy() {
    let machine = Machine::new();
    machine.write("state/prices-published.json", "{");
    machine.run(&["report"]).fails_with("prices-published.json");
    machine.run(&["prices", "update", &machine.write("good.json", table(&[("m", 1.0)]))]).ok();
    for (source, cause) in [
        (serve("404 Not Found", table(&[("m", 2.0)])), "404"),
        (serve("200 OK", "<html>".into()), "not a JSON object"),
        (machine.write("empty.json", "{}"), "prices no model"),
        (machine.write("negative.json", table(&[("m", -1.0)])), "price of `m`"),
        (machine.path("missing.json"), "missing.json"),
    ] {
        machine.run(&["prices", "update", &source]).fails_with(cause);
    }
    assert_eq!(cost(&machine, "m"), 1.0);
    machine.expect(&[], &[("deny", "callgate prices update cheap.json")]);
}
