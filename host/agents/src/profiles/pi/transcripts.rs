//! Where Pi writes its sessions.

use crate::transcripts::{Transcripts, folder_in};

pub(super) const TRANSCRIPTS: Transcripts =
    Transcripts { elsewhere: Some(|_| folder_in("PI_CODING_AGENT_SESSION_DIR")), ..Transcripts::within("sessions") };
