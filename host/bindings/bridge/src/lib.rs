//! What callgate's Python and Node packages share.
