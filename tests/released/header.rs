//! The released C header. `tests/external/prepare` compiles the C drivers against it, and links them to today's library.

use std::fs;

use super::{fixture_text, repository_file};

fn without_comments(source: &str) -> String {
    let mut code = String::new();
    let mut rest = source;
    while let Some((before, comment)) = rest.split_once("/*") {
        code.push_str(before);
        rest = comment.split_once("*/").unwrap().1;
    }
    code + rest
}

/// Each type and function of a header, on one line.
fn declarations(header: &str) -> Vec<String> {
    let code = without_comments(header);
    let is_frame = |line: &str| line.starts_with('#') || line == "extern \"C\" {" || line == "}";
    let words: Vec<_> = code.lines().filter(|line| !is_frame(line)).flat_map(str::split_whitespace).collect();
    words.join(" ").split_terminator(';').map(|declaration| declaration.trim().into()).collect()
}

fn read(name: &str) -> String {
    fs::read_to_string(repository_file(name)).unwrap()
}

#[test]
fn every_released_declaration_is_still_there() {
    let released = declarations(&fixture_text("callgate.h"));
    assert_eq!(released.len(), 23, "3 types and 20 functions");
    let today = declarations(&read("host/bindings/c/callgate.h"));
    for declaration in released {
        assert!(today.contains(&declaration), "callgate.h has lost: {declaration}");
    }
}

#[test]
fn the_c_drivers_call_every_released_function() {
    let drivers = read("tests/external/drivers/driver.c") + &read("tests/external/drivers/gate.c");
    let drivers = without_comments(&drivers);
    for declaration in declarations(&fixture_text("callgate.h")) {
        if let Some((before_parameters, _)) = declaration.split_once('(') {
            let function = before_parameters.rsplit([' ', '*']).next().unwrap();
            assert!(drivers.contains(&format!("{function}(")), "no driver calls {function}");
        }
    }
}
