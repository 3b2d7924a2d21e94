//! A new project for a rule module, from the files in `templates/`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use callgate_core::{Error, text};

/// Stands for the module's name in a template.
const PLACEHOLDER: &str = "MODULE_NAME";
/// Stands for the language's own part of the README.
const SETUP: &str = "LANGUAGE_SETUP\n";
const BUILD_SCRIPT: &str = "build";

/// A file's path in the project, and its text.
type Template = (&'static str, &'static str);

const COMMON: &[Template] = &[
    ("README.md", include_str!("../templates/README.md")),
    (".gitignore", include_str!("../templates/gitignore")),
    (crate::cases::USUAL_FILE, include_str!("../templates/cases.toml")),
    ("wit/rule.wit", include_str!("../wit/rule.wit")),
];

/// The contract up to the end of its first interface, `types`. The rest is for engines.
fn types() -> Template {
    let contract = include_str!("../wit/callgate.wit");
    ("wit/types.wit", contract.split_inclusive("\n}\n").next().unwrap_or(contract))
}

pub struct Language {
    /// What to install, in Markdown.
    setup: &'static str,
    files: &'static [Template],
}

pub const RUST: Language = Language {
    setup: include_str!("../templates/rust/setup.md"),
    files: &[
        (BUILD_SCRIPT, include_str!("../templates/rust/build")),
        // Cargo would leave a folder that has a Cargo.toml out of this crate's package.
        ("Cargo.toml", include_str!("../templates/rust/manifest.toml")),
        ("src/lib.rs", include_str!("../templates/rust/lib.rs")),
    ],
};

pub const PYTHON: Language = Language {
    setup: include_str!("../templates/python/setup.md"),
    files: &[
        (BUILD_SCRIPT, include_str!("../templates/python/build")),
        ("requirements.txt", include_str!("../templates/python/requirements.txt")),
        ("rule.py", include_str!("../templates/python/rule.py")),
    ],
};

pub const JAVASCRIPT: Language = Language {
    setup: include_str!("../templates/js/setup.md"),
    files: &[
        (BUILD_SCRIPT, include_str!("../templates/js/build")),
        ("package.json", include_str!("../templates/js/package.json")),
        ("rule.js", include_str!("../templates/js/rule.js")),
    ],
};

/// Makes the folder `name` in the current one, and gives the files in it. Nothing may be there yet.
pub fn create(name: &str, language: &Language) -> Result<Vec<&'static str>, Error> {
    if !text::is_name(name) {
        return Err(Error::module(text::start(name, 64), text::NAME_RULE));
    }
    let folder = Path::new(name);
    fs::create_dir(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::bad_file(folder, "it exists already. Choose another name"),
        _ => Error::file(folder)(error),
    })?;
    let mut written = Vec::new();
    for (file, template) in COMMON.iter().chain(&[types()]).chain(language.files) {
        let path = folder.join(file);
        let text = template.replace(SETUP, language.setup).replace(PLACEHOLDER, name);
        if let Err(error) = write_new(&path, &text) {
            // Half a project would stand in the way of the next try.
            let _ = fs::remove_dir_all(folder);
            return Err(Error::file(&path)(error));
        }
        written.push(*file);
    }
    Ok(written)
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mode = if path.ends_with(BUILD_SCRIPT) { 0o777 } else { 0o666 };
    File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(text.as_bytes())
}
