//! Where Qwen Code writes its sessions.

use crate::transcripts::{Transcripts, folder_in};

const LIVE: &str = "projects";

pub(super) const TRANSCRIPTS: Transcripts =
    Transcripts { elsewhere: Some(|_| Some(folder_in("QWEN_RUNTIME_DIR")?.join(LIVE))), ..Transcripts::within(LIVE) };
