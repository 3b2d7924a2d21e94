//! An imported policy keeps the preset's protections, and allows nothing that the settings denied or asked about.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Call, Imported, Verdict};
use serde_json::{Value, json};

const WORKSPACE: &str = "/home/dev/project";

fn import(permissions: &Value) -> Imported {
    callgate_engine::convert(&json!({ "permissions": permissions }).to_string()).unwrap()
}

/// A call is a shell command, or a tool's name and its arguments as JSON.
fn verdict(imported: &Imported, call: &str) -> Verdict {
    let call = match call.split_once(" {\"") {
        Some((tool, args)) => Call { tool: tool.into(), args: format!("{{\"{args}"), ..support::shell("", WORKSPACE) },
        None => support::shell(call, WORKSPACE),
    };
    let ruling = support::policy(&imported.policy).decide(&call, &support::nowhere).ruling;
    assert_ne!(ruling.rule, "error", "{ruling:?}");
    ruling.verdict
}

#[test]
fn the_presets_protections_stay() {
    let imported = import(&json!({"allow": ["Bash", "Read(//**)"]}));
    assert_eq!(verdict(&imported, "cat .env"), Verdict::Deny);
    assert_eq!(verdict(&imported, "git push -f"), Verdict::Deny);
    assert_eq!(verdict(&imported, "shopctl sync"), Verdict::Allow);
}

#[test]
fn a_star_in_the_middle_spans_words() {
    let imported = import(&json!({"allow": ["Bash(gcloud *)"], "deny": ["Bash(gcloud * get-credentials *)"]}));
    assert_eq!(verdict(&imported, "gcloud container clusters get-credentials c1"), Verdict::Deny);
    assert_eq!(verdict(&imported, "gcloud container clusters list"), Verdict::Allow);
    let note = "Bash(gcloud * get-credentials *): widened to a deny of every `gcloud` with `get-credentials` in it";
    assert_eq!(imported.left_out, [note]);
}

#[test]
fn what_cannot_be_said_exactly_is_widened_and_noted() {
    let allow = json!(["Bash", "Read(//**)", "Edit", "WebFetch", "Odd", "Agent", "mcp__hub"]);
    for (entry, call) in [
        ("Bash(shopctl * --melt)", "shopctl db main --melt"),
        ("Bash(shopctl * melt order *)", "shopctl -v db main melt order t"),
        ("Bash(shopctl *prod*)", "shopctl use eu --env=production"),
        ("Bash(shopctl * melt *)", "shopctl run 'then melt it'"),
        ("Bash(shop* melt)", "shopctl db melt"),
        ("Bash(* --melt *)", "shopctl db --melt now"),
        ("Bash(*shopctl*)", "shopctl"),
        ("Bash(*shopctl*)", "echo x && ./bin/shopctl up"),
        ("Bash(*.ledger*)", "cat < a.ledger"),
        ("Bash(shopctl melt $TARGET)", "shopctl melt $TARGET"),
        ("Bash(shopctl melt $HOME)", "shopctl melt $HOME"),
        ("Bash(cat ~/notes/*)", "cat ~/notes/a/b"),
        ("Bash(cat ${HOME}/notes/*)", "cat ${HOME}/notes/a"),
        ("Bash(ls ~)", "ls ~"),
        ("Bash(echo $(whoami))", "echo $(whoami)"),
        ("Bash(shopctl dump * | gzip)", "shopctl dump all | gzip"),
        ("Bash(* | shopctl load)", "cat a | shopctl load"),
        ("Bash(cd x && shopctl up)", "cd x && shopctl up"),
        ("Bash(shopctl dump > *)", "shopctl dump > out"),
        ("Bash(shopctl dump 2>*)", "shopctl dump 2>out"),
        ("Bash(* > *)", "echo x > out"),
        ("Bash(STAGE=prod shopctl *)", "STAGE=prod shopctl up"),
        ("Bash(time shopctl *)", "time shopctl up"),
        ("Bash(for *)", "for a in b; do ls; done"),
        ("Bash(../bin/shopctl *)", "../bin/shopctl up"),
        ("Bash(shopctl {up,down})", "shopctl {up,down}"),
        ("Bash(shopctl say 'it *)", "shopctl say 'it is'"),
        ("Bash(run_in_background:true)", r#"Bash {"command":"ls","run_in_background":true}"#),
        ("Read(../other/**)", "cat ../other/a"),
        ("Read($HOME/notes)", "cat ~/notes/a"),
        ("Read(plan[!a].md)", "cat planb.md"),
        ("Edit(src/{id}/**)", "touch 'src/{id}/a'"),
        ("WebFetch(https://example.com/*)", r#"WebFetch {"url":"https://example.com/a"}"#),
        ("WebFetch(domain:bücher.example)", r#"WebFetch {"url":"https://bücher.example/"}"#),
        ("Odd(x)", r#"Odd {"a":"x"}"#),
        ("Agent(model:opus)", r#"Agent {"model":"opus"}"#),
        ("mcp__hub__drop(prod)", r#"mcp__hub__drop {"a":"prod"}"#),
    ] {
        // What no rule can single out only loses its allow.
        let is_vague = matches!(entry, "Bash(* > *)" | "Bash(for *)" | "Bash(*.ledger*)");
        let least = if is_vague { Verdict::Pass } else { Verdict::Ask };
        assert!(verdict(&import(&json!({"allow": allow})), call) < least, "{call} shows nothing");
        for list in ["deny", "ask"] {
            let imported = import(&json!({"allow": allow, list: [entry]}));
            assert!(verdict(&imported, call) >= least, "{entry} lets {call} through:\n{}", imported.policy);
            assert!(
                matches!(&imported.left_out[..], [note] if note.starts_with(entry)),
                "{entry}: {:?}",
                imported.left_out
            );
        }
    }
}

#[test]
fn what_can_be_said_exactly_stays_a_deny_with_no_note() {
    for (entry, denied, spared) in [
        ("Bash(shopctl melt:*)", "shopctl melt all", "shopctl list"),
        ("Bash(shopctl melt)", "shopctl melt", "shopctl melt cache"),
        ("Bash(shopctl say \"a b\")", "shopctl say 'a b'", "shopctl say a"),
        ("Bash(shopctl melt", "shopctl melt all", "shopctl list"),
        ("Read(plans/**)", "cat api/plans/a", "cat api/plan"),
        ("Read(~)", "cat ~/a", "cat /srv/a"),
        ("Grep(./plans)", "grep -r x plans", "grep -r x src"),
    ] {
        let imported = import(&json!({"allow": ["Bash"], "deny": [entry]}));
        assert_eq!([denied, spared].map(|call| verdict(&imported, call)), [Verdict::Deny, Verdict::Allow], "{entry}");
        assert_eq!(imported.left_out, [""; 0]);
    }
}

#[test]
fn a_much_wider_rule_asks_and_the_plain_case_is_still_denied() {
    let imported = import(&json!({"allow": ["Bash"], "deny": ["Bash(shopctl * melt order *)"]}));
    let verdicts = ["shopctl db melt order t", "shopctl db melt cache", "shopctl db list"];
    assert_eq!(verdicts.map(|call| verdict(&imported, call)), [Verdict::Deny, Verdict::Ask, Verdict::Allow]);
}

#[test]
fn a_deny_that_cannot_be_kept_fails_the_import() {
    let settings = json!({"permissions": {"deny": ["Odd\u{1}"]}}).to_string();
    assert!(callgate_engine::convert(&settings).unwrap_err().contains("would loosen the policy"));
}

#[test]
fn botholomews_ask_holds_beside_other_permissions_and_bad_entries() {
    let settings = json!({"permissions": {"deny": ["Odd"]}, "approvals": {"allowed_tools": ["hub/list", "hub/\u{1}"], "deny": []}});
    let imported = callgate_engine::convert(&settings.to_string()).unwrap();
    let calls = [r#"mcp__hub__list {"a":1}"#, r#"mcp__hub__drop {"a":1}"#, r#"Odd {"a":1}"#, "cat .env"];
    assert_eq!(
        calls.map(|call| verdict(&imported, call)),
        [Verdict::Allow, Verdict::Ask, Verdict::Deny, Verdict::Deny]
    );
    assert_eq!(imported.left_out.len(), 2, "{:?}", imported.left_out);
}
