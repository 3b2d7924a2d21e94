//! The policies that are built in.

use super::reading::suggest;
use crate::template;

/// A preset's name and its text.
type Preset = (&'static str, &'static str);

const PRESETS: &[Preset] = &[
    ("balanced", include_str!("../../../policies/balanced.toml")),
    ("confined", include_str!("../../../policies/confined.toml")),
    ("quiet", include_str!("../../../policies/quiet.toml")),
    ("read-only", include_str!("../../../policies/read-only.toml")),
    ("unattended", include_str!("../../../policies/unattended.toml")),
    ("runner", include_str!("../../../policies/runner.toml")),
    ("secrets", include_str!("../../../policies/secrets.toml")),
    ("destructive", include_str!("../../../policies/destructive.toml")),
    ("credentials", include_str!("../../../policies/credentials.toml")),
    ("publishing", include_str!("../../../policies/publishing.toml")),
    ("destructive-databases", include_str!("../../../policies/destructive-databases.toml")),
    ("destructive-cloud", include_str!("../../../policies/destructive-cloud.toml")),
    ("destructive-services", include_str!("../../../policies/destructive-services.toml")),
    ("destructive-system", include_str!("../../../policies/destructive-system.toml")),
    ("looking", include_str!("../../../policies/looking.toml")),
    ("private", include_str!("../../../policies/private.toml")),
];

/// The presets that only allow, and so can be left out with no risk.
const PACKS: &[Preset] = &[
    ("git", include_str!("../../../policies/packs/git.toml")),
    ("forges", include_str!("../../../policies/packs/forges.toml")),
    ("node", include_str!("../../../policies/packs/node.toml")),
    ("python", include_str!("../../../policies/packs/python.toml")),
    ("go", include_str!("../../../policies/packs/go.toml")),
    ("rust", include_str!("../../../policies/packs/rust.toml")),
    ("jvm", include_str!("../../../policies/packs/jvm.toml")),
    ("ruby", include_str!("../../../policies/packs/ruby.toml")),
    ("php", include_str!("../../../policies/packs/php.toml")),
    ("dotnet", include_str!("../../../policies/packs/dotnet.toml")),
    ("native", include_str!("../../../policies/packs/native.toml")),
    ("tasks", include_str!("../../../policies/packs/tasks.toml")),
    ("installs", include_str!("../../../policies/packs/installs.toml")),
    ("local-tools", include_str!("../../../policies/packs/local-tools.toml")),
    ("containers", include_str!("../../../policies/packs/containers.toml")),
    ("processes", include_str!("../../../policies/packs/processes.toml")),
    ("localhost", include_str!("../../../policies/packs/localhost.toml")),
    ("build-files", include_str!("../../../policies/packs/build-files.toml")),
    ("cloud-reads", include_str!("../../../policies/packs/cloud-reads.toml")),
];

fn among(presets: &[Preset], kind: &str, name: &str) -> Result<Preset, String> {
    presets.iter().find(|(known, _)| *known == name).copied().ok_or_else(|| {
        let names: Vec<&str> = presets.iter().map(|(name, _)| *name).collect();
        format!("there is no {kind} `{}`. {}", template::quote(name), suggest(name, &names))
    })
}

pub(super) fn find(name: &str) -> Result<Preset, String> {
    among(&[PRESETS, PACKS].concat(), "preset", name)
}

pub(super) fn find_pack(name: &str) -> Result<Preset, String> {
    among(PACKS, "pack", name)
}
