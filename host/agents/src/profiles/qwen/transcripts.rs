//! Where Qwen Code writes its sessions.

use crate::transcripts::Transcripts;

pub(super) const TRANSCRIPTS: Transcripts =
    Transcripts { live: "projects", archived: &[], former: &[], by_session: None, prompts: None };
