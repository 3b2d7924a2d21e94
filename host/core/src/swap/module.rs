//! A module before and after it is added.

use serde::Serialize;

use crate::comparison::Comparison;
use crate::modules::{Signature, Version};
use crate::sandbox::ModuleKind;

/// A module that is to be added.
#[derive(Default)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub wasm: &'a [u8],
    pub signature: Option<Signature>,
    pub reads_spend: bool,
    /// Whose project policy's examples it is tried on.
    pub workspace: Vec<String>,
    pub is_dry_run: bool,
}

/// A module that is in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Module {
    /// The name that it was added under.
    pub name: String,
    /// Its world.
    pub kind: ModuleKind,
    /// The SHA-256 of its file.
    pub digest: String,
    /// The key that signed it.
    pub signed_by: Option<String>,
    /// The version that its signature names. Its JSON has this field only then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// The digests that it can be rolled back to, the latest first.
    pub earlier: Vec<String>,
}

impl Module {
    pub(super) fn of(name: &str, versions: &[Version]) -> Option<Self> {
        let (last, earlier) = versions.split_last()?;
        Some(Self {
            name: name.into(),
            kind: last.kind,
            digest: last.digest.clone(),
            signed_by: last.signature.as_ref().map(|signature| signature.key.clone()),
            version: last.signed_version(),
            earlier: earlier.iter().rev().map(|version| version.digest.clone()).collect(),
        })
    }
}

/// A module that was added. As JSON it also has `trial`, with each verdict that changes.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Swap {
    /// What is now in force.
    #[serde(flatten)]
    pub module: Module,
    #[doc(hidden)]
    pub trial: Comparison,
}
