//! `policy test` warns of an allow that a stricter rule always beats, and of no other.

#[allow(dead_code, reason = "each test uses a part")]
mod support;

/// The warnings on an allow with these conditions, in a policy that extends `balanced` and goes on with `rest`.
fn warnings(allow: &str, rest: &str) -> Vec<String> {
    let text = format!("extends = 'balanced'\n[[rule]]\nid = 'mine'\nverdict = 'allow'\n{allow}\n{rest}");
    support::policy(&text).test().warnings.into_iter().map(|warning| warning.message).collect()
}

const ASK: &str = "[[rule]]\nid = 'careful'\nverdict = 'ask'\nrun = 'shopctl orders'\n";

#[test]
fn an_allow_that_is_always_beaten_names_the_winner() {
    for (allow, rest, winner) in [
        ("run = 'git push'", "", "`[override.push]`"),
        ("run = 'git push origin feat'\nexact = true", "", "`[override.push]`"),
        ("run = 'git push origin feat'", "[override.push]\nexcept.run = 'git push origin docs'", "`push`"),
        ("run = 'git push --force'", "", "rule `"),
        ("run = 'sudo shopctl'", "", "`as-root`"),
        ("write = '~/notes/**'", "", "`write-elsewhere`"),
        ("read = '.env'", "", "rule `"),
        ("run = 'shopctl orders list'", ASK, "`careful`"),
        ("run = 'shopctl orders list'", &format!("{ASK}except.run = 'shopctl orders show'"), "`careful`"),
        ("mcp = 'hub/list'", "[[rule]]\nid = 'all'\nverdict = 'deny'\nmcp = 'hub/*'", "`all`"),
    ] {
        let found = warnings(allow, rest);
        assert!(
            matches!(&found[..], [one] if one.starts_with("rule `mine`") && one.contains(winner)),
            "{allow}: {found:?}"
        );
    }
}

#[test]
fn an_allow_that_can_matter_gets_no_warning() {
    for (allow, rest) in [
        ("run = 'git push --dry-run'", ""),
        ("run = 'git push'\ndry_run = true", ""),
        ("run = 'git push'", "[override.push]\nexcept.run = 'git push origin feat'"),
        ("run = 'git push'", "[override.push]\nenabled = false"),
        ("run = ['git push', 'shopctl up']", ""),
        ("run = 'shopctl'", ASK),
        ("run = 'shopctl orders'", &format!("{ASK}except.flags = '--dry-run'")),
        ("run = 'shopctl orders'\nexact = true", &format!("{ASK}except.flags = '--list'")),
        ("run = 'shopctl orders'", &format!("{ASK}exact = true")),
        ("run = 'shopctl orders'", &format!("{ASK}observe = true")),
        ("run = 'shopctl orders'", &format!("{ASK}certain = true\nexcept.run = 'shopctl orders list'")),
        ("run = 'shopctl orders'", &format!("{ASK}when.open_todos.min = 1")),
        ("write = '~/notes/**'", "[override.write-elsewhere]\nexcept.write = '~/notes/*.md'"),
        ("write = '~/**'", ""),
        ("delete = 'old/'", "[[rule]]\nverdict = 'ask'\ndelete = 'old/'\nrecursive = false"),
        ("mcp = 'hub/*'", "[[rule]]\nverdict = 'ask'\nmcp = '*/*'\nexcept.mcp = 'hub/list'"),
        ("fetch = 'a.example'", "[[rule]]\nverdict = 'ask'\nfetch = '*'\nexcept.fetch = 'a.example/docs'"),
    ] {
        assert_eq!(warnings(allow, rest), [""; 0], "{allow} with {rest}");
    }
}
