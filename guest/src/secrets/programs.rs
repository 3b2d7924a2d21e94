//! Where programs take secrets that no name announces. `guest/tests/secrets.txt` has a case for each program.

use self::Part::{After, Login, Whole};
use self::Place::{AfterName, Assignments, Input, Operand, Value};

/// One use of a program. In its texts, `|` separates alternatives.
pub(super) struct Row {
    /// The subcommands, in their order, and the options that must be given.
    pub(super) command: &'static str,
    pub(super) places: &'static [Place],
    /// The short options that take no value, so that another can follow them in one word.
    pub(super) flags: &'static str,
    /// The options whose value would otherwise be counted as an operand.
    pub(super) valued: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// The value of these options.
    Value(&'static str, Part),
    /// The value of each `NAME=VALUE` among the operands.
    Assignments,
    /// An operand after the subcommand, from 0.
    Operand(usize),
    /// The word after one that is named like a secret.
    AfterName,
    /// What is piped in.
    Input,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    After(char),
    /// The password in `USER:PASSWORD`, or the key in `KEY:`.
    Login,
}

const fn row(command: &'static str, places: &'static [Place]) -> Row {
    Row { command, places, flags: "", valued: "" }
}

impl Row {
    const fn flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    const fn valued(self, valued: &'static str) -> Self {
        Self { valued, ..self }
    }
}

const ACCOUNTS: &[Row] = &[row("", &[Value("-p", Whole)]).flags("mr")];
const CONTAINERS: &[Row] = &[row("secret create", &[Input]), row("", &[Value("--creds", Whole)])];
const FLY: &[Row] = &[row("secrets set|import", &[Assignments, Input]), row("deploy", &[Value("-t", Whole)])];
const HTTPIE: &[Row] = &[row("", &[Value("-a", After(':'))])];
const KUBERNETES: &[Row] = &[row("create secret", &[Value("--from-literal", After('='))])];
const LDAP: &[Row] = &[row("", &[Value("-w", Whole)]).flags("LZcnvx")];
const MONGO: &[Row] = &[row("", &[Value("-p", Whole)])];
const MOSQUITTO: &[Row] = &[row("", &[Value("-P", Whole)])];
const MYSQL: &[Row] = &[row("", &[Value("-p", Whole)]).flags("ABCENfnqrstv")];
const REDIS: &[Row] = &[row("", &[Value("-a", Whole)]), row("AUTH|auth|requirepass", &[Operand(0)])];
const SETTINGS: &[Row] = &[row("config|set", &[AfterName])];
const VAULT: &[Row] = &[
    row("put|patch|write", &[Assignments, Input]),
    row("login|unseal", &[Operand(0)]).valued("-method|-address|-path"),
];
const ZIP: &[Row] = &[row("", &[Value("-P", Whole)]).flags("0123456789ejoqr")];

/// Sorted by name. `login` stands for that subcommand of any program.
const PROGRAMS: &[(&str, &[Row])] = &[
    ("7z", &[row("", &[Value("-p", Whole)])]),
    (
        "aws",
        &[
            row("ssm put-parameter", &[Value("--value", Whole), Input]),
            row("configure set", &[AfterName]),
            row("kms encrypt", &[Value("--plaintext", Whole)]),
        ],
    ),
    (
        "az",
        &[
            row("secret set", &[Value("--value", Whole)]),
            row("", &[Value("--connection-string", Whole)]),
            row("appsettings set", &[Assignments]),
            row("sql|postgres|mysql create|update", &[Value("-p", Whole)]),
        ],
    ),
    ("bao", VAULT),
    ("cargo", &[row("login", &[Operand(0)]).valued("--registry")]),
    ("cf", &[row("auth", &[Operand(1)]), row("set-env", &[Operand(2)])]),
    ("chpasswd", &[row("", &[Input])]),
    ("cryptsetup", &[row("", &[Input])]),
    (
        "curl",
        &[row(
            "",
            &[
                Value("-u|-U|--user|--proxy-user", Login),
                Value("-E|--cert", After(':')),
                Value("-b", After('=')),
                Value("--oauth2-bearer", Whole),
            ],
        )
        .flags("#012346:BGIJLMNORSVZafgijklnpqsv")],
    ),
    ("docker", CONTAINERS),
    ("doppler", &[row("secrets set", &[Assignments, Operand(1), Input]).valued("-p|-c|--project|--config")]),
    ("dotenvx", &[row("set", &[Operand(1)]).valued("-f")]),
    (
        "dotnet",
        &[
            row("user-secrets set", &[Operand(1)]).valued("-p|--project|--id"),
            row("nuget push", &[Value("-k", Whole)]),
            row("nuget add|update source", &[Value("-p", Whole)]),
        ],
    ),
    ("eb", &[row("setenv", &[Assignments])]),
    ("firebase", &[row("functions:config:set", &[Assignments]), row("functions:secrets:set", &[Input])]),
    ("fly", FLY),
    ("flyctl", FLY),
    ("gcloud", &[row("secrets create|add", &[Input])]),
    ("gh", &[row("secret|variable set", &[Value("-b|--body", Whole), Input])]),
    ("git", SETTINGS),
    (
        "glab",
        &[
            row("variable set|update", &[Value("-v|--value", Whole), Operand(1), Input])
                .valued("-g|-s|-t|-R|-v|--group|--scope|--type|--repo|--value"),
            row("auth login", &[Value("-t", Whole)]),
        ],
    ),
    ("heroku", &[row("config:set|config:add", &[Assignments])]),
    (
        "htpasswd",
        &[
            row("-b", &[Operand(2)]).flags("25BDbcdimnpsv").valued("-C|-r"),
            row("-b -n", &[Operand(1)]).flags("25BDbcdimnpsv").valued("-C|-r"),
            row("-i", &[Input]).flags("25BDbcdimnpsv"),
        ],
    ),
    ("http", HTTPIE),
    ("https", HTTPIE),
    ("infisical", &[row("secrets set", &[Assignments])]),
    ("kubectl", KUBERNETES),
    ("ldapadd", LDAP),
    ("ldapdelete", LDAP),
    ("ldapmodify", LDAP),
    ("ldapsearch", LDAP),
    ("lftp", &[row("", &[Value("-u", After(','))])]),
    ("login", &[row("", &[Value("-p", Whole), Input])]),
    ("mariadb", MYSQL),
    ("mariadb-dump", MYSQL),
    ("mc", &[row("alias set", &[Operand(3)])]),
    ("mongo", MONGO),
    ("mongodump", MONGO),
    ("mongoexport", MONGO),
    ("mongoimport", MONGO),
    ("mongorestore", MONGO),
    ("mongosh", MONGO),
    ("mosquitto_pub", MOSQUITTO),
    ("mosquitto_sub", MOSQUITTO),
    ("mysql", MYSQL),
    ("mysqladmin", &[row("", &[Value("-p", Whole), AfterName])]),
    ("mysqlcheck", MYSQL),
    ("mysqldump", MYSQL),
    ("mysqlimport", MYSQL),
    ("netlify", &[row("env:set", &[Operand(1)])]),
    ("ngrok", &[row("authtoken|add-authtoken|add-api-key", &[Operand(0)])]),
    ("nmcli", &[row("connect", &[AfterName])]),
    ("npm", SETTINGS),
    ("oc", KUBERNETES),
    (
        "openssl",
        &[
            row("enc", &[Value("-k|-K", Whole)]),
            row("passwd", &[Operand(0), Input]).valued("-salt|-in"),
            row("dgst", &[Value("-hmac", Whole)]),
        ],
    ),
    ("passwd", &[row("", &[Input])]),
    ("pnpm", SETTINGS),
    ("podman", CONTAINERS),
    ("poetry", &[row("config pypi-token.pypi", &[Operand(0)])]),
    ("pulumi", &[row("config set --secret", &[Operand(1), Input]).valued("-s|--stack")]),
    ("rabbitmqctl", &[row("add_user|change_password", &[Operand(1)])]),
    ("railway", &[row("variables", &[Value("--set", After('='))])]),
    ("redis-cli", REDIS),
    (
        "security",
        &[
            row("add-generic-password|add-internet-password", &[Value("-w", Whole)]),
            row("create-keychain|unlock-keychain", &[Value("-p", Whole)]),
            row("import", &[Value("-P", Whole)]),
        ],
    ),
    ("smbclient", &[row("", &[Value("-U|--user", After('%'))])]),
    ("snyk", &[row("auth", &[Operand(0)])]),
    ("sqlcmd", &[row("", &[Value("-P", Whole)])]),
    ("ssh-keygen", &[row("", &[Value("-N|-P", Whole)]).flags("pqy")]),
    ("sshpass", &[row("", &[Value("-p", Whole)]).flags("v")]),
    ("sudo", &[row("-S|--stdin", &[Input]).flags("EHkn")]),
    ("supabase", &[row("secrets set", &[Assignments])]),
    ("twine", &[row("", &[Value("-p", Whole)])]),
    ("unzip", ZIP),
    ("useradd", ACCOUNTS),
    ("usermod", ACCOUNTS),
    ("valkey-cli", REDIS),
    ("vault", VAULT),
    ("vercel", &[row("env add|update", &[Input, Value("--value", Whole)]), row("", &[Value("-t", Whole)])]),
    ("wrangler", &[row("secret put", &[Input])]),
    ("xh", HTTPIE),
    ("yarn", SETTINGS),
    ("zip", ZIP),
];

pub(super) fn rows(program: &str) -> &'static [Row] {
    let program = program.strip_suffix(".exe").unwrap_or(program);
    let found = PROGRAMS.binary_search_by(|(name, _)| name.bytes().cmp(program.bytes()));
    found.ok().and_then(|at| PROGRAMS.get(at)).map_or(&[], |(_, rows)| rows)
}

#[test]
fn each_program_is_found_and_has_a_case() {
    let cases = include_str!("../../tests/secrets.txt");
    for (program, _) in PROGRAMS {
        assert!(!rows(program).is_empty(), "`{program}` is out of order");
        assert!(cases.contains(&format!("{program} ")), "add a line with `{program}` to guest/tests/secrets.txt");
    }
}
