//! Where this machine's days end.

/// Seconds east of UTC, here and now.
#[allow(unsafe_code, reason = "a time zone database would take longer to open than a hook has")]
pub(crate) fn utc_offset() -> i32 {
    // SAFETY: `tm` is plain data, and the pointers are null or to live locals.
    unsafe {
        let now = libc::time(std::ptr::null_mut());
        let mut local = std::mem::zeroed::<libc::tm>();
        libc::localtime_r(&now, &mut local);
        local.tm_gmtoff.try_into().unwrap_or(0)
    }
}

/// The local date of a time, as rows give it.
pub fn day_of(time: jiff::Timestamp) -> String {
    let local = time.checked_add(jiff::SignedDuration::from_secs(utc_offset().into())).unwrap_or(time);
    local.to_string().chars().take(10).collect()
}
