//! Reads `HOST/NAME:TAG@DIGEST`, where the tag and the digest are optional.
//!
//! `Reference::from_str` would link Unicode tables that every hook then relocates as it starts. A test compares the two.

use oci_client::Reference;
use regex_lite::Regex;

use crate::error::Error;

const DOMAIN_AND_PORT: &str = r"[a-zA-Z0-9]+(?:(?:\.|-+)[a-zA-Z0-9]+)*(?::[0-9]+)?";
const NAME_PART: &str = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
const TAG: &str = r"\w[\w.-]{0,127}";
const DIGEST: &str = r"sha256:[[:xdigit:]]{64}|sha384:[[:xdigit:]]{96}|sha512:[[:xdigit:]]{128}";
const NAME_BYTES: usize = 255;
pub(crate) const DOCKER_HUB: &str = "docker.io";

pub(crate) fn parse(text: &str) -> Result<Reference, Error> {
    let (host, rest) = split_host(text)?;
    let (rest, digest) = split_off(rest, '@');
    let (name, tag) = split_off(rest, ':');
    let (host, name) = in_full(host, name);

    check("host", &host, &format!("{DOMAIN_AND_PORT}|{NAME_PART}"))?;
    check("name", &name, &format!("{NAME_PART}(?:/{NAME_PART})*"))?;
    if name.len() > NAME_BYTES {
        return Err(Error::BadReference("name"));
    }
    if let Some(tag) = tag {
        check("tag", tag, TAG)?;
    }
    if let Some(digest) = digest {
        check("digest", digest, DIGEST)?;
    }

    Ok(match (tag, digest) {
        (Some(tag), Some(digest)) => Reference::with_tag_and_digest(host, name, tag.into(), digest.into()),
        (None, Some(digest)) => Reference::with_digest(host, name, digest.into()),
        (tag, None) => Reference::with_tag(host, name, tag.unwrap_or("latest").into()),
    })
}

/// A bare name would mean a public registry, where nobody meant to send a module.
fn split_host(text: &str) -> Result<(&str, &str), Error> {
    match text.split_once('/') {
        Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => Ok((host, rest)),
        _ => Err(Error::NoHost),
    }
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    match text.split_once(mark) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}

fn check(part: &'static str, text: &str, pattern: &str) -> Result<(), Error> {
    let is_valid = Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(text));
    if is_valid { Ok(()) } else { Err(Error::BadReference(part)) }
}

/// Docker Hub has an older name, and keeps the repositories with no owner under `library`.
fn in_full(host: &str, name: &str) -> (String, String) {
    match host {
        DOCKER_HUB | "index.docker.io" if name.contains('/') => (DOCKER_HUB.into(), name.into()),
        DOCKER_HUB | "index.docker.io" => (DOCKER_HUB.into(), format!("library/{name}")),
        _ => (host.into(), name.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split('|').map(String::from).collect()
    }

    #[test]
    fn it_agrees_with_the_registry_client() {
        let hosts = words("localhost|127.0.0.1:5000|R.example|docker.io|index.docker.io|a_b.c|a.b:x|a.b?c|u@a.b");
        let mut names = words("scan|team/a-b__c.d||Scan|a//b|../b|a b|a/");
        names.push("n".repeat(NAME_BYTES + 1));
        let mut endings = words("|:v1.0_A-b|:|:-v|:v/1|:v\n|@sha256:ab|@");
        endings.push(format!(":{}", "t".repeat(129)));
        endings.push(format!("@sha256:{}", "a".repeat(64)));
        endings.push(format!(":v1@sha512:{}", "a".repeat(128)));
        endings.push(format!("@md5:{}", "a".repeat(32)));

        let mut valid = 0;
        for host in &hosts {
            for name in &names {
                for ending in &endings {
                    let text = format!("{host}/{name}{ending}");
                    let expected = text.parse::<Reference>().ok();
                    valid += usize::from(expected.is_some());
                    assert_eq!(parse(&text).ok(), expected, "{text:?}");
                }
            }
        }
        assert_eq!(valid, 6 * 2 * 4);
    }

    #[test]
    fn odd_hosts_and_the_longest_names_are_read_as_the_registry_client_reads_them() {
        let hosts = words("a..b|a.-b|a-.b|-a.b|a.b.|A_b.c|a___b.c|a_b.c:5000|a__b.c|A--b.c:1|docker.io");
        for host in &hosts {
            for length in [1, NAME_BYTES - "library/".len(), NAME_BYTES] {
                let text = format!("{host}/{}", "n".repeat(length));
                assert_eq!(parse(&text).ok(), text.parse().ok(), "{text:?}");
            }
        }
    }

    #[test]
    fn a_refusal_names_the_faulty_part() {
        assert!(matches!(parse("team/scan:v1"), Err(Error::NoHost)));
        assert!(matches!(parse("a.b:x/scan"), Err(Error::BadReference("host"))));
        assert!(matches!(parse("a.b/Scan"), Err(Error::BadReference("name"))));
        assert!(matches!(parse("a.b/scan:"), Err(Error::BadReference("tag"))));
        assert!(matches!(parse("a.b/scan@sha256:ab"), Err(Error::BadReference("digest"))));
    }
}
