//! What crosses to and from C, and what must not.

use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

/// A string from C, or NULL. The header asks that it be valid for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn optional(&self) -> Outcome<Option<&str>> {
        // SAFETY: C made this value, and passes NULL or a string that ends in a zero.
        Ok((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str()).transpose()?)
    }

    pub(crate) fn required(&self, name: &str) -> Outcome<&str> {
        given(self.optional()?, name)
    }
}

/// The start of some bytes from C.
#[repr(transparent)]
pub(crate) struct Bytes(*const u8);

impl Bytes {
    pub(crate) fn of_size(&self, size: usize) -> Outcome<&[u8]> {
        match (self.0.is_null(), isize::try_from(size)?) {
            (_, 0) => Ok(&[]),
            (true, _) => Err("the bytes are NULL".into()),
            // SAFETY: C made this value, and passed `size` as its length.
            (false, _) => Ok(unsafe { std::slice::from_raw_parts(self.0, size) }),
        }
    }
}

/// Where C wants text to be put, or NULL.
#[repr(transparent)]
pub(crate) struct Out(*mut *mut c_char);

impl Out {
    pub(crate) fn set(self, text: &str) {
        if !self.0.is_null() {
            // SAFETY: C made this value, and it is not NULL.
            unsafe { self.0.write(CString::new(text.replace('\0', "")).unwrap_or_default().into_raw()) };
        }
    }

    /// Does some work that gives a value and its JSON.
    pub(crate) fn give<T>(self, work: impl FnOnce() -> Outcome<(T, String)>) -> Option<T> {
        let done = contain(work);
        self.set(done.as_ref().map_or_else(|why| why, |(_, json)| json));
        done.ok().map(|(value, _)| value)
    }

    pub(crate) fn json<T: serde::Serialize>(self, work: impl FnOnce() -> Outcome<T>) -> bool {
        self.give(|| Ok(((), serde_json::to_string(&work()?)?))).is_some()
    }
}

pub(crate) fn given<T>(value: Option<T>, name: &str) -> Outcome<T> {
    value.ok_or_else(|| format!("`{name}` is NULL").into())
}

/// Turns an error or a panic into a message.
pub(crate) fn contain<T>(work: impl FnOnce() -> Outcome<T>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(|| work().map_err(|error| error.to_string())))
        .unwrap_or_else(|_| Err("callgate has met a fault of its own".into()))
}

#[test]
fn a_panic_becomes_a_failure_with_a_message() {
    let mut text = std::ptr::null_mut();
    assert!(!Out(&raw mut text).json::<()>(|| std::panic::resume_unwind(Box::new("fault"))));
    // SAFETY: `json` has just set it.
    assert!(unsafe { CString::from_raw(text) }.to_string_lossy().contains("fault of its own"));
}
