//! The edit of a policy's text, for host/fuzz.

use callgate_core::wit::Amendment;

use super::{layout, tables};

/// The text as `callgate allow` would write it, or why it would refuse.
pub fn edited(text: &str, amendments: &[Amendment]) -> Result<String, String> {
    layout::keeping(text, |text| tables::add(text, amendments, "Added."))
}
