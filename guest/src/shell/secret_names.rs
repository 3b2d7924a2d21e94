//! Tells the variables that hold secrets by their names.

use crate::listed::is_in;

/// Parts of a name that end so, as in `GH_TOKEN` and `PGPASSWORD`.
const SECRET_ENDS: &str = "accesskey apikey authorization credential credentials creds dbpass jwt passphrase passwd
    password privatekey secret secretkey secrets sshpass token";
/// Parts that mean a secret only as the last, or before the name of an environment.
const SECRET_LAST: &str = "auth cookie dsn key keys pass pat pw pwd webhook";
/// Whole names, which follow no pattern.
const SECRET_NAMES: &str = "anthropic_custom_headers bw_session docker_auth_config otel_exporter_otlp_headers stripe_sk
    vault_secret_id";
/// What can follow the part that says what a variable is.
const ENVIRONMENTS: &str = "admin b64 backup base64 ci dev direct live local new non old pooled pooling prod production
    readonly replica ro rw stage staging test unpooled value";
/// Last parts that make it a fact about a secret.
const ABOUT_LAST: &str = "count dir endpoint expiry file id length limit name path ttl type url";
/// What has keys that open nothing.
const PLAIN_KEYS: &str =
    "cache foreign idempotency issue jira lock map object partition primary project row s3 sort ticket";
/// Services whose address mostly holds a password.
const SERVICES: &str =
    "amqp broker cloudamqp database db mariadb mongo mongodb mysql pg postgres postgresql rabbitmq redis smtp webhook";
/// Whole names that only look secret.
const PLAIN_NAMES: &str = "google_application_credentials old_pwd pwd";

pub(crate) fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut parts: Vec<&str> = name.split('_').collect();
    while parts.len() > 1 && parts.last().is_some_and(|last| is_in(ENVIRONMENTS, last) || last.parse::<u32>().is_ok()) {
        parts.pop();
    }
    let Some((last, earlier)) = parts.split_last() else { return false };
    let last = last.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_public = |part: &str| matches!(part, "public" | "publishable");
    if matches!(last, "url" | "uri") {
        // `DATABASE_PUBLIC_URL` holds a password, and `PUBLIC_DATABASE_URL` is meant for browsers.
        return earlier.iter().take_while(|part| !is_public(part)).any(|part| is_in(SERVICES, part));
    }
    if parts.iter().any(|part| is_public(part)) || is_in(PLAIN_NAMES, &name) {
        return false;
    }
    if is_in(SECRET_NAMES, &name) {
        return true;
    }
    let ends_secretly = |part: &str| SECRET_ENDS.split_ascii_whitespace().any(|end| part.ends_with(end));
    let is_plain_key = last.starts_with("key") && earlier.last().is_some_and(|owner| is_in(PLAIN_KEYS, owner));
    let says_secret = earlier.iter().copied().chain([last]).any(ends_secretly)
        || is_in(SECRET_LAST, last) && !is_plain_key
        || name.contains("private_key")
        || name.ends_with("connection_string");
    says_secret && !is_in(ABOUT_LAST, last)
}

#[test]
fn names_are_told_apart() {
    let secret = "TOKEN GH_TOKEN2 PGPASSWORD OPENAI_API_KEY_PROD API_KEY_2 DB_PASS DATABASE_URL_STAGING SSHPASS JWT KEY
        AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE npm_token AZURE_STORAGE_CONNECTION_STRING POSTGRES_URL_NON_POOLING
        DATABASE_URL_UNPOOLED DATABASE_PUBLIC_URL RABBITMQ_URL OPENAI_API_KEY_BACKUP VAULT_SECRET_ID";
    let plain = "PATH PWD OLDPWD SSH_AUTH_SOCK TOKEN_FILE MAX_TOKENS AWS_ACCESS_KEY_ID ISSUE_KEY CACHE_KEY API_URL
        NEXT_PUBLIC_API_KEY GOOGLE_APPLICATION_CREDENTIALS TOKEN_URL KEYBOARD GIT_AUTHOR_NAME PUBLIC_DB_URL DB_BACKUP";
    for name in secret.split_ascii_whitespace() {
        assert!(is_secret(name), "{name}");
    }
    for name in plain.split_ascii_whitespace() {
        assert!(!is_secret(name), "{name}");
    }
}
