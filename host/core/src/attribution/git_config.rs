//! Finds the origin in the text of a repository's `config`. Starting git would take longer than a hook does.

use std::str::Lines;

/// The first, which is the one that git fetches from.
pub(super) fn origin_url(config: &str) -> Option<String> {
    let mut lines = config.lines();
    let mut is_in_origin = false;
    while let Some(line) = lines.next() {
        let mut rest = line.trim_start();
        if let Some((header, after)) = rest.strip_prefix('[').and_then(|opened| opened.split_once(']')) {
            is_in_origin = names_origin(header);
            rest = after.trim_start();
        }
        let Some((key, start)) = rest.split_once('=').filter(|_| !rest.starts_with(['#', ';'])) else { continue };
        // Any value can go on in the next line, which is then no key or header.
        let value = value(start, &mut lines);
        if is_in_origin && key.trim_end().eq_ignore_ascii_case("url") && !value.is_empty() {
            return Some(value);
        }
    }
    None
}

fn names_origin(header: &str) -> bool {
    match header.split_once(char::is_whitespace) {
        Some((section, name)) => section.eq_ignore_ascii_case("remote") && name.trim() == "\"origin\"",
        None => header.eq_ignore_ascii_case("remote.origin"),
    }
}

/// Without its quotes and its comment.
fn value<'a>(start: &'a str, lines: &mut Lines<'a>) -> String {
    let mut value = String::new();
    let mut is_quoted = false;
    let mut letters = start.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => match letters.next() {
                Some(escaped) => value.push(escaped),
                None => letters = lines.next().unwrap_or_default().chars(),
            },
            _ => value.push(letter),
        }
    }
    value.trim().into()
}

#[cfg(test)]
mod tests {
    use super::origin_url;

    #[test]
    fn it_is_found_however_the_file_was_saved() {
        for config in [
            "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = a:b\n\turl = second\n",
            "[remote \"fork\"]\r\nurl=other\r\n[Remote  \"origin\"] # ours\r\n pushurl = other\r\n URL=a:b\r\n",
            "[remote \"origin\"]\n# url = old\n; url = old\nprune\nurl = \"a:b\" ; moved",
            "[remote.origin] url = a:\\\nb",
            "[alias]\nx = echo \\\n[remote \"origin\"] url = other\n[remote \"origin\"]\nurl =\nurl = a:b",
        ] {
            assert_eq!(origin_url(config).as_deref(), Some("a:b"), "{config}");
        }
    }

    #[test]
    fn no_other_url_is_taken_for_it() {
        for config in [
            "",
            "url = a:b",
            "[remote \"Origin\"]\nurl = a:b",
            "[remote \"origin\"]\n[submodule \"origin\"]\nurl = a:b",
            "#[remote \"origin\"]\nurl = a:b",
        ] {
            assert_eq!(origin_url(config), None, "{config}");
        }
    }
}
