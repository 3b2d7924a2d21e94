//! What each kind of condition matches.

use serde_json::json;

use crate::support::Machine;

#[track_caller]
fn expect(policy: &str, cases: &[(&str, &str)]) {
    let machine = Machine::new();
    machine.expect(&["--policy", &machine.write("p.toml", policy)], cases);
}

#[test]
fn commands() {
    let policy = "default = 'pass'\nrule = [
        { verdict = 'allow', run = ['cd', 'tool status', 'scripts/test.sh', 'python3 -m pytest', 'kubectl -n dev get', 'lint src/*'] },
        { verdict = 'allow', run = 'fmt', only_flags = ['-q', '-v'], exact = true },
        { verdict = 'deny', run = 'tool drop', flags = ['-f', '--mode=hard'] },
    ]";
    expect(
        policy,
        &[
            ("allow", "tool status x"),
            ("pass", "tool --name status wipe"),
            ("pass", "./tool status"),
            ("allow", "cd scripts && ./test.sh"),
            ("pass", "cd /elsewhere && scripts/test.sh"),
            ("allow", "python3 -u -m pytest -x"),
            ("pass", "python3 pytest -m"),
            ("allow", "kubectl get pods --namespace=dev"),
            ("pass", "kubectl -n dev get pods -n prod"),
            ("allow", "lint src/a/b"),
            ("pass", "lint src/../../a"),
            ("allow", "fmt -qv"),
            ("pass", "fmt -qx"),
            ("pass", "fmt more"),
            ("deny", "./tool drop -vf"),
            ("deny", "tool drop --mode hard"),
            ("pass", "tool drop --mode=soft"),
            ("pass", "tool drop -- -f"),
            ("ask", "tool --db x drop -f"),
            ("ask", "tool drop \"$flag\""),
        ],
    );
}

#[test]
fn declared_wrappers() {
    let policy = "extends = 'balanced'\nwrappers = ['quiet', 'vault run --', { run = 'retry', options = ['-d='], operands = 1 }]";
    expect(
        policy,
        &[
            ("allow", "quiet ls"),
            ("deny", "quiet vault run -p x -- cat .env"),
            ("deny", "retry -d 2 5 git push -f"),
            ("ask", "quiet -x ls rm"),
            ("pass", "./quiet ls"),
        ],
    );
}

#[test]
fn urls() {
    let policy = "default = 'ask'\nrule = [
        { verdict = 'allow', run = 'curl', fetch = ['https://docs.rs', '*.example.com', 'github.com/acme', 'localhost:3000'] },
        { verdict = 'deny', fetch = ['evil.example.com', '10.1.2.3', 'docs.rs/admin'] },
    ]";
    expect(
        policy,
        &[
            ("allow", "curl https://DOCS.rs/serde?x=1"),
            ("allow", "curl api.example.com \"https://github.com/acme/app\" localhost:3000/x"),
            ("ask", "curl http://docs.rs"),
            ("ask", "curl https://docs.rs.evil.io"),
            ("ask", "curl https://docs.rs@evil.io"),
            ("ask", "curl 'https://docs.rs\\@evil.io'"),
            ("ask", "curl https://evil.io/docs.rs"),
            ("ask", "curl \"https://docs.rs$x\""),
            ("ask", "curl https://github.com/acme-evil"),
            ("ask", "curl https://github.com/acme/../other"),
            ("ask", "curl https://github.com/acme/..%2fother"),
            ("ask", "curl localhost:22"),
            ("ask", "curl -x other.io https://docs.rs"),
            ("deny", "curl https://me@EVIL.example.com.:8443/"),
            ("deny", "curl http://0x0a010203/"),
            ("deny", "curl https://docs.rs/x/../%61dmin/y"),
            ("deny", r#"{"tool":"WebFetch","args":{"url":"https://evil.example.com"}}"#),
            (
                "deny",
                r#"{"tool":"web_fetch","args":{"prompt":"See https://docs.rs and (https://evil.example.com/a)."}}"#,
            ),
        ],
    );
}

#[test]
fn mcp_tools_in_every_spelling() {
    let policy =
        "default = 'ask'\nrule = [{ verdict = 'allow', mcp = 'hub/*' }, { verdict = 'deny', mcp = 'my_db/drop_*' }]";
    let cases = [
        ("allow", "mcp__hub__list"),
        ("allow", "hub-list"),
        ("ask", "hub-evil-list"),
        ("ask", "mcp__hub2__list"),
        ("ask", "MCP:list"),
        ("deny", "mcp__my_db__drop_table"),
        ("deny", "mcp_my_db_drop_table"),
        ("deny", "my_db-drop_table"),
    ];
    let calls = cases.map(|(verdict, tool)| (verdict, json!({"tool": tool, "args": {}}).to_string()));
    expect(policy, &calls.iter().map(|(verdict, call)| (*verdict, call.as_str())).collect::<Vec<_>>());
}

#[test]
fn arguments() {
    let policy = "default = 'pass'\nrule = [
        { verdict = 'ask', mcp = 's/post', except = { args.channel = ['#builds', '#bots'] } },
        { verdict = 'allow', mcp = 's/pay', args = { order.total = { min = 0, max = 100 }, test = true } },
        { verdict = 'deny', mcp = 's/pay', args.order.total.min = 1e4 },
        { verdict = 'allow', mcp = 's/get', args.path.glob = '/data/*' },
        { verdict = 'deny', mcp = 's/sql', args.batch.query.regex = '(?i)\\bdrop\\b' },
    ]";
    let cases = [
        ("pass", "post", json!({"channel": "#bots"})),
        ("ask", "post", json!({"channel": ["#bots", "#all"]})),
        ("ask", "post", json!({})),
        ("allow", "pay", json!({"order": {"total": 100}, "test": true})),
        ("pass", "pay", json!({"order": {"total": 100.5}, "test": true})),
        ("pass", "pay", json!({"order": {"total": 1}, "test": "true"})),
        ("deny", "pay", json!({"order": {"total": "20000"}})),
        ("deny", "pay", json!({"order.total": 1, "order": {"total": 1e9}, "test": true})),
        ("ask", "pay", json!({"order": {"total": "lots"}})),
        ("allow", "get", json!({"path": "/data/a/b"})),
        ("pass", "get", json!({"path": "/data/../etc"})),
        ("deny", "sql", json!({"batch": [{"query": "select 1"}, {"query": "DROP t"}]})),
        ("pass", "sql", json!({"batch": {"query": "select drops"}})),
    ];
    let calls =
        cases.map(|(verdict, tool, args)| (verdict, json!({"server": "s", "tool": tool, "args": args}).to_string()));
    expect(policy, &calls.iter().map(|(verdict, call)| (*verdict, call.as_str())).collect::<Vec<_>>());
}

#[test]
fn a_reason_quotes_arguments_as_text() {
    let machine = Machine::new();
    let policy = machine.write(
        "p.toml",
        "[[rule]]\nverdict = 'ask'\ntool = 't'\nreason = '{{tool_name}}: {{args.a}} {{args.b.c}} {{args.d}}'",
    );
    let call = json!({"tool": "t", "args": {"a": "{{args.b}}\n", "b": {"c": [1]}}});
    assert_eq!(machine.decide(&["--policy", &policy], &[call])[0]["reason"], "t: {{args.b}}\\n [1] <unknown>");
}
