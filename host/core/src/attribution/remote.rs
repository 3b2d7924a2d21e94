//! One name for a repository, however its URL is spelled.

/// `host/owner/name`, with no user, password, port or query. Absent for a folder, and for what cannot be read surely.
pub(super) fn name_of(url: &str) -> Option<String> {
    let (host, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => parts_of_url(rest)?,
        None => parts_of_scp_form(url)?,
    };
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/');
    let is_plain = !path.is_empty() && !path.contains(|c: char| c.is_whitespace() || c == ':');
    (is_host(host) && is_plain).then(|| format!("{}/{path}", host.to_ascii_lowercase()))
}

/// People paste passwords that hold `/` or `@`, so all up to the last `@` goes.
fn without_credentials(address: &str) -> Option<&str> {
    let (credentials, rest) = address.rsplit_once('@').unwrap_or(("", address));
    // Then the `@` may be in a query, and what follows it a part of a secret.
    if credentials.contains(['?', '#']) {
        return None;
    }
    rest.split(['?', '#']).next()
}

fn parts_of_url(after_scheme: &str) -> Option<(&str, &str)> {
    let (authority, path) = without_credentials(after_scheme)?.split_once('/')?;
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => Some((host, path)),
        _ => Some((authority, path)),
    }
}

/// As in `git@example.com:acme/api.git`.
fn parts_of_scp_form(url: &str) -> Option<(&str, &str)> {
    let (before_colon, _) = url.split_once(':')?;
    let is_drive = before_colon.len() == 1;
    if is_drive || before_colon.contains('/') {
        return None;
    }
    without_credentials(url)?.rsplit_once(':')
}

fn is_host(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c)),
    }
}

#[cfg(test)]
mod tests {
    use super::name_of;

    #[test]
    fn every_spelling_gives_one_name() {
        for url in [
            "https://example.com/acme/api",
            "https://Example.COM/acme/api.git/",
            "http://example.com:8080/acme/api.git",
            "https://hunter2@example.com/acme/api.git",
            "https://ann@corp.example:hun/ter@2@example.com:443/acme/api.git",
            "https://example.com/acme/api.git?token=hunter2",
            "git://example.com/acme/api.git#main",
            "ssh://git@example.com:2222/acme/api.git",
            "git+ssh://git@example.com/acme/api/.git",
            "git@example.com:acme/api.git",
            "ann:hunter2@example.com:/acme/api",
            "example.com:acme/api",
        ] {
            assert_eq!(name_of(url).as_deref(), Some("example.com/acme/api"), "{url}");
        }
        assert_eq!(name_of("git@example.com:a/b/c.js.git").as_deref(), Some("example.com/a/b/c.js"));
        for url in ["ssh://git@[::1]:22/api", "ssh://[::1]/api", "git@[::1]:api"] {
            assert_eq!(name_of(url).as_deref(), Some("[::1]/api"), "{url}");
        }
    }

    #[test]
    fn folders_and_doubtful_urls_give_none() {
        for url in [
            "",
            "../api",
            "/srv/git@old:1/api.git",
            "C:/git/api",
            "file://localhost/srv/api.git",
            "https://example.com",
            "https://ann:hunter2/api",
            "https://example.com/api?key=a@hunter/2",
            "ext::ssh -i hunter2 example.com",
        ] {
            assert_eq!(name_of(url), None, "{url}");
        }
    }
}
