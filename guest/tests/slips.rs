//! An ask or a deny that matches less than it seems to gets a warning with its line, and still loads.

#[allow(dead_code, reason = "each test uses a part")]
mod support;

/// The lines and the messages of the warnings on a deny whose third line is this.
fn warnings(line: &str) -> Vec<(u32, String)> {
    let report = support::policy(&format!("[[rule]]\nverdict = \"deny\"\n{line}\n")).test();
    report.warnings.into_iter().map(|warning| (warning.line, warning.message)).collect()
}

#[test]
fn each_slip_is_named_with_its_line() {
    for (line, cause) in [
        (r"read = 'secrets\prod.json'", "backslash"),
        (r"write = 'secrets\**'", "backslash"),
        (r"read = '~/.ssh\id_rsa'", "backslash"),
        (r"run = 'scripts\deploy.sh'", "backslash"),
        ("read = '.env '", "space"),
        ("read = ' *.pem'", "space"),
        ("tool = 'WebSearch '", "space"),
        ("mcp = 'slack/post '", "space"),
        ("read = '.env, *.pem'", "comma"),
        ("read = '.env,.envrc'", "comma"),
        ("run = 'curl, wget'", "comma"),
        ("run = 'curl,wget'", "comma"),
        ("run = 'git push, git reset'", "comma"),
        ("fetch = 'a.example,b.example'", "comma"),
        ("flags = '-f,--force'\nrun = 'git push'", "comma"),
        ("tool = 'WebSearch|WebFetch'", "no choice"),
        ("read = '.env .env.local'", "space in it"),
        ("read = '*.{pem, key}'", "inside braces"),
        ("tool = 'Bash(rm:*)'", "no tool's name"),
        ("run = 'git push:*'", "colon"),
        ("run = 'git push \u{2013}force'", "typographic"),
        ("tool = '^Web.*'", "regular expression"),
        ("run = 'rm -rf $HOME'", "not expanded"),
        ("read = 'private'", "write `private/`"),
        ("path = 'config/keys'", "write `config/keys/`"),
        ("read = '~/.aws'", "write `~/.aws/`"),
        ("write = '{workspace}/vendor'", "write `{workspace}/vendor/`"),
    ] {
        let found = warnings(line);
        assert!(matches!(&found[..], [(3, message)] if message.contains(cause)), "{line}: {found:?}");
    }
}

#[test]
fn a_slip_in_a_list_has_its_own_line() {
    assert!(matches!(warnings("read = [\n  '.env',\n  'private',\n]")[..], [(5, _)]));
}

#[test]
fn patterns_that_mean_what_they_say_get_no_warning() {
    for line in [
        "read = ['private/', 'keys/**', '.env', '*.pem', '**/id_rsa', '~/.netrc', '/etc/shadow', '{outside}']",
        "write = ['Makefile', 'src/{a,b}.rs', '~/Library/Application Support/**']",
        "read = ['private', 'private/**']",
        "read = 'token'\nmatches = ['cat token']",
        "delete = 'data'\nrecursive = true",
        r"read = ['app/\[id\]/page.tsx', 'C:\Users\dev\a.txt']",
        "run = ['git push ', '{curl,wget}', 'npm run deploy:*', 'cut -d , -f 1,2']",
        "run = 'psql'\nwords = '*drop table a, b*'",
    ] {
        assert_eq!(warnings(line), [], "{line}");
    }
}
