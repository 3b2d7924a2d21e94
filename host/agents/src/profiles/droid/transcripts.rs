//! Where Droid writes its sessions.

use crate::transcripts::Transcripts;

pub(super) const TRANSCRIPTS: Transcripts = Transcripts::within("sessions");
